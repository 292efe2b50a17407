/* rules.h: what every stage agrees on. workbench/drafter/rules.py states the rules in full. */
#pragma once
#include "lookup/types.h"
#include "memory/buffer.h"

#define NO_TOKEN (-1)
#define LONGEST 4 /* tokens in an n-gram */

typedef BUFFER(token) token_buffer;

typedef struct {
    token id;
    uint32_t count;
} follower;

typedef struct {
    uint32_t total, percent;
} limit;

/* By the length of the n-gram. */
static const limit LAX[LONGEST + 1] = {{0, 0}, {2, 66}, {2, 50}, {1, 50}, {1, 50}};
static const limit STRICT[LONGEST + 1] = {{0, 0}, {4, 75}, {3, 66}, {2, 66}, {2, 66}};
static const limit STATIC_ALONE = {2, 50};

static inline bool passes(uint64_t count, uint64_t total, limit least) {
    return (total >= least.total) & (100 * count >= least.percent * total);
}

/* Counts stop at the largest that a cache file can hold. */
static inline uint32_t raised(uint32_t count, uint32_t more) {
    return MIN(count + more, INT32_MAX);
}

static inline uint64_t weight_of(uint64_t static_count) {
    return static_count ? 100 * static_count : 1;
}

/* Whether `a` is the more frequent follower. Ties go to the lower id. */
static inline bool outnumbers(follower a, follower b) {
    return ((uint64_t)a.count << 32 | ~(uint32_t)a.id) >
           ((uint64_t)b.count << 32 | ~(uint32_t)b.id);
}

/* A 2-gram as one word. */
static inline uint64_t bigram_of(token older, token newer) {
    return (uint64_t)(uint32_t)older << 32 | (uint32_t)newer;
}

static inline uint64_t folded_product(uint64_t a, uint64_t b) {
    unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

#define GOLDEN 0x9E3779B97F4A7C15ull

static inline void *must(void *allocated) {
    if (!allocated) fail(OUT_OF_MEMORY);
    return allocated;
}
