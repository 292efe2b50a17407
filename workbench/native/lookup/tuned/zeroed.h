/* zeroed.h: memory for a hash table. A large one gets huge pages, since every probe of it would
 * otherwise miss the TLB. A small one comes from the heap, so that an idle drafter costs little. */
#pragma once
#include "lookup/rules.h"
#include "memory/pages.h"

/* `size` is a power of two, and at least a cache line. */
static inline void *allocate_zeroed(size_t size) {
    if (size >= HUGE_PAGE) return must(map_advised(size, TRANSPARENT_HUGE_PAGES));
    return memset(must(aligned_alloc(CACHE_LINE, size)), 0, size);
}

static inline void free_zeroed(void *start, size_t size) {
    if (size >= HUGE_PAGE) munmap(start, size);
    else free(start);
}

/* How many entries a table may hold. One that stays in L2 is kept emptier, because there the
 * wrong guess at a collision costs more than the memory does. */
static inline size_t room_in(size_t slots, size_t slot_size) {
    return slots * slot_size < (1 << 19) ? slots / 4 : slots / 4 * 3;
}

static inline size_t slots_for(size_t count, size_t slot_size) {
    size_t slots = 16;
    while (count > room_in(slots, slot_size)) slots *= 2;
    return slots;
}
