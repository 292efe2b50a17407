/* buffer.h: growable arrays that keep their memory, so a warm encode allocates nothing.
 * Gives BUFFER(type), which starts zeroed, and `reserve`, `push`, `append` and `release`. */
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
#define UNUSED __attribute__((unused))
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* Every buffer has this many bytes after its capacity, for vectors that overshoot the end. */
#define BUFFER_SLACK 256
/* Positions are 32 bits wide. */
#define MAX_ITEMS ((size_t)1 << 31)

/* A capacity rises by at most this many items more than are needed. So every loop that fills a
 * large buffer comes by `grow` now and then, and can be interrupted with no test of its own. */
#define GROWTH_STEP ((size_t)1 << 18)

/* The items that there is memory for. This still doubles, so copying takes linear time. */
static inline size_t allocated_for(size_t capacity) {
    if (capacity <= GROWTH_STEP) return capacity;
    size_t allocated = GROWTH_STEP;
    while (allocated < capacity) allocated *= 2;
    return allocated;
}

__attribute__((noinline, unused)) static void *grow(void *items, size_t *capacity, size_t needed,
                                                    size_t item_size) {
    if (needed > MAX_ITEMS) fail(TOO_LONG);
    allow_interrupt();
    size_t step = MIN(*capacity + 64, GROWTH_STEP);
    size_t larger = MIN(MAX(needed, *capacity + step), MAX_ITEMS);
    size_t old_bytes = allocated_for(*capacity) * item_size;
    size_t new_bytes = allocated_for(larger) * item_size;
    if (new_bytes > old_bytes) {
        items = realloc(items, new_bytes + BUFFER_SLACK);
        if (!items) fail(OUT_OF_MEMORY);
        report_growth(new_bytes - old_bytes);
    }
    *capacity = larger;
    return items;
}

/* Make room for `more` items after the last, and return where they go.
 * A block in parentheses has the value of its last statement, in gcc and clang. */
#define reserve(buffer, more)                                                              \
    ({                                                                                     \
        if (unlikely((buffer)->count + (more) >= (buffer)->capacity))                      \
            (buffer)->items = grow((buffer)->items, &(buffer)->capacity,                   \
                                   (buffer)->count + (more) + 1, sizeof *(buffer)->items); \
        (buffer)->items + (buffer)->count;                                                 \
    })

#define push(buffer, item)            \
    ({                                \
        *reserve(buffer, 1) = (item); \
        (void)(buffer)->count++;      \
    })

#define append(buffer, source, length)                                                         \
    do {                                                                                       \
        size_t added_ = (length);                                                              \
        if (added_) memcpy(reserve(buffer, added_), source, added_ * sizeof *(buffer)->items); \
        (buffer)->count += added_;                                                             \
    } while (0)

#define release(buffer)                        \
    ({                                         \
        free((buffer)->items);                 \
        (buffer)->items = NULL;                \
        (buffer)->count = 0;                   \
        (void)((buffer)->capacity = 0);        \
    })
