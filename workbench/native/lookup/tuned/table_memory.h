/* table_memory.h: memory for a hash table. A large one gets huge pages, since every probe of it
 * would otherwise miss the TLB. A small one comes from the heap, so an idle drafter costs little.
 *
 * Needs nothing. Gives `allocate_zeroed`, `free_zeroed`, `capacity_of` and `slots_for`. */
#pragma once
#include "lookup/rules.h"
#include "memory/pages.h"

/* `size` is a power of two, and at least a cache line. */
static inline void *allocate_zeroed(size_t size) {
    if (size >= HUGE_PAGE) return or_fail(map_advised(size, TRANSPARENT_HUGE_PAGES));
    return memset(or_fail(aligned_alloc(CACHE_LINE, size)), 0, size);
}

static inline void free_zeroed(void *start, size_t size) {
    if (size >= HUGE_PAGE) munmap(start, size);
    else free(start);
}

/* How many entries a table may hold. One that stays in L2 is kept emptier, because there the
 * wrong guess at a collision costs more than the memory does. */
static inline size_t capacity_of(size_t slots, size_t slot_size) {
    return slots * slot_size < (1 << 19) ? slots / 4 : slots / 4 * 3;
}

static inline size_t slots_for(size_t count, size_t slot_size) {
    size_t slots = 16;
    while (count > capacity_of(slots, slot_size)) slots *= 2;
    return slots;
}
