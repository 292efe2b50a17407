/* precheck.c: the cheap test first. Compare constmap.c.
 *
 * Whichever follower wins, its count is at most the largest. If that one would fail, so would the
 * winner, and the row needs no scores. The converse is false: weights can elect a rarer one.
 * Expect most of the gain with a static cache, where each score costs a search. */
#include "lookup/constmap.c"
#define REPLACES_PRECHECK

static inline bool fails_precheck(const row *counts, threshold needed) {
    uint64_t total = 0;
    uint32_t largest = 0;
    EACH_FOLLOWER(at, counts) {
        total += at->count;
        largest = MAX(largest, at->count);
    }
    return !passes(largest, total, needed);
}
