/* baseline.c: the same hash maps, without the allocations. Compare hashmap.c.
 *
 *   node: [ children: hash map of byte -> index | id | score ]      all nodes in one array
 *
 * Id and score sit in the node, so a match needs no string and no second look-up, and the table
 * of paths is the caller's. A step is still four dependent loads: node, control bytes, bucket,
 * child. Expect far fewer instructions, at a lower IPC. */
#include "unigram/layout.h"
#include "unigram/swiss_table.h"

typedef struct {
    swiss_table children;
    piece piece;
} node;

typedef struct { uint8_t byte; uint32_t child; } edge;

typedef struct {
    node *nodes;
} layout;

static void build(layout *trie, const piece_trie *pieces, arena *memory) {
    trie->nodes = allocate_table(memory, pieces->count * sizeof(node));
    for (size_t at = 0; at < pieces->count; at++) {
        piece_node source = pieces->items[at];
        swiss_table children = new_swiss_table(memory, source.child_count, sizeof(edge));
        for (size_t child = source.first_child; child < source.first_child + source.child_count;
             child++) {
            uint8_t byte = pieces->items[child].label;
            *(edge *)claim_bucket(children, mix_hash(byte), sizeof(edge)) = (edge){byte, child};
        }
        trie->nodes[at] = (node){children, piece_of(pieces, at)};
    }
}

static inline node_id step(const layout *trie, node_id at, uint8_t byte) {
    edge *to = find_bucket(trie->nodes[at].children, mix_hash(byte), sizeof *to, holds_byte, &byte);
    return to ? to->child : NO_NODE;
}

static inline piece piece_at(const layout *trie, node_id at) { return trie->nodes[at].piece; }

#include "unigram/viterbi.h"
