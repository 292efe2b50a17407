/* trie.h: a double array over symbols, twelve bytes a node.
 * One step per character, where a byte trie takes three for Chinese, Hindi or Thai. Bases are
 * unique, so a node's own label does the work of `check`. Gives `symbol` and `descend`. */
#pragma once
#include "tokenizer/symbols/tables.h"

typedef uint16_t symbol;

enum {
    NO_SYMBOL,
    SPACE,      /* becomes a MARK, unless another space, a mark or the end comes next */
    MARK,
    UNKNOWN,    /* any character that is in no piece... */
    FIRST_BYTE, /* ...or, with byte fallback, its bytes: 256 symbols from here */
    SYMBOL_MASK = 0x7FFF,
    CUT = 0x8000, /* on the first symbol of a segment; no piece reaches across a cut */
};

#define COST_BITS 17
#define NO_COST ((1u << COST_BITS) - 1) /* no piece ends at this node */
#define FILTER_BITS 8

static inline uint32_t node_label(symbol_node node) { return node.label_cost >> COST_BITS; }
static inline uint32_t node_base(symbol_node node) { return node.base_filter >> FILTER_BITS; }
static inline bool node_is_piece(symbol_node node) {
    return (node.label_cost & NO_COST) != NO_COST;
}

/* Move `node` to its child by `label`. False if it has none. */
static inline bool descend(const symbol_node *nodes, symbol_node *node, uint32_t label) {
    *node = nodes[node_base(*node) + label];
    return node_label(*node) == label;
}
