/* scalar_search.h: search a batch one word at a time. */
#pragma once
#include "unigram/symbols/exact.h"

HOT size_t search_segment(workspace *work, const symbol *word, size_t length, uint32_t *ids) {
    return search_exactly(work, word, length, 0, ids);
}

#include "tokenizer/symbols/one_by_one.h"
