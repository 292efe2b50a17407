/* compressed.c: path compression. Compare unigram/darts.c.
 *
 *   plain:       (t)-(i)-(o)-(n)*          a node for every byte
 *   compressed:  (t "ion")*                one node holds the whole run of only children
 *   node: [ base: 4 | check: 4 | id: 4 | length: 1 | run: 11 | score: 8 ]      two to a line
 *
 * A node_id is a slot and, above it, how much of that slot's run has been matched. Expect fewer
 * nodes and fewer lines for long words, paid for with one more branch in every step. */
#include "unigram/layout.h"

#ifndef LONGEST_RUN
#define LONGEST_RUN 11 /* 0 turns the compression off */
#endif

typedef struct {
    uint32_t base, check;
    uint32_t id; /* of the piece that ends with the run */
    uint8_t length, run[11];
    double score;
} node;
_Static_assert(sizeof(node) == CACHE_LINE / 2 && LONGEST_RUN <= 11, "a run must fit its node");

typedef struct {
    node *nodes;
} layout;

#define ONE_MATCHED ((node_id)1 << 32)

typedef BUFFER(node) node_buffer;

/* Make `to` the end of the run that starts at `from`, then do the same for its children. */
static void compress(const piece_trie *plain, size_t from, piece_trie *runs, node_buffer *made,
                     size_t to) {
    node *head = &made->items[to];
    piece_node end = plain->items[from];
    while (end.child_count == 1 && end.id == NO_TOKEN && head->length + 1 <= LONGEST_RUN) {
        end = plain->items[end.first_child];
        head->run[head->length] = end.label;
        head->length++;
    }
    size_t first = runs->count;
    runs->items[to] = (piece_node){first, end.child_count, end.id, plain->items[from].label};
    for (size_t i = 0; i < end.child_count; i++) {
        push(runs, (piece_node){0});
        push(made, (node){0});
    }
    for (size_t i = 0; i < end.child_count; i++)
        compress(plain, end.first_child + i, runs, made, first + i);
}

static void build(layout *trie, const piece_trie *pieces, arena *memory) {
    piece_trie runs = {.model = pieces->model};
    node_buffer made = {0};
    push(&runs, (piece_node){0});
    push(&made, (node){0});
    compress(pieces, 0, &runs, &made, 0);

    placement placed = {0};
    place_nodes(&placed, &runs, 256);
    trie->nodes = allocate_table(memory, placed.size * sizeof(node));
    for (size_t slot = 0; slot < placed.size; slot++) trie->nodes[slot].check = UINT32_MAX;
    made.items[0].check = UINT32_MAX;
    for (size_t at = 0; at < runs.count; at++) { /* parents come first, and tell their children */
        node *each = &made.items[at];
        each->base = placed.bases.items[at];
        each->id = runs.items[at].id;
        each->score = piece_of(&runs, at).score;
        trie->nodes[placed.slots.items[at]] = *each;
        for (size_t i = 0; i < runs.items[at].child_count; i++)
            made.items[runs.items[at].first_child + i].check = placed.slots.items[at];
    }
    release_placement(&placed);
    release(&runs);
    release(&made);
}

static inline node_id step(const layout *trie, node_id at, uint8_t byte) {
    uint32_t slot = at, matched = at >> 32;
    const node *here = &trie->nodes[slot];
    if (matched < here->length) return here->run[matched] == byte ? at + ONE_MATCHED : NO_NODE;
    node_id child = here->base + byte;
    return trie->nodes[child].check == slot ? child : NO_NODE;
}

static inline piece piece_at(const layout *trie, node_id at) {
    const node *here = &trie->nodes[(uint32_t)at];
    return (piece){at >> 32 == here->length ? here->id : NO_TOKEN, here->score};
}

#include "unigram/viterbi.h"
