/* hashed_row.h: a row is a hash map of its own, even for a single follower.
 * Needs nothing. Gives a row (see drafter.h). */
#pragma once
#include "lookup/published/chained_map.h"

typedef chained_map row;

typedef struct {
    node links;
    follower value;
} follower_node;

static inline follower *follower_in(const node *at) {
    return at ? &((follower_node *)at)->value : NULL;
}
static inline uint64_t hash_follower(const node *at) { return follower_in(at)->id; }

static inline const follower *next_follower(const follower *at) {
    return follower_in(((node *)((char *)at - offsetof(follower_node, value)))->next);
}

#define EACH_FOLLOWER(at, counts) \
    for (const follower *at = follower_in((counts)->first); at; at = next_follower(at))

static inline follower *find_follower(const row *counts, token id) {
    node *at = first_in_bucket(counts, id);
    while (at && follower_in(at)->id != id) at = at->next_in_bucket;
    return follower_in(at);
}

static inline void add_new_follower(row *counts, follower added) {
    follower_node *fresh = or_fail(malloc(sizeof *fresh));
    fresh->value = added;
    add_node(counts, &fresh->links, hash_follower);
}

static inline void add_follower(row *counts, follower added) {
    follower *found = find_follower(counts, added.id);
    if (found) found->count = saturating_add(found->count, added.count);
    else add_new_follower(counts, added);
}

static inline void fill_row(row *empty, const follower *followers, size_t size) {
    for (size_t i = 0; i < size; i++) add_follower(empty, followers[i]);
}

static inline void release_row(row *counts) { release_map(counts); }
static inline size_t row_bytes(const row *counts) {
    return map_bytes(counts, sizeof(follower_node));
}
