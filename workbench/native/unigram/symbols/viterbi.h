/* viterbi.h: Viterbi on integer costs, one row of lanes at a time.
 * Gives `find_best_paths` and `keep_best_paths`.
 *
 * Why integers give the oracle's ids. A cost is a negated score in some unit, rounded to the
 * nearest, so a path over r symbols is off by at most r/2 units, and the difference between two
 * paths by at most r. The oracle's own f64 sums are off by less than 1/32 unit per addition,
 * since they stay below 2^49 units, which adds r/16. Any other path than the winner joins it for
 * the last time at some position, by another last piece, and there it costs at least what the
 * runner-up does. So if at every position on the winner the runner-up trails by more than
 * r + r/16, the oracle picks the winner too. If not, `search_exactly` decides the segment. */
#pragma once
#include "unigram/symbols/lane_search.h"

HOT void fill_rows(lane_search *restrict search, size_t deepest) {
    lanes *totals = search->totals + MAX_DEPTH;
    lanes empty = search->totals[0]; /* zero, but the compiler cannot turn it into memset calls */
    for (size_t row = 0; row < search->rows; row++) {
        lanes best = all_lanes(UINT32_MAX), runner_up = best, winner = best;
        /* The shortest piece comes last, as only it has to wait for the row before. */
        UNROLLED for (size_t length = MAX_DEPTH; length > 0; length--) {
            size_t depth = length - 1;
            if (depth >= deepest) continue;
            lanes cell = search->planes[depth][row];
            search->planes[depth][row] = empty; /* for the next batch */
            lanes total = *(totals + row - depth - 1) + (~cell & (ABSENT | NO_COST));
            winner = if_below(total, best, cell, winner);
            runner_up = lanes_min(runner_up, lanes_max(best, total));
            best = lanes_min(best, total);
        }
        totals[row] = best;
        lanes certain_from = all_lanes((row + 1) + (row + 1) / 16 + 2);
        search->winners[row] =
            if_below(runner_up - best, certain_from, ~winner | CLOSE_CALL, ~winner);
    }
}

/* A loop unrolled for each quarter of the lengths: Chinese seldom needs more than the first. */
static inline void find_best_paths(lane_search *search) {
    if (search->deepest <= 4) fill_rows(search, 4);
    else if (search->deepest <= 8) fill_rows(search, 8);
    else if (search->deepest <= 12) fill_rows(search, 12);
    else fill_rows(search, MAX_DEPTH);
}

/* Follow the winners back from the end of each lane, and clear all others. */
static inline void keep_best_paths(lane_search *restrict search) {
    lanes rows_left = load_lanes(search->lane_lengths);
    for (ptrdiff_t row = search->rows - 1; row >= 0; row--) {
        lanes winner = search->winners[row], here = all_lanes(row);
        lanes length = (winner >> LENGTH_SHIFT & (MAX_DEPTH - 1)) + 1;
        search->winners[row] = if_below(here, rows_left, (winner & ~NO_COST) | 1, all_lanes(0));
        rows_left = if_below(here, rows_left, rows_left - length, rows_left);
    }
}
