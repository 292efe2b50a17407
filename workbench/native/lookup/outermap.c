/* outermap.c: a flat map from n-gram to row, laid out as ankerl::unordered_dense does it.
 * Compare published/node_cache.h. The rows are still hash maps.
 *
 *   buckets:  [ distance, 8 bits of hash | index ] ...     Robin Hood probing, at most 80% full
 *   segments: [ entry entry entry ... ] [ entry ... ]      in order of insertion, up to 4 KB each
 *
 * A miss rarely leaves the buckets. Segments never move, so growing needs no second copy.
 * Expect faster loading, but little gain in drafting, whose time goes into the rows. */
#include "lookup/nocopy.c"
#include "lookup/published/ngram.h"
#define REPLACES_CACHE

typedef struct {
    ngram key;
    row counts;
} entry;

typedef struct {
    uint32_t distance; /* from its home bucket, plus one, above 8 bits of its hash; 0 if empty */
    uint32_t index;
} bucket;

typedef struct {
    bucket *buckets;
    size_t bucket_count, size;
    BUFFER(entry *) segments;
} cache;

#define ONE_BUCKET 256 /* in `distance` */
#define SEGMENT ((size_t)1 << (31 - __builtin_clz(4096 / sizeof(entry)))) /* entries */

static inline entry *entry_at(const cache *map, size_t index) {
    return &map->segments.items[index / SEGMENT][index % SEGMENT];
}

/* The inner loop runs once, to declare `at`. So `break` does not leave the outer one. */
#define EACH_ENTRY(at, map)                                 \
    for (size_t index_ = 0; index_ < (map)->size; index_++) \
        for (entry *at = entry_at(map, index_); at; at = NULL)

typedef struct {
    size_t at;
    uint32_t distance; /* that the key would have in this bucket */
} probe;

static inline probe first_probe(const cache *map, const ngram *key) {
    uint64_t hash = multiply_and_fold(hash_ngram(key), GOLDEN_RATIO);
    return (probe){hash >> (64 - __builtin_ctzll(map->bucket_count)), ONE_BUCKET | (hash & 255)};
}

static inline probe next_probe(const cache *map, probe last) {
    return (probe){(last.at + 1) & (map->bucket_count - 1), last.distance + ONE_BUCKET};
}

static inline row *find_row(const cache *map, ngram key) {
    if (!map->size) return NULL;
    for (probe tried = first_probe(map, &key);; tried = next_probe(map, tried)) {
        bucket here = map->buckets[tried.at];
        if (here.distance < tried.distance) return NULL;
        if (here.distance > tried.distance) continue;
        entry *found = entry_at(map, here.index);
        if (same_ngram(&found->key, &key)) return &found->counts;
    }
}

/* Whoever is further from home keeps the bucket, and the other moves on. */
static inline void insert_bucket(cache *map, uint32_t index) {
    probe tried = first_probe(map, &entry_at(map, index)->key);
    for (; map->buckets[tried.at].distance; tried = next_probe(map, tried)) {
        bucket here = map->buckets[tried.at];
        if (here.distance >= tried.distance) continue;
        map->buckets[tried.at] = (bucket){tried.distance, index};
        tried.distance = here.distance;
        index = here.index;
    }
    map->buckets[tried.at] = (bucket){tried.distance, index};
}

static inline row *add_row(cache *map, ngram key) {
    if (5 * map->size >= 4 * map->bucket_count) {
        size_t count = MAX(2 * map->bucket_count, 8);
        bucket *buckets = or_fail(calloc(count, sizeof *buckets));
        free(map->buckets);
        map->buckets = buckets;
        map->bucket_count = count;
        for (size_t index = 0; index < map->size; index++) insert_bucket(map, index);
    }
    size_t index = map->size;
    if (index % SEGMENT == 0) push(&map->segments, or_fail(malloc(SEGMENT * sizeof(entry))));
    map->size++;
    entry *added = entry_at(map, index);
    *added = (entry){.key = key};
    insert_bucket(map, index);
    return &added->counts;
}

static inline void release_entries(cache *map) {
    for (size_t i = 0; i < map->segments.count; i++) free(map->segments.items[i]);
    release(&map->segments);
    free(map->buckets);
    *map = (cache){0};
}

static inline size_t entry_bytes(const cache *map) {
    return map->segments.count * SEGMENT * sizeof(entry) + map->bucket_count * sizeof(bucket);
}
