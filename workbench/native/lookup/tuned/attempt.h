/* attempt.h: one row's verdict. Include a static cache first. */
#pragma once
#include "lookup/tuned/table.h"

/* A follower's score, then its lower id, as one number. It is exact for any counts. */
typedef unsigned __int128 standing;

static inline standing standing_of(follower candidate, uint32_t static_count) {
    return (standing)candidate.count * weight_of(static_count) << 32 | ~(uint32_t)candidate.id;
}

__attribute__((noinline)) static token score_row(const table *rows, const tally *counts,
                                                 limit least, const static_cache *corpus,
                                                 uint64_t bigram) {
    weights weigh = find_weights(corpus, bigram);
    if (cannot_overturn(&weigh, counts->best.id)) return counts->best.id;
    follower winner = counts->best;
    standing highest = 0;
    EACH_LISTED(at, &rows->lists, counts) {
        standing own = standing_of(at->value, weight_count(&weigh, at->value.id));
        if (own > highest) highest = own, winner = at->value;
    }
    return passes(winner.count, counts->total, least) ? winner.id : NO_TOKEN;
}

/* The static cache is consulted only if the row may pass and has more than one follower. */
static inline token try_row(const table *rows, const tally *counts, limit least,
                            const static_cache *corpus, window last) {
    if (!may_pass(counts, least)) return NO_TOKEN;
    if (counts->best.count == counts->total) return counts->best.id;
    return score_row(rows, counts, least, corpus, last.near);
}

static inline token try_longest_first(const table *rows, const limit *limits,
                                      const static_cache *corpus, window last) {
    for (int n = LONGEST; n >= 1 && rows->size; n--) {
        token chosen =
            try_row(rows, &find_slot(rows, key_of(last, n))->row, limits[n], corpus, last);
        if (chosen != NO_TOKEN) return chosen;
    }
    return NO_TOKEN;
}
