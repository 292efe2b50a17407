/* fixed_search.h: a binary search whose length depends on the row's size alone. The range halves
 * whatever the comparison says. Only its start moves, by a select, so nothing is guessed. */
#pragma once
#include "lookup/published/sorted_row.h"

static inline follower *lower_bound(follower *items, size_t size, token id) {
    while (size > 1) {
        size_t half = size / 2;
        items = items[half].id < id ? items + half : items;
        size -= half;
    }
    return items + (items->id < id);
}
