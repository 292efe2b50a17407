/* nocopy.c: read rows where they lie. Compare baseline.c: in C++ the change is one `&`. */
#include "lookup/published/hashed_row.h"
#include "lookup/published/node_cache.h"
#include "lookup/published/parsed_static.h"
#include "lookup/published/no_precheck.h"
#include "lookup/published/in_place.h"

#include "lookup/published/drafter.h"
