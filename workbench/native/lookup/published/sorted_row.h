/* sorted_row.h: a row is an array of followers in the order of their ids. Most rows have one,
 * and then take one small allocation.
 *
 * Needs `lower_bound`, which the stage defines. Gives a row (see drafter.h) and `copy_sorted`. */
#pragma once
#include "lookup/rules.h"
#define REPLACES_ROW

typedef struct {
    follower *items;
    uint32_t size, capacity;
} row;

/* The first follower whose id is not below `id`, or the end. `size` is at least 1. */
static inline follower *lower_bound(follower *items, size_t size, token id);

#define EACH_FOLLOWER(at, counts)                                                                 \
    for (const follower *at = (counts)->items, *end_ = at ? at + (counts)->size : at; at != end_; \
         at++)

static inline follower *find_follower(const row *counts, token id) {
    if (!counts->size) return NULL;
    follower *at = lower_bound(counts->items, counts->size, id);
    return at != counts->items + counts->size && at->id == id ? at : NULL;
}

static inline void add_follower(row *counts, follower added) {
    size_t at =
        counts->size ? lower_bound(counts->items, counts->size, added.id) - counts->items : 0;
    if (at < counts->size && counts->items[at].id == added.id) {
        counts->items[at].count = saturating_add(counts->items[at].count, added.count);
        return;
    }
    if (counts->size == counts->capacity) {
        counts->capacity = MAX(2 * counts->capacity, 1);
        counts->items = or_fail(realloc(counts->items, counts->capacity * sizeof added));
    }
    memmove(counts->items + at + 1, counts->items + at, (counts->size - at) * sizeof added);
    counts->items[at] = added;
    counts->size++;
}

static int by_id(const void *a, const void *b) { return ((follower *)a)->id - ((follower *)b)->id; }

static inline void copy_sorted(follower *target, const follower *source, size_t size) {
    memcpy(target, source, size * sizeof *source);
    qsort(target, size, sizeof *source, by_id);
}

static inline void fill_row(row *empty, const follower *followers, size_t size) {
    *empty = (row){or_fail(malloc(size * sizeof *followers)), size, size};
    copy_sorted(empty->items, followers, size);
}

static inline void release_row(row *counts) { free(counts->items); }
static inline size_t row_bytes(const row *counts) { return counts->capacity * sizeof(follower); }
