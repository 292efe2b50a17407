/* buffer.h: growable arrays that keep their memory, so a warm encode allocates nothing. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "memory/failure.h"

#define BUFFER(type) struct { type *items; size_t count, capacity; }
typedef BUFFER(uint8_t) byte_buffer;
typedef BUFFER(uint32_t) u32_buffer;

#undef MIN
#undef MAX
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* Every buffer has this many bytes after its capacity, for vectors that overshoot the end. */
#define BUFFER_SLACK 256
/* Positions are 32 bits wide. */
#define MAX_ITEMS ((size_t)1 << 31)

__attribute__((noinline, unused)) static void *grow(void *items, size_t *capacity, size_t needed,
                                                    size_t item_size) {
    if (needed > MAX_ITEMS) fail(TOO_LONG);
    size_t larger = MIN(MAX(needed, 2 * *capacity + 64), MAX_ITEMS);
    items = realloc(items, larger * item_size + BUFFER_SLACK);
    if (!items) fail(OUT_OF_MEMORY);
    *capacity = larger;
    return items;
}

/* Make room for `more` items after the last, and return where they go. */
#define reserve(buffer, more)                                                                  \
    ((unlikely((buffer)->count + (more) >= (buffer)->capacity)                                 \
          ? (buffer)->items = grow((buffer)->items, &(buffer)->capacity,                       \
                                   (buffer)->count + (more) + 1, sizeof *(buffer)->items)      \
          : (buffer)->items) + (buffer)->count)

#define push(buffer, item) (*reserve(buffer, 1) = (item), (void)(buffer)->count++)

#define append(buffer, source, length)                                                         \
    do {                                                                                       \
        size_t added_ = (length);                                                              \
        if (added_) memcpy(reserve(buffer, added_), source, added_ * sizeof *(buffer)->items); \
        (buffer)->count += added_;                                                             \
    } while (0)

#define release(buffer)                             \
    (free((buffer)->items), (buffer)->items = NULL, \
     (void)((buffer)->count = (buffer)->capacity = 0))
