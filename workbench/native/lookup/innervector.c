/* innervector.c: the same sorted rows, searched without a branch on the data. Compare bisect.c. */
#include "lookup/published/fixed_search.h"
#include "lookup/published/flat_cache.h"
#include "lookup/published/parsed_static.h"
#include "lookup/published/no_precheck.h"
#include "lookup/published/in_place.h"

#include "lookup/published/drafter.h"
