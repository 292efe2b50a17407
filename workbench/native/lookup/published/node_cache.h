/* node_cache.h: n-gram -> row, with one allocation per n-gram.
 * Needs a row, and gives a cache (see drafter.h). */
#pragma once
#include "lookup/published/chained_map.h"
#include "lookup/published/ngram.h"

typedef chained_map cache;

typedef struct {
    node links;
    uint64_t hash;
    ngram key;
    row counts;
} entry;

#define EACH_ENTRY(at, map) \
    for (entry *at = (entry *)(map)->first; at; at = (entry *)at->links.next)

static inline uint64_t hash_entry(const node *at) { return ((entry *)at)->hash; }

static inline row *find_row(const cache *map, ngram key) {
    uint64_t hash = hash_ngram(&key);
    for (node *at = first_in_bucket(map, hash); at; at = at->next_in_bucket)
        if (hash_entry(at) == hash && same_ngram(&((entry *)at)->key, &key))
            return &((entry *)at)->counts;
    return NULL;
}

static inline row *add_row(cache *map, ngram key) {
    entry *added = or_fail(malloc(sizeof *added));
    *added = (entry){.hash = hash_ngram(&key), .key = key};
    add_node(map, &added->links, hash_entry);
    return &added->counts;
}

static inline void release_entries(cache *map) { release_map(map); }
static inline size_t entry_bytes(const cache *map) { return map_bytes(map, sizeof(entry)); }
