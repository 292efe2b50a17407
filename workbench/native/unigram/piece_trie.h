/* piece_trie.h: gives `piece_trie`, the vocabulary as the simplest trie, for layouts to convert.
 * It exists only while a layout is built. Node 0 is the root, a parent comes before its
 * children, and the children of a node sit together, in the order of their keys' text. */
#pragma once
#include "unigram/unknown.h"

typedef struct {
    uint32_t first_child, child_count;
    uint32_t id;    /* of the piece that ends here, or NO_TOKEN */
    uint16_t label; /* the byte that leads here */
} piece_node;

typedef struct {
    piece_node *items;
    size_t count, capacity;
    const unigram_model *model; /* for scores[id], and for layouts that want the pieces whole */
} piece_trie;

/* Keys in sorted order: key i is labels[starts[ids[i]]..starts[ids[i] + 1]]. */
typedef struct {
    text_view labels;
    const uint32_t *starts, *ids;
} sorted_keys;

static inline uint32_t key_label(sorted_keys keys, size_t key, size_t depth) {
    return char_at(keys.labels, keys.starts[keys.ids[key]] + depth);
}

/* Fill in `node`, the prefix of `depth` labels that keys low..high share. */
static inline void grow_subtrie(piece_trie *trie, size_t node, sorted_keys keys, size_t low,
                                size_t high, size_t depth) {
    if (low < high && keys.starts[keys.ids[low] + 1] - keys.starts[keys.ids[low]] == depth) {
        trie->items[node].id = keys.ids[low];
        low++;
    }
    size_t first = trie->count;
    for (size_t key = low; key < high; key++) {
        uint32_t label = key_label(keys, key, depth);
        if (key == low || label != key_label(keys, key - 1, depth))
            push(trie, ((piece_node){key, 0, NO_TOKEN, label})); /* its first key, for now */
    }
    size_t end = trie->count;
    trie->items[node].first_child = first;
    trie->items[node].child_count = end - first;
    for (size_t child = first; child < end; child++) {
        size_t last = child + 1 < end ? trie->items[child + 1].first_child : high;
        grow_subtrie(trie, child, keys, trie->items[child].first_child, last, depth + 1);
    }
}

static inline void build_piece_trie(piece_trie *trie, sorted_keys keys, size_t count) {
    push(trie, ((piece_node){0, 0, NO_TOKEN, 0}));
    grow_subtrie(trie, 0, keys, 0, count, 0);
}
