/* hot_first.c: the template's scan of a node's children, with the likeliest child first.
 * hot_first.py makes the tables, in numpy. Expect far fewer instructions than the template's. */
#include "layouts/placed.h"

static inline node_id step(const layout *trie, node_id at, uint8_t byte) {
    const nodes_record *parent = &trie->nodes[at];
    for (uint32_t i = 0; i < parent->count; i++)
        if (trie->labels[parent->first + i] == byte) return parent->first + i;
    return NO_NODE;
}

#include "unigram/viterbi.h"
