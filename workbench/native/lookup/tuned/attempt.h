/* attempt.h: the token that a row drafts, or NO_TOKEN.
 * Needs tally.c and a static cache (see drafter.h). Gives `try_row` and `try_longest_first`. */
#pragma once
#include "lookup/tuned/table.h"

/* A follower's score, then its lower id, as one number. It is exact for any counts. */
typedef unsigned __int128 score_key;

static inline score_key score_of(follower candidate, uint32_t in_static) {
    return (score_key)candidate.count * weight_of(in_static) << 32 | ~(uint32_t)candidate.id;
}

__attribute__((noinline)) static token score_row(const table *rows, const tally *counts,
                                                 threshold needed, const static_cache *corpus,
                                                 uint64_t bigram) {
    weights static_counts = find_weights(corpus, bigram);
    if (keeps_leader(&static_counts, counts->best.id)) return counts->best.id;
    follower winner = counts->best;
    score_key highest = 0;
    EACH_IN_LIST(at, &rows->lists, counts->list) {
        score_key score = score_of(at->value, static_count(&static_counts, at->value.id));
        if (score > highest) {
            highest = score;
            winner = at->value;
        }
    }
    return passes(winner.count, counts->total, needed) ? winner.id : NO_TOKEN;
}

/* The static cache is consulted only if the row may pass and has more than one follower. */
static inline token try_row(const table *rows, const tally *counts, threshold needed,
                            const static_cache *corpus, window last) {
    if (!passes_precheck(counts, needed)) return NO_TOKEN;
    if (counts->best.count == counts->total) return counts->best.id;
    return score_row(rows, counts, needed, corpus, last.newer);
}

static inline token try_longest_first(const table *rows, const threshold *needed,
                                      const static_cache *corpus, window last) {
    for (int n = NGRAM_MAX; n >= 1 && rows->size; n--) {
        token chosen = try_row(rows, row_of(rows, last, n), needed[n], corpus, last);
        if (chosen != NO_TOKEN) return chosen;
    }
    return NO_TOKEN;
}

static inline int highest_bit(unsigned bits) { return 31 - __builtin_clz(bits); }
