/* lazy_context.h: most n-grams occur once, so keep no row for them.
 *
 * If an n-gram has occurred once, so has every longer one that ends in it, with the same follower.
 * Its row then holds a position in place of a list, and stands for all of those: the history there
 * says what they are. Its second occurrence writes out the next longer row. This is a suffix tree
 * of depth four, read from the newest token backwards, whose leaves are expanded on demand.
 *
 * Needs tally.c. Gives the leaves, which fast.c builds its context from. */
#pragma once
#include "lookup/tuned/table.h"

static inline tally leaf_at(const token *history, size_t position) {
    return (tally){.total = 1, .best = {history[position], 1}, .list = position};
}

/* Turns the leaf of an n-gram into an ordinary row, with a leaf one token longer below it. */
static inline void expand_leaf(table *rows, tally *leaf, int n, const token *history) {
    size_t position = leaf->list;
    if (n < NGRAM_MAX) {
        tally *longer = find_or_add_row(rows, key_of(window_before(history + position), n + 1));
        *longer = leaf_at(history, position);
    }
    leaf->list = 0;
}

/* Whether `row`, a leaf or empty, stands for the last three tokens. */
static inline bool is_leaf_of_trigram(const tally *row, const token *history, window last) {
    window seen = window_before(history + row->list);
    uint64_t difference = (seen.newer ^ last.newer) | (uint32_t)(seen.older ^ last.older);
    return row->total > difference; /* a total of 1 and no difference, in one branch */
}
