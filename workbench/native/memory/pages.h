/* pages.h: zeroed memory on pages of a chosen size.
 * Gives `allocate_table`, `allocate_huge_table`, `allocate_object` and `release_arena`. */
#pragma once
#include <sys/mman.h>

#include "memory/arena.h"
#include "memory/buffer.h"

/* Under AddressSanitizer, a guard follows each table, so that reading past its end is caught. */
#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define GUARD_BYTES(size) MIN(MAX(size, 64), 65536)
#else
#define GUARD_BYTES(size) 0
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

#define CACHE_LINE 64
#define HUGE_PAGE ((size_t)2 << 20)

static inline size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

static inline char *map_anonymous(size_t size, int flags) {
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | flags, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

/* Transparent huge pages need an aligned range, and the advice before the first touch. */
static inline char *map_advised(size_t size, page_source source) {
    char *wider = map_anonymous(size + HUGE_PAGE, 0);
    if (!wider) return NULL;
    char *start = (char *)round_up((uintptr_t)wider, HUGE_PAGE);
    if (start > wider) munmap(wider, start - wider);
    munmap(start + size, wider + HUGE_PAGE - start);
#ifdef MADV_HUGEPAGE
    /* Small pages are asked for too: a system set to "always" would hand out huge ones. */
    madvise(start, size, source == SMALL_PAGES ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
#else
    (void)source;
#endif
    return start;
}

/* An empty pool falls back to transparent huge pages. Only smaps tells what came of those. */
static inline mapping *add_mapping(arena *memory, size_t size, page_source source) {
    mapping made = {memory->mappings, NULL, round_up(MAX(size, 1), HUGE_PAGE), 0, source};
#ifdef MAP_HUGETLB
    if (source == POOL_HUGE_PAGES) /* 2^21 bytes, whatever the default huge page size is */
        made.start = map_anonymous(made.size, MAP_HUGETLB | 21 << MAP_HUGE_SHIFT);
#endif
    if (!made.start) {
        if (source == POOL_HUGE_PAGES) made.source = TRANSPARENT_HUGE_PAGES;
        made.start = map_advised(made.size, made.source);
    }
    if (!made.start) fail(OUT_OF_MEMORY);
    mapping *kept = malloc(sizeof made);
    if (!kept) {
        munmap(made.start, made.size);
        fail(OUT_OF_MEMORY);
    }
    *kept = made;
    memory->mappings = kept;
    return kept;
}

static inline void *allocate_on(arena *memory, size_t size, size_t alignment, page_source source) {
    mapping *last = memory->mappings;
    size_t guarded = size + GUARD_BYTES(size);
    if (!last || last->source != source || round_up(last->used, alignment) + guarded > last->size)
        last = add_mapping(memory, guarded, source);
    char *start = last->start + round_up(last->used, alignment);
    last->used = start + guarded - last->start;
    memory->table_bytes += size;
    ASAN_POISON_MEMORY_REGION(start + size, guarded - size);
    return start;
}

/* An array that starts on a cache line, on 4 KB pages.
 *
 * The source is volatile so that this function and the next compile to the same code. Otherwise
 * choosing huge pages would move every later function, which can change a stage's time by
 * more than the pages do. */
static inline void *allocate_table(arena *memory, size_t size) {
    volatile page_source source = SMALL_PAGES;
    return allocate_on(memory, size, CACHE_LINE, source);
}

/* The same on 2 MB pages: from the reserved pool if there is one, else transparent ones. */
static inline void *allocate_huge_table(arena *memory, size_t size) {
    volatile page_source source = POOL_HUGE_PAGES;
    return allocate_on(memory, size, CACHE_LINE, source);
}

/* A small object, next to the one before, as a fresh heap would place it. */
static inline void *allocate_object(arena *memory, size_t size) {
    return allocate_on(memory, size, 16, SMALL_PAGES);
}

static inline void release_arena(arena *memory) {
    for (mapping *at = memory->mappings, *next; at; at = next) {
        next = at->next;
        ASAN_UNPOISON_MEMORY_REGION(at->start, at->used);
        munmap(at->start, at->size);
        free(at);
    }
    *memory = (arena){0};
}
