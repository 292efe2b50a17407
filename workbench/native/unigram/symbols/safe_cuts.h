/* safe_cuts.h: cut between two symbols wherever no piece holds the first followed by any symbol
 * of the second's class. No piece can span such a place, so every path goes through it, and the
 * best path is the best one before it, then the best one after. Word marks are a special case. */
#pragma once
#include "unigram/symbols/workspace.h"

HOT lanes cuts_before(const text_pipeline *pipeline, lanes before, lanes entry) {
    (void)pipeline;
    lanes class = entry >> CLASS_SHIFT & CLASS_MASK;
    return ~(before >> class) >> (FOLLOWS_SHIFT - 15) & CUT;
}
