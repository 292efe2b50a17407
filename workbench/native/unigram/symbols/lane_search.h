/* lane_search.h: search a batch of segments with no branch that depends on the text.
 *
 * On new text, a trie walk mispredicts where it ends, and Viterbi mispredicts which path wins.
 * Here the batch is dealt out to the lanes of a vector, a run of whole segments to each:
 *
 *   text:  _the _cat _sat _on _a _mat          row 0   _  _  _      one vector
 *                                              row 1   t  s  a
 *   cell = row * LANES + lane                  row 2   h  a  _
 *                                              ...
 * match.h    finds all pieces, one length at a time, and writes each to the cell where it ends
 * viterbi.h  goes down the rows, and back up, for all lanes at once
 * collect.h  reads the winners in the order of the text */
#pragma once
#include "unigram/symbols/exact.h"

#define DEEPEST 16 /* a segment with a longer piece is left to the exact search */
#define LIST (BATCH + 2 * LANES)

/* A piece in a cell: [ absent: 1 | length - 1: 4 | item: 10 | cost: 17 ].
 * Length and item together index `slots`. Planes hold the complement, so that zero is empty. */
#define ABSENT (1u << 31)
#define ITEM_SHIFT COST_BITS
#define LENGTH_SHIFT (ITEM_SHIFT + 10)
#define DOUBTED ABSENT /* on a winner, which cannot be absent */
_Static_assert(BATCH == 1 << 10 && DEEPEST == 1 << 4, "the fields of a cell");

typedef struct lane_search {
    /* One plane per length. The odd stride spreads the planes over the sets of the cache. */
    lanes planes[DEEPEST][BATCH + DEEPEST + 21];
    lanes totals[DEEPEST + BATCH]; /* the cost of the best path to each row, after DEEPEST zeros */
    lanes winners[BATCH];
    uint32_t lane_lengths[LANES];

    uint32_t slots[DEEPEST * BATCH + LIST]; /* the node of each item, by length */
    uint32_t cell_of[LIST];                 /* of each position in the text */
    uint32_t positions[LIST], cells[LIST];  /* where the walks still under way started */
    uint32_t matched_cells[LIST], matched[LIST];
    size_t rows, deepest, too_long;
} lane_search;

/* The first cut at or after `at`. */
static inline size_t next_cut(const symbol *text, size_t at) {
    for (;; at += LANES) {
        lane_bits cuts = lanes_sharing(widen_shorts(text + at), all_lanes(CUT));
        if (cuts) return at + __builtin_ctz(cuts);
    }
}

static inline void deal_lanes(lane_search *search, const symbol *text, size_t length) {
    search->rows = 0;
    for (size_t lane = 0, start = 0, end; lane < LANES; lane++, start = end) {
        end = next_cut(text, (lane + 1) * length / LANES);
        for (size_t row = 0; start + row < end; row += LANES)
            store_lanes(search->cell_of + start + row,
                        (lane_numbers() + (uint32_t)row) * LANES + (uint32_t)lane);
        search->lane_lengths[lane] = end - start;
        search->rows = MAX(search->rows, end - start);
    }
    store_lanes(search->cell_of + length, all_lanes(0));
}

#include "unigram/symbols/collect.h"
#include "unigram/symbols/match.h"
#include "unigram/symbols/viterbi.h"

/* `text` is `length` symbols of whole segments, then a CUT. */
static inline void search_batch(workspace *work, const symbol *text, size_t length,
                                batch_result *found) {
    if (unlikely(!work->own.lanes)) work->own.lanes = allocate_scratch(work, sizeof(lane_search));
    lane_search *search = work->own.lanes;
    enter_phase(PHASE_SEARCH);
    deal_lanes(search, text, length);
    match_pieces(search, work->tables->symbols.nodes, text, length);
    find_best_paths(search);
    enter_phase(PHASE_BACKTRACK);
    keep_best_paths(search);
    collect_ids(search, work->tables->symbols.nodes, text, length, found);
}
