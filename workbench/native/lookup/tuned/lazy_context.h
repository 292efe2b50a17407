/* lazy_context.h: most n-grams occur once, so keep no row for them.
 *
 * If an n-gram has occurred once, so has every longer one that ends in it, with the same follower.
 * Its row then holds a position in place of a list, and stands for all of those: the history there
 * says what they are. Its second occurrence writes out the next longer row. This is a suffix tree
 * of depth four, read from the newest token backwards, whose leaves are expanded on demand. */
#pragma once
#include "lookup/tuned/attempt.h"

static inline tally seen_once(const token *history, size_t position) {
    return (tally){.total = 1, .best = {history[position], 1}, .list = position};
}

/* `history[position]` has just followed `last`. */
static inline void update_context(table *rows, const token *history, size_t position, window last) {
    make_room(rows, 2 * LONGEST);
#pragma GCC unroll 4
    for (int n = 1; n <= LONGEST; n++) {
        tally *row = claim_row(rows, key_of(last, n));
        if (!row->total) {
            *row = seen_once(history, position);
            return;
        }
        if (row->total == 1) {
            size_t first = row->list;
            if (n < LONGEST)
                *claim_row(rows, key_of(window_before(history + first), n + 1)) =
                    seen_once(history, first);
            row->list = 0;
        }
        add_to_tally(&rows->lists, row, (follower){history[position], 1});
    }
}

static inline token try_context(const table *rows, const token *history, const static_cache *corpus,
                                window last) {
    const tally *found[LONGEST + 1];
    unsigned hopeful = 0; /* bit n is set if found[n] passes the pre-check */
#pragma GCC unroll 4
    for (int n = 1; n <= LONGEST; n++) {
        const tally *row = found[n] = &find_slot(rows, key_of(last, n))->row;
        if (row->total <= 1) {
            /* One occurrence is enough for a 3-gram, and a 4-gram would say the same. */
            window then = window_before(history + row->list);
            uint64_t difference = (then.near ^ last.near) | (uint32_t)(then.far ^ last.far);
            if (row->total > difference) return row->best.id;
            break;
        }
        hopeful |= may_pass(row, LAX[n]) << n;
    }
    while (hopeful) {
        int n = 31 - __builtin_clz(hopeful);
        token chosen = try_row(rows, found[n], LAX[n], corpus, last);
        if (chosen != NO_TOKEN) return chosen;
        hopeful ^= 1 << n;
    }
    return NO_TOKEN;
}
