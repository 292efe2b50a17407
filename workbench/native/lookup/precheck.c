/* precheck.c: the cheap test first. Compare constmap.c.
 *
 * Whichever follower wins, its count is at most the largest. If that one would fail, so would the
 * winner, and the row needs no scores. The converse is false: weights can elect a rarer one. */
#include "lookup/published/fixed_search.h"
#include "lookup/published/flat_cache.h"
#include "lookup/published/constmap_static.h"
#include "lookup/published/in_place.h"

static inline bool is_hopeless(const row *counts, limit least) {
    uint64_t total = 0;
    uint32_t largest = 0;
    EACH_FOLLOWER(at, counts) total += at->count, largest = MAX(largest, at->count);
    return !passes(largest, total, least);
}

#include "lookup/published/drafter.h"
