/* fixed_search.h: one step of innervector.c's search. Needs nothing, and gives `select_half`.
 *
 * The comparison only selects where the range starts. That compiles to a conditional move, so the
 * CPU has nothing to guess. */
#pragma once
#include "lookup/rules.h"

static inline follower *select_half(follower *items, size_t half, token id) {
    return items[half].id < id ? items + half : items;
}
