/* scalar_search.h: search a batch one word at a time. */
#pragma once
#include "unigram/symbols/exact.h"

/* `text` is `length` symbols of whole words, then a CUT. */
static inline void search_batch(workspace *work, const symbol *text, size_t length, batch_result *found) {
    enter_phase(PHASE_SEARCH);
    found->segments = 0;
    for (size_t start = 0, end, count = 0; start < length; start = end) {
        for (end = start + 1; !(text[end] & CUT);) end++;
        count += search_exactly(work, text + start, end - start, 0, found->ids + count);
        found->bounds[++found->segments] = count;
    }
}
