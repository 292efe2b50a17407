/* cache.h: a set-associative cache that evicts the least recently used. A TLB is one too.
 *
 *   set:  [ newest | . | . | oldest ]      a key is a line's number, or a page's
 */
#pragma once
#include <stdlib.h>

#include "trace/types.h"

typedef struct {
    uint64_t *keys; /* each plus one, so that zeroed memory is an empty cache */
    uint64_t sets, ways;
} cache;

static cache new_cache(shape size) {
    uint64_t *keys = calloc(size.entries, sizeof *keys);
    if (!keys) abort();
    return (cache){keys, size.entries / size.ways, size.ways};
}

/* Make `key` the newest of its set. Returns how many were newer, which is `ways` on a miss. */
static inline uint32_t age_of(cache *self, uint64_t key) {
    uint64_t index = key & (self->sets - 1);
    if (__builtin_expect(self->sets & (self->sets - 1), 0)) index = key % self->sets;
    uint64_t *set = self->keys + index * self->ways;
    if (set[0] == key + 1) return 0;
    uint64_t moving = key + 1;
    for (uint32_t age = 0; age < self->ways; age++) {
        uint64_t found = set[age];
        set[age] = moving;
        if (found == key + 1) return age;
        moving = found;
    }
    return self->ways;
}

static inline bool hits(cache *self, uint64_t key) { return age_of(self, key) < self->ways; }

/* The level that has a line. Each level before it gets a copy. */
static inline level fetch_line(cache caches[3], uint64_t line) {
    level at = L1;
    while (at < MEMORY && !hits(&caches[at], line)) at++;
    return at;
}

/* A miss curve is a row of caches, each with twice the sets of the last. */
typedef struct {
    cache sizes[CURVE_POINTS];
} curve;

static void start_curve(curve *self, uint32_t least_entries) {
    for (int point = 0; point < CURVE_POINTS; point++)
        self->sizes[point] = new_cache((shape){least_entries << point, CURVE_WAYS});
}

/* A set of a larger cache sees a part of what the smaller's set does. So a key that is already the
 * newest in one cache is the newest in all larger ones, and most accesses stop at the first
 * (Hill and Smith, "Evaluating associativity in CPU caches", 1989). */
static inline void add_to_curve(curve *self, uint64_t key, uint64_t misses[CURVE_POINTS]) {
    for (int point = 0; point < CURVE_POINTS; point++) {
        uint32_t age = age_of(&self->sizes[point], key);
        if (age == 0) return;
        if (age == CURVE_WAYS) misses[point]++;
    }
}

/* The prefetcher follows a few streams: runs of misses on neighbouring lines, up or down. */
enum { STREAMS = 16 };

typedef struct {
    uint64_t last_line[STREAMS];
    uint32_t length[STREAMS], oldest;
} prefetcher;

/* Given each L1 miss, says whether the line was already on its way. It takes two to see a run. */
static inline bool was_prefetched(prefetcher *self, uint64_t line) {
    for (int stream = 0; stream < STREAMS; stream++) {
        uint64_t last = self->last_line[stream];
        if (line != last + 1 && line != last - 1) continue;
        self->last_line[stream] = line;
        self->length[stream]++;
        return self->length[stream] > 2;
    }
    self->last_line[self->oldest] = line;
    self->length[self->oldest] = 1;
    self->oldest = (self->oldest + 1) % STREAMS;
    return false;
}
