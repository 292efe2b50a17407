/* bisect.c: a row is a sorted array, with the usual binary search. Compare published/hashed_row.h.
 *
 * Most rows have one follower, so this saves memory and allocations. But scoring searches the
 * static row once for each follower, and every halving is a branch that the CPU must guess.
 * Expect a large gain without a static cache, and none with one. */
#include "lookup/published/sorted_row.h"
#include "lookup/outermap.c"

static inline follower *lower_bound(follower *items, size_t size, token id) {
    while (size > 0) {
        size_t half = size / 2;
        if (items[half].id < id) {
            items += half + 1;
            size -= half + 1;
        } else {
            size = half;
        }
    }
    return items;
}
