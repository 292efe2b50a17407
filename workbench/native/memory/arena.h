/* arena.h: gives `arena`, which pages.h allocates from. cffi parses it: declarations only. */
#pragma once
#include <stddef.h>

typedef enum { SMALL_PAGES, TRANSPARENT_HUGE_PAGES, POOL_HUGE_PAGES } page_source;

typedef struct mapping {
    struct mapping *next;
    char *start;
    size_t size, used;
    page_source source;
} mapping;

/* Owns the tables of one stage, and frees them together. */
typedef struct {
    mapping *mappings;
    size_t table_bytes;
} arena;
