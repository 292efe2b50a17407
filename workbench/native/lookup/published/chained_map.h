/* chained_map.h: a hash map with one allocation per entry, as C++'s std::unordered_map is.
 *
 *   buckets: [ . | * | . | * ]      a prime number of them, at least one for each node
 *                  |       |
 *                 node    node -> node      every node is also on one list, for iterating
 *
 * Needs nothing. Gives `chained_map`, whose entries are any struct that starts with a `node`. */
#pragma once
#include "lookup/rules.h"

typedef struct node {
    struct node *next_in_bucket, *next;
} node;

typedef struct {
    node **buckets, *first;
    size_t bucket_count, size;
} chained_map;

typedef uint64_t (*node_hash)(const node *);

static inline node *first_in_bucket(const chained_map *map, uint64_t hash) {
    return map->size ? map->buckets[hash % map->bucket_count] : NULL;
}

static inline void put_in_bucket(chained_map *map, node *added, uint64_t hash) {
    node **bucket = &map->buckets[hash % map->bucket_count];
    added->next_in_bucket = *bucket;
    *bucket = added;
}

static inline void set_buckets(chained_map *map, size_t count, node_hash hash) {
    node **buckets = or_fail(malloc(count * sizeof *buckets));
    memset(buckets, 0, count * sizeof *buckets);
    free(map->buckets);
    map->buckets = buckets;
    map->bucket_count = count;
    for (node *at = map->first; at; at = at->next) put_in_bucket(map, at, hash(at));
}

static inline size_t next_prime(size_t odd) {
    for (size_t divisor = 3; divisor * divisor <= odd; divisor += 2)
        if (odd % divisor == 0) return next_prime(odd + 2);
    return odd;
}

static inline void add_node(chained_map *map, node *added, node_hash hash) {
    if (map->size == map->bucket_count)
        set_buckets(map, map->size ? next_prime(2 * map->size + 1) : 13, hash);
    added->next = map->first;
    map->first = added;
    map->size++;
    put_in_bucket(map, added, hash(added));
}

static inline void release_map(chained_map *map) {
    for (node *at = map->first, *next; at; at = next) {
        next = at->next;
        free(at);
    }
    free(map->buckets);
    *map = (chained_map){0};
}

static inline size_t map_bytes(const chained_map *map, size_t node_size) {
    return map->size * node_size + map->bucket_count * sizeof *map->buckets;
}
