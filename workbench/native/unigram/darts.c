/* darts.c: a double array (Aoe, 1989) in place of the hash maps. Compare baseline.c.
 *
 *   base:  [ . . b . . . . . ]      the child of slot s by byte c is slot base[s] + c,
 *   check: [ . . . . . s . . ]      if check there names s
 *   ids:   [ . . . . . i . . ]      scores[i] is apart
 *
 * A step is an add and a compare, with no hashing, but it loads from two arrays and so from
 * two cache lines. */
#include "unigram/layout.h"

typedef struct {
    uint32_t *base, *check, *ids;
    double *scores;
} layout;

static void build(layout *trie, const piece_trie *pieces, arena *memory) {
    placement placed = {0};
    place_nodes(&placed, pieces, 256);
    size_t array_size = placed.size * sizeof(uint32_t);
    size_t scores_size = pieces->model->scores_size * sizeof(double);
    trie->base = allocate_table(memory, array_size);
    trie->check = memset(allocate_table(memory, array_size), 0xFF, array_size); /* no parent */
    trie->ids = allocate_table(memory, array_size);
    trie->scores = memcpy(allocate_table(memory, scores_size), pieces->model->scores, scores_size);
    for (size_t at = 0; at < pieces->count; at++) {
        piece_node source = pieces->items[at];
        size_t slot = placed.slots.items[at];
        trie->base[slot] = placed.bases.items[at];
        trie->ids[slot] = source.id;
        for (size_t i = 0; i < source.child_count; i++)
            trie->check[placed.slots.items[source.first_child + i]] = slot;
    }
    release_placement(&placed);
}

static inline node_id step(const layout *trie, node_id at, uint8_t byte) {
    node_id child = trie->base[at] + byte;
    return trie->check[child] == at ? child : NO_NODE;
}

static inline piece piece_at(const layout *trie, node_id at) {
    uint32_t id = trie->ids[at];
    return (piece){id, id == NO_TOKEN ? 0 : trie->scores[id]};
}

#include "unigram/viterbi.h"
