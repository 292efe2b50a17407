/* A trie layout to start from. Check and time it with: workbench try THIS_FILE.c --quick
 *
 *   nodes:  [ first child | children | id ]      children sit together
 *   labels: [ the byte that leads to each node ]
 *
 * A step scans the labels of a node's children. That is small and correct, and slow near the root,
 * where a node has a hundred children. Ideas: a table for the root, a binary search, a vector
 * compare, the score inside the node. A #define under #ifndef can be swept with -D NAME=1,2,3. */
#include "unigram/layout.h"

typedef struct {
    uint32_t first_child, child_count;
    uint32_t id; /* of the piece that ends here, or NO_TOKEN */
} node;

/* All that `step` and `piece_at` can see. It starts zeroed. */
typedef struct {
    node *nodes;
    uint8_t *labels;
    const double *scores;
} layout;

/* Runs once, and is not timed. `pieces` is the vocabulary as a plain trie: node 0 is the root, and
 * a node's children are items[first_child...], sorted by label. It is freed when this returns.
 * `allocate_table` gives zeroed memory that starts on a cache line, and counts it. */
static void build(layout *trie, const piece_trie *pieces, arena *memory) {
    const unigram_model *model = pieces->model;
    size_t scores_size = model->scores_size * sizeof(double);
    trie->nodes = allocate_table(memory, pieces->count * sizeof(node));
    trie->labels = allocate_table(memory, pieces->count);
    trie->scores = memcpy(allocate_table(memory, scores_size), model->scores, scores_size);
    for (size_t at = 0; at < pieces->count; at++) {
        piece_node source = pieces->items[at];
        trie->nodes[at] = (node){source.first_child, source.child_count, source.id};
        trie->labels[at] = source.label;
    }
}

/* The hot path: the child of `at` by `byte`, or NO_NODE.
 * A node_id is 64 bits of your choice, except that every walk starts at ROOT, which is 0. */
static inline node_id step(const layout *trie, node_id at, uint8_t byte) {
    node parent = trie->nodes[at];
    for (uint32_t i = 0; i < parent.child_count; i++)
        if (trie->labels[parent.first_child + i] == byte) return parent.first_child + i;
    return NO_NODE;
}

/* Called after each step that succeeds: the piece that ends here, or id NO_TOKEN.
 * Keep the score a double. A float changes which of two close paths wins. */
static inline piece piece_at(const layout *trie, node_id at) {
    uint32_t id = trie->nodes[at].id;
    return (piece){id, id == NO_TOKEN ? 0 : trie->scores[id]};
}

#include "unigram/viterbi.h" /* the search that every layout shares, with `step` inlined */
