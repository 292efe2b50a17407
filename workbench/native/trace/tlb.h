/* tlb.h: two levels of TLB, shared by small and huge pages, and the walk that follows a miss. */
#pragma once
#include "trace/cache.h"

enum { LINE_BITS = 6, PAGE_BITS = 12, HUGE_PAGE_BITS = 21 };

typedef struct {
    cache first, second;
} tlb;

static tlb new_tlb(const shape sizes[2]) { return (tlb){new_cache(sizes[0]), new_cache(sizes[1])}; }

/* No address reaches bit 56, so the bits from there on can tell kinds of key apart. */
static inline uint64_t page_of(uint64_t address, bool is_huge) {
    return is_huge ? address >> HUGE_PAGE_BITS | 1ULL << 56 : address >> PAGE_BITS;
}

static inline translation translate(tlb *self, uint64_t page) {
    if (hits(&self->first, page)) return TLB_HIT;
    return hits(&self->second, page) ? SECOND_TLB_HIT : WALK;
}

/* Most accesses are to a page that was just used, and searching a TLB for each would be most of the
 * simulator's time. So a page is looked up again only when there have been a few misses since. */
enum { RECENT_PAGES = 256, MISSES_IN_EPOCH = 4 };

typedef struct {
    struct { uint64_t page, epoch; } seen[RECENT_PAGES];
    uint64_t misses;
} recent_pages;

static inline bool was_just_used(recent_pages *self, uint64_t page) {
    uint64_t epoch = self->misses / MISSES_IN_EPOCH, slot = page % RECENT_PAGES;
    if (self->seen[slot].page == page && self->seen[slot].epoch == epoch) return true;
    self->seen[slot].page = page;
    self->seen[slot].epoch = epoch;
    return false;
}

/* A walk ends with a load from the page table, which has eight entries to a line and competes for
 * L2 and L3 like any data. The table's upper levels are few, and taken to be cached. */
static inline level read_page_table(cache caches[3], uint64_t page, uint64_t table) {
    uint64_t line = page / 8 | (table + 1) << 57;
    if (hits(&caches[L2], line)) return L2;
    return hits(&caches[L3], line) ? L3 : MEMORY;
}
