/* safe_cuts.h: cut between two symbols wherever no piece holds the first followed by any symbol
 * of the second's class. No piece can span such a place, so every path goes through it, and the
 * best path is the best one before it, then the best one after. Word marks are a special case. */
#pragma once
#include "unigram/symbols/family.h"

HOT lanes cuts_before(const text_pipeline *pipeline, lanes before, lanes entry) {
    (void)pipeline;
    return unspanned(before, entry);
}

#include "unigram/symbols/cut.h"
