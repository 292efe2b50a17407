/* layout.h: gives all that a stage file starts from. The file plugs in at one of two seams.
 *
 * At the layout, it defines these, and ends with #include "unigram/viterbi.h":
 *
 *   typedef struct { ... } layout;
 *   void    build(layout *trie, const piece_trie *pieces, arena *memory);
 *   node_id step(const layout *trie, node_id at, uint8_t byte);    the child, or NO_NODE
 *   piece   piece_at(const layout *trie, node_id at);              id NO_TOKEN if none ends there
 *
 * At the search, it defines `layout`, `build` and this, and ends with "unigram/plain_stage.h":
 *
 *   void search(const layout *trie, search_scratch *scratch, const uint8_t *word, size_t size,
 *               u32_buffer *ids);                                   append the word's ids
 *
 * `trie` starts zeroed. Memory comes from `allocate_table(memory, bytes)`, also zeroed, and is
 * counted and freed for the stage. */
#pragma once
#include "memory/pages.h"
#include "tokenizer/phases.h"
#include "tokenizer/text/utf8.h"
#include "unigram/double_array.h"
#include "unigram/lattice.h"

/* Means whatever the layout likes, except that every walk starts at ROOT. */
typedef uint64_t node_id;
#define ROOT ((node_id)0)
#define NO_NODE UINT64_MAX

typedef struct {
    uint32_t id;
    double score;
} piece;

static inline piece piece_of(const piece_trie *pieces, size_t node) {
    uint32_t id = pieces->items[node].id;
    return (piece){id, id == NO_TOKEN ? 0 : pieces->model->scores[id]};
}
