/* rules.h: the thresholds, weights and tie-break that every stage shares. It needs nothing.
 *
 * A cache maps an n-gram to its row: the tokens that have followed it, each with a count.
 * workbench/drafter/rules.py states the rules in full. */
#pragma once
#include "lookup/interface.h"
#include "memory/buffer.h"

#define NO_TOKEN (-1)
#define NGRAM_MAX 4
#define GOLDEN_RATIO 0x9E3779B97F4A7C15ull /* the multiplier of Fibonacci hashing */

typedef BUFFER(token) token_buffer;

typedef struct {
    token id;
    uint32_t count;
} follower;

typedef struct {
    uint32_t min_total, min_percent;
} threshold;

/* By the length of the n-gram: lax for the context cache, strict for the dynamic one. */
static const threshold LAX[NGRAM_MAX + 1] = {{0, 0}, {2, 66}, {2, 50}, {1, 50}, {1, 50}};
static const threshold STRICT[NGRAM_MAX + 1] = {{0, 0}, {4, 75}, {3, 66}, {2, 66}, {2, 66}};
static const threshold STATIC_ALONE = {2, 50};

static inline bool passes(uint64_t count, uint64_t total, threshold needed) {
    return (total >= needed.min_total) & (100 * count >= needed.min_percent * total);
}

/* Counts stop at the largest that a cache file can hold. */
static inline uint32_t saturating_add(uint32_t count, uint32_t more) {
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

/* wyhash's mixer: the XOR of the halves of a 128-bit product. */
static inline uint64_t multiply_and_fold(uint64_t a, uint64_t b) {
    unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline void *or_fail(void *allocated) {
    if (!allocated) fail(OUT_OF_MEMORY);
    return allocated;
}
