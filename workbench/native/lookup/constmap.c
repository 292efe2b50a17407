/* constmap.c: the static cache never changes, so build it once and load it as bytes.
 * Compare innervector.c. */
#include "lookup/published/fixed_search.h"
#include "lookup/published/flat_cache.h"
#include "lookup/published/constmap_static.h"
#include "lookup/published/no_precheck.h"
#include "lookup/published/in_place.h"

#include "lookup/published/drafter.h"
