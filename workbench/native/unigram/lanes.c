/* lanes.c: a search with no branch that depends on the text. Compare cached.c.
 *
 * On new text, a trie walk mispredicts where it ends, and Viterbi mispredicts which path wins.
 * Here the words that miss the cache are shared among the lanes of a vector, a run of them to each:
 *
 *   text:  _the _cat _sat _on _a _mat          row 0   _  _  _      one vector
 *                                              row 1   t  s  a
 *   cell = row * LANES + lane                  row 2   h  a  _
 *
 * match.h    finds all pieces, one length at a time, and writes each to the cell where it ends
 * viterbi.h  goes down the rows, and back up, for all lanes at once
 * collect.h  reads the winners in the order of the text
 *
 * Expect far fewer mispredictions. */
#define search_batch search_in_lanes
#include "unigram/cached.c"
#include "unigram/symbols/collect.h"
#include "unigram/symbols/match.h"
#include "unigram/symbols/viterbi.h"

/* The first cut at or after `at`. */
static inline size_t next_cut(const symbol *text, size_t at) {
    for (;; at += LANES) {
        lane_bits cuts = lanes_sharing(widen_shorts(text + at), all_lanes(CUT));
        if (cuts) return at + __builtin_ctz(cuts);
    }
}

static inline void assign_lanes(lane_search *search, const symbol *text, size_t length) {
    search->rows = 0;
    size_t start = 0;
    for (size_t lane = 0; lane < LANES; lane++) {
        size_t end = next_cut(text, (lane + 1) * length / LANES);
        for (size_t row = 0; start + row < end; row += LANES)
            store_lanes(search->cell_of + start + row,
                        (lane_numbers() + (uint32_t)row) * LANES + (uint32_t)lane);
        search->lane_lengths[lane] = end - start;
        search->rows = MAX(search->rows, end - start);
        start = end;
    }
    store_lanes(search->cell_of + length, all_lanes(0));
}

static inline void search_in_lanes(workspace *work, const symbol *text, size_t length,
                                   batch_result *found) {
    if (unlikely(!work->family.lanes))
        work->family.lanes = allocate_scratch(work, sizeof(lane_search));
    lane_search *search = work->family.lanes;
    enter_phase(PHASE_SEARCH);
    assign_lanes(search, text, length);
    match_pieces(search, work->tables->symbols.nodes, text, length);
    find_best_paths(search);
    enter_phase(PHASE_BACKTRACK);
    keep_best_paths(search);
    collect_ids(search, work->tables->symbols.nodes, text, length, found);
}
