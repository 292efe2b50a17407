/* full_context.h: the context cache has a row for every n-gram, as the rules say.
 * Needs tally.c and a static cache, and gives a context (see drafter.h). */
#pragma once
#include "lookup/tuned/attempt.h"

static inline void update_context(table *rows, const token *history, size_t position, window last) {
    reserve_rows(rows, NGRAM_MAX);
    for (int n = 1; n <= NGRAM_MAX; n++) {
        tally *row = find_or_add_row(rows, key_of(last, n));
        add_to_tally(&rows->lists, row, (follower){history[position], 1});
    }
}

static inline token try_context(const table *rows, UNUSED const token *history,
                                const static_cache *corpus, window last) {
    return try_longest_first(rows, LAX, corpus, last);
}
