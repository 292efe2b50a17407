/* one_by_one.h: search a batch one segment at a time. Needs a `search_segment`, which writes the
 * ids of one and returns how many. */
#pragma once
#include "tokenizer/symbols/uncached.h"

static inline void search_batch(workspace *work, const symbol *text, size_t length,
                                batch_result *found) {
    enter_phase(PHASE_SEARCH);
    found->segments = 0;
    for (size_t start = 0, end, count = 0; start < length; start = end) {
        end = segment_end(text, start);
        count += search_segment(work, text + start, end - start, found->ids + count);
        found->bounds[++found->segments] = count;
    }
}
