/* build.h: gives Python the functions that lay out trie.h's and whole_words.h's tables. */
#pragma once
#include "unigram/double_array.h"
#include "tokenizer/symbols/whole_words.h"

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
    if (attempt(place_symbol_trie, &job) == SUCCESS) {
        *size = job.placed.size;
        nodes = calloc(*size, sizeof(symbol_node));
    }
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
    release(&job.trie);
    release_placement(&job.placed);
    return nodes;
}

/* Add the tokens `ids`, the earlier ones first. Token i is symbols[starts[i]..starts[i + 1]]. */
static void fill_whole_words(uint32_t *table, size_t lines, const uint16_t *symbols,
                             const uint32_t *starts, const uint32_t *ids, size_t count) {
    for (const uint32_t *id = ids; id < ids + count; id++) {
        size_t length = starts[*id + 1] - starts[*id];
        if (!length || length > WHOLE_WORD_SYMBOLS) continue;
        whole_word word = {.id = *id};
        memcpy(word.key, symbols + starts[*id], length * sizeof(symbol));
        word.key[0] |= CUT;
        uint32_t sum = 0;
        for (size_t i = 0; i < length; i++)
            sum += mix_symbols(all_lanes(word.key[i]),
                               all_lanes(i + 1 < length ? word.key[i + 1] : CUT))[0];
        whole_word *line = (whole_word *)table + line_of(finish_hash(sum), lines);
        if (!line[1].key[0]) line[line[0].key[0] != 0] = word;
    }
}
