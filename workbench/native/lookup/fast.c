/* fast.c: no context rows for n-grams that have occurred once. Compare tuned/full_context.h.
 *
 * Go from the shortest n-gram to the longest, and stop at the first that is new: a leaf there
 * stands for all the longer ones (tuned/lazy_context.h).
 * Expect fewer probes for each token, and a smaller table. */
#include "lookup/filter.c"
#include "lookup/tuned/lazy_context.h"
#define REPLACES_CONTEXT

static inline void update_context(table *rows, const token *history, size_t position, window last) {
    reserve_rows(rows, 2 * NGRAM_MAX);
#pragma GCC unroll 4
    for (int n = 1; n <= NGRAM_MAX; n++) {
        tally *row = find_or_add_row(rows, key_of(last, n));
        if (!row->total) {
            *row = leaf_at(history, position);
            return;
        }
        if (row->total == 1) expand_leaf(rows, row, n, history);
        add_to_tally(&rows->lists, row, (follower){history[position], 1});
    }
}

static inline token try_context(const table *rows, const token *history, const static_cache *corpus,
                                window last) {
    const tally *found[NGRAM_MAX + 1];
    unsigned candidates = 0; /* bit n is set if found[n] passes the pre-check */
#pragma GCC unroll 4
    for (int n = 1; n <= NGRAM_MAX; n++) {
        const tally *row = row_of(rows, last, n);
        if (row->total <= 1) {
            /* One occurrence is enough for a 3-gram, and a 4-gram would say the same. */
            if (is_leaf_of_trigram(row, history, last)) return row->best.id;
            break;
        }
        found[n] = row;
        candidates |= passes_precheck(row, LAX[n]) << n;
    }
    while (candidates) {
        int n = highest_bit(candidates);
        token chosen = try_row(rows, found[n], LAX[n], corpus, last);
        if (chosen != NO_TOKEN) return chosen;
        candidates ^= 1 << n;
    }
    return NO_TOKEN;
}
