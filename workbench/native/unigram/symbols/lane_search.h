/* lane_search.h: gives `lane_search`, the memory that the steps of lanes.c share. */
#pragma once
#include "unigram/symbols/family.h"
#include "tokenizer/symbols/workspace.h"

#define MAX_DEPTH 16 /* a segment with a longer piece is left to the exact search */
#define LIST_SIZE (BATCH + 2 * LANES)

/* A piece in a cell: [ absent: 1 | length - 1: 4 | item: 10 | cost: 17 ].
 * Length and item together index `slots`. Planes hold the complement, so that zero is empty. */
#define ABSENT (1u << 31)
#define ITEM_SHIFT COST_BITS
#define LENGTH_SHIFT (ITEM_SHIFT + 10)
#define CLOSE_CALL ABSENT /* on a winner, which cannot be absent: the runner-up is close */
_Static_assert(BATCH == 1 << 10 && MAX_DEPTH == 1 << 4, "the fields of a cell");

typedef struct lane_search {
    /* One plane per length. The odd stride spreads the planes over the sets of the cache. */
    lanes planes[MAX_DEPTH][BATCH + MAX_DEPTH + 21];
    lanes totals[MAX_DEPTH + BATCH]; /* the best cost to each row, after MAX_DEPTH zeros */
    lanes winners[BATCH];
    uint32_t lane_lengths[LANES];

    uint32_t slots[MAX_DEPTH * BATCH + LIST_SIZE]; /* the node of each item, by length */
    uint32_t cell_of[LIST_SIZE];                   /* of each position in the text */
    uint32_t positions[LIST_SIZE], cells[LIST_SIZE]; /* where the walks still under way started */
    uint32_t matched_cells[LIST_SIZE], matched[LIST_SIZE];
    size_t rows, deepest, too_long; /* `too_long` walks outlasted MAX_DEPTH steps */
} lane_search;
