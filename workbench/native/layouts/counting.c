/* counting.c: the plain trie, for Python to read, with a count of the steps into each node.
 * It is never timed. */
#include "unigram/layout.h"

#include "layouts/ordered.h"

typedef struct {
    piece_node *nodes;
    uint64_t *visits;
} layout;

/* Of the trie that was built last. */
piece_node *counted_nodes;
uint64_t *counted_visits;
double *counted_scores;
size_t counted_count;

static void build(layout *trie, const piece_trie *pieces, arena *memory) {
    size_t bytes = pieces->count * sizeof(piece_node);
    trie->nodes = memcpy(allocate_table(memory, bytes), pieces->items, bytes);
    trie->visits = allocate_table(memory, pieces->count * sizeof(uint64_t));
    counted_scores = allocate_table(memory, pieces->count * sizeof(double));
    for (size_t at = 0; at < pieces->count; at++) counted_scores[at] = piece_of(pieces, at).score;
    counted_nodes = trie->nodes;
    counted_visits = trie->visits;
    counted_count = pieces->count;
}

static inline node_id step(const layout *trie, node_id at, uint8_t byte) {
    piece_node parent = trie->nodes[at];
    if (at == ROOT) trie->visits[ROOT]++;
    size_t end = parent.first_child + parent.child_count;
    for (size_t child = parent.first_child; child < end; child++) {
        if (trie->nodes[child].label != byte) continue;
        trie->visits[child]++;
        return child;
    }
    return NO_NODE;
}

/* With no score, since only the walk matters. */
static inline piece piece_at(const layout *trie, node_id at) {
    return (piece){trie->nodes[at].id, 0};
}

void place_for_python(piece_node *nodes, size_t count, const uint32_t *order, uint32_t *slots,
                      uint32_t *bases) {
    placement placed = {0};
    place_in_order(&placed, &(piece_trie){.items = nodes, .count = count}, 256, order);
    memcpy(slots, placed.slots.items, count * sizeof *slots);
    memcpy(bases, placed.bases.items, count * sizeof *bases);
    release_placement(&placed);
}

#include "unigram/viterbi.h"
