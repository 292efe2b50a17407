/* tally.c: rows that know their total and their best follower. Compare precheck.c.
 *
 * The pre-check still added up every row that it found, and "the" has thousands of followers. Now
 * it reads two numbers, which lie in the hash table's own slot. The static cache is unchanged. */
#include "lookup/published/fixed_search.h"
#include "lookup/published/choose.h"
#include "lookup/published/constmap_static.h"

typedef row weights;

static inline weights find_weights(const static_cache *corpus, uint64_t bigram) {
    return static_row(corpus, bigram);
}
static inline bool cannot_overturn(const weights *counts, token leader) {
    return (void)leader, !counts->size;
}
static inline uint32_t weight_count(const weights *counts, token id) {
    return count_in(counts, id);
}

static inline token static_verdict(const static_cache *corpus, uint64_t bigram) {
    row counts = static_row(corpus, bigram);
    return choose_by_count(&counts);
}

#include "lookup/tuned/full_context.h"
#include "lookup/tuned/no_filter.h"

#include "lookup/tuned/drafter.h"
