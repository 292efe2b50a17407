/* flat_cache.h: n-gram -> row, laid out as ankerl::unordered_dense does it. Include a row first.
 *
 *   buckets:  [ distance, 8 bits of hash | index ] ...     Robin Hood probing, at most 80% full
 *   segments: [ entry entry entry ... ] [ entry ... ]      in order of insertion, up to 4 KB each
 *
 * A miss rarely leaves the buckets. Segments never move, so growing needs no second copy. */
#pragma once
#include "lookup/published/ngram.h"

typedef struct {
    ngram key;
    row counts;
} entry;

typedef struct {
    uint32_t rank; /* how far from its home, plus one, above 8 bits of its hash; 0 if empty */
    uint32_t index;
} bucket;

typedef struct {
    bucket *buckets;
    size_t bucket_count, size;
    BUFFER(entry *) segments;
} cache;

#define ONE_STEP 256
#define SEGMENT ((size_t)1 << (31 - __builtin_clz(4096 / sizeof(entry))))

static inline entry *entry_at(const cache *map, size_t index) {
    return index < map->size ? &map->segments.items[index / SEGMENT][index % SEGMENT] : NULL;
}

#define EACH_ENTRY(at, map) \
    for (entry *at, *once_ = NULL; !once_; once_ = (entry *)(map)) \
        for (size_t index_ = 0; (at = entry_at(map, index_)); index_++)

static inline size_t home_of(const cache *map, const ngram *key, uint32_t *rank) {
    uint64_t hash = folded_product(hash_ngram(key), GOLDEN);
    *rank = ONE_STEP | (hash & 255);
    return hash >> (64 - __builtin_ctzll(map->bucket_count));
}

static inline row *find_row(const cache *map, ngram key) {
    if (!map->size) return NULL;
    uint32_t rank;
    for (size_t at = home_of(map, &key, &rank);;
         at = (at + 1) & (map->bucket_count - 1), rank += ONE_STEP) {
        bucket here = map->buckets[at];
        if (here.rank < rank) return NULL;
        if (here.rank > rank) continue;
        entry *found = entry_at(map, here.index);
        if (same_ngram(&found->key, &key)) return &found->counts;
    }
}

/* Whoever is further from home keeps the bucket, and the other moves on. */
static inline void place(cache *map, size_t index) {
    bucket moving = {.index = index};
    size_t at = home_of(map, &entry_at(map, index)->key, &moving.rank);
    for (; map->buckets[at].rank;
         at = (at + 1) & (map->bucket_count - 1), moving.rank += ONE_STEP) {
        bucket here = map->buckets[at];
        if (here.rank < moving.rank) map->buckets[at] = moving, moving = here;
    }
    map->buckets[at] = moving;
}

static inline row *add_row(cache *map, ngram key) {
    if (5 * map->size >= 4 * map->bucket_count) {
        size_t count = MAX(2 * map->bucket_count, 8);
        bucket *buckets = must(calloc(count, sizeof *buckets));
        free(map->buckets);
        map->buckets = buckets, map->bucket_count = count;
        for (size_t index = 0; index < map->size; index++) place(map, index);
    }
    if (map->size % SEGMENT == 0) push(&map->segments, must(malloc(SEGMENT * sizeof(entry))));
    entry *made = entry_at(map, map->size++);
    *made = (entry){.key = key};
    place(map, map->size - 1);
    return &made->counts;
}

static inline void release_entries(cache *map) {
    for (size_t i = 0; i < map->segments.count; i++) free(map->segments.items[i]);
    release(&map->segments), free(map->buckets);
    *map = (cache){0};
}

static inline size_t entry_bytes(const cache *map) {
    return map->segments.count * SEGMENT * sizeof(entry) + map->bucket_count * sizeof(bucket);
}
