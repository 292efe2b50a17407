/* pattern.h: split with a backtracking regular-expression engine, the C of Python's `regex`. */
#pragma once
#include "bpe/model.h"
#include "tokenizer/text/prepare.h"

typedef int split_scratch; /* the engine allocates its own */

static inline void release_split(split_scratch *scratch) { (void)scratch; }

static inline void split_words(const bpe_model *model, const symbol_tables *symbols,
                               split_scratch *scratch, const codes *text, u32_buffer *words) {
    (void)symbols, (void)scratch;
    if (model->find_by_pattern) find_spans(model->find_by_pattern, text, words);
    else find_words(&model->pipeline, text, words);
}
