/* ordered.h: gives `place_in_order`, which is `place_nodes` with the parents in a given order.
 * First fit then puts the children of the first parents side by side, at the array's start. */
#pragma once
#include "unigram/double_array.h"

/* `order` has every node once. */
static inline void place_in_order(placement *placed, const piece_trie *trie, size_t labels,
                                  const uint32_t *order) {
    start_placement(placed, trie);
    for (size_t rank = 0; rank < trie->count; rank++)
        place_children(placed, trie, order[rank], labels);
}
