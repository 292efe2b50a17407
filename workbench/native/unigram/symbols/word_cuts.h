/* word_cuts.h: a segment is a word, as in the published stages. */
#pragma once
#include "unigram/symbols/family.h"

HOT lanes cuts_before(const text_pipeline *pipeline, lanes before, lanes entry) {
    (void)before;
    lanes at_mark = all_lanes(pipeline->splits ? CUT : 0);
    return if_below(entry & SYMBOL_MASK, all_lanes(MARK + 1), at_mark, all_lanes(0));
}

#include "unigram/symbols/cut.h"
