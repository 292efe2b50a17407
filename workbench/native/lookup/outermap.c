/* outermap.c: a flat map from n-gram to row. Compare nocopy.c. The rows are still hash maps. */
#include "lookup/published/hashed_row.h"
#include "lookup/published/flat_cache.h"
#include "lookup/published/parsed_static.h"
#include "lookup/published/no_precheck.h"
#include "lookup/published/in_place.h"

#include "lookup/published/drafter.h"
