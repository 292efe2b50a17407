/* arena.h: what Python sees of an arena. cffi parses this file, so it holds declarations only. */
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
