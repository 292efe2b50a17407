/* build.h: lay out the trie of trie.h. It runs once per model; the result is cached on disk. */
#pragma once
#include "unigram/double_array.h"
#include "symbols/trie.h"

typedef struct {
    sorted_keys keys;
    size_t key_count, symbol_count;
    const uint32_t *costs;
    piece_trie trie;
    placement placed;
} trie_job;

static void place_symbol_trie(void *argument) {
    trie_job *job = argument;
    build_piece_trie(&job->trie, job->keys, job->key_count);
    place_nodes(&job->placed, &job->trie, job->symbol_count);
    if (job->placed.size >> (32 - FILTER_BITS)) fail(TOO_LONG);
}

/* Returns `*size` nodes, for the caller to free. NULL on failure. */
static void *build_symbol_trie(const uint16_t *symbols, const uint32_t *starts,
                               const uint32_t *sorted, size_t key_count, size_t symbol_count,
                               const uint32_t *costs, size_t *size) {
    trie_job job = {{{symbols, 0, 2}, starts, sorted}, key_count, symbol_count, .costs = costs};
    symbol_node *nodes = NULL;
    if (attempt(place_symbol_trie, &job) == SUCCESS)
        nodes = calloc(*size = job.placed.size, sizeof(symbol_node));
    for (size_t at = 0; nodes && at < job.trie.count; at++) {
        piece_node source = job.trie.items[at];
        uint32_t filter = 0, slot = job.placed.slots.items[at];
        for (size_t i = 0; i < source.child_count; i++)
            filter |= 1u << job.trie.items[source.first_child + i].label % FILTER_BITS;
        nodes[slot].label_cost = (uint32_t)source.label << COST_BITS |
                                 (source.id == NO_TOKEN ? NO_COST : costs[source.id]);
        nodes[slot].base_filter = job.placed.bases.items[at] << FILTER_BITS | filter;
        nodes[slot].id = source.id;
    }
    release(&job.trie), release_placement(&job.placed);
    return nodes;
}
