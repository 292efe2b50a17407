/* popcount.c: store only the children that exist. Compare unigram/packed.c.
 *
 *   node: [ has: 256 bits | before: 4 | first: 4 | id: 4 | score: 8 ]      children sit together
 *
 * A child's place among its siblings is the number of set bits below its own, so no slot is empty
 * and there is nothing to place. Expect a smaller table, paid for with a longer chain per step:
 * the next node's address now waits for a mask, a count and two adds. */
#include "unigram/layout.h"

#ifndef ALIGN
#define ALIGN 8 /* at 8 a node takes 56 bytes and often straddles two lines; at 64, never */
#endif

typedef struct {
    _Alignas(ALIGN) uint64_t has[4]; /* bit b is set if byte b leads to a child */
    uint8_t before[4];               /* the bits set in the earlier words of `has` */
    uint32_t first;                  /* the child with the lowest byte */
    uint32_t id;
    double score;
} node;

typedef struct {
    node *nodes;
} layout;

static void build(layout *trie, const piece_trie *pieces, arena *memory) {
    trie->nodes = allocate_table(memory, pieces->count * sizeof(node));
    for (size_t at = 0; at < pieces->count; at++) {
        piece_node source = pieces->items[at];
        node made = {{0}, {0}, source.first_child, source.id, piece_of(pieces, at).score};
        for (size_t i = 0; i < source.child_count; i++) {
            uint8_t byte = pieces->items[source.first_child + i].label;
            made.has[byte / 64] |= 1ull << byte % 64;
            for (int later = byte / 64 + 1; later < 4; later++) made.before[later]++;
        }
        trie->nodes[at] = made;
    }
}

static inline node_id step(const layout *trie, node_id at, uint8_t byte) {
    const node *parent = &trie->nodes[at];
    uint64_t word = parent->has[byte / 64], bit = 1ull << byte % 64;
    if (!(word & bit)) return NO_NODE;
    return parent->first + parent->before[byte / 64] + __builtin_popcountll(word & (bit - 1));
}

static inline piece piece_at(const layout *trie, node_id at) {
    return (piece){trie->nodes[at].id, trie->nodes[at].score};
}

#include "unigram/viterbi.h"
