/* training.h: gives `build` what the training corpus (--train) says of each node. */
#pragma once
#include "layouts/data.h"
#include "layouts/ordered.h"

/* How often a search of the training text steps into each node of `pieces`. */
static inline const uint64_t *training_visits(const piece_trie *pieces) {
    return data_file(pieces, LAYOUT_DATA "/visits", pieces->count * sizeof(uint64_t));
}

/* The nodes, most visited first. Those with equal visits are in depth-first order. */
static inline const uint32_t *nodes_by_visits(const piece_trie *pieces) {
    return data_file(pieces, LAYOUT_DATA "/order", pieces->count * sizeof(uint32_t));
}

/* TRAINING_BYTES of UTF-8, not normalized. */
static inline const uint8_t *training_text(const piece_trie *pieces) {
    return data_file(pieces, LAYOUT_DATA "/text", TRAINING_BYTES);
}
