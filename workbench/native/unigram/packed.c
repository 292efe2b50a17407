/* packed.c: all that a step needs in one cache line. Compare darts.c.
 *
 *   node: [ has: 256 bits | base: 4 | id: 4 | score: 8 | padding: 16 ]      64 bytes, aligned
 *
 * The parent's bitmap replaces `check`, so a step is one line, one bit test and one add.
 * It is paid for in size: five times the memory, and twelve thousand 4 KB pages. */
#include "unigram/layout.h"

typedef struct {
    _Alignas(CACHE_LINE) uint64_t has[4]; /* bit b is set if byte b leads to a child */
    uint32_t base;
    uint32_t id;
    double score;
} node;
_Static_assert(sizeof(node) == CACHE_LINE, "a node is one cache line");

typedef struct {
    node *nodes;
} layout;

static void build(layout *trie, const piece_trie *pieces, arena *memory) {
    placement placed = {0};
    place_nodes(&placed, pieces, 256);
    trie->nodes = allocate_table(memory, placed.size * sizeof(node));
    for (size_t at = 0; at < pieces->count; at++) {
        piece_node source = pieces->items[at];
        node made = {{0}, placed.bases.items[at], source.id, piece_of(pieces, at).score};
        for (size_t i = 0; i < source.child_count; i++) {
            uint8_t byte = pieces->items[source.first_child + i].label;
            made.has[byte / 64] |= 1ull << byte % 64;
        }
        trie->nodes[placed.slots.items[at]] = made;
    }
    release_placement(&placed);
}

static inline node_id step(const layout *trie, node_id at, uint8_t byte) {
    const node *parent = &trie->nodes[at];
    return parent->has[byte / 64] >> byte % 64 & 1 ? parent->base + byte : NO_NODE;
}

static inline piece piece_at(const layout *trie, node_id at) {
    return (piece){trie->nodes[at].id, trie->nodes[at].score};
}

#include "unigram/viterbi.h"
