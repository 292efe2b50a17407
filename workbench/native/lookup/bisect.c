/* bisect.c: a row is a sorted array, with the usual binary search. Compare outermap.c.
 *
 * Most rows have one follower, so this saves memory and allocations. But scoring searches the
 * static row once for each follower, and every halving is a branch that the CPU must guess. */
#include "lookup/published/sorted_row.h"
#include "lookup/published/flat_cache.h"
#include "lookup/published/parsed_static.h"
#include "lookup/published/no_precheck.h"
#include "lookup/published/in_place.h"

static inline follower *lower_bound(follower *items, size_t size, token id) {
    while (size > 0) {
        size_t half = size / 2;
        if (items[half].id < id) items += half + 1, size -= half + 1;
        else size = half;
    }
    return items;
}

#include "lookup/published/drafter.h"
