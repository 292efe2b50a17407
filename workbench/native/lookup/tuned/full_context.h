/* full_context.h: the context cache has a row for every n-gram, as the rules say. */
#pragma once
#include "lookup/tuned/attempt.h"

/* `history[position]` has just followed `last`. */
static inline void update_context(table *rows, const token *history, size_t position, window last) {
    make_room(rows, LONGEST);
    for (int n = 1; n <= LONGEST; n++)
        add_to_tally(&rows->lists, claim_row(rows, key_of(last, n)),
                     (follower){history[position], 1});
}

static inline token try_context(const table *rows, const token *history, const static_cache *corpus,
                                window last) {
    (void)history;
    return try_longest_first(rows, LAX, corpus, last);
}
