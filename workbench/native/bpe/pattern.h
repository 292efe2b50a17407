/* pattern.h: gives what the two ways to split text into words share, and `split_by_regex`, which
 * uses a backtracking engine: the C of Python's `regex`. bitstream.c has the other way. */
#pragma once
#include "bpe/model.h"
#include "tokenizer/text/prepare.h"

/* The classes of characters. Letters have three, by their size in UTF-8, for `safe_cuts`. */
enum { OTHER_BLANK, PLAIN_SPACE, LINE_BREAK, DIGIT, SIGN, LETTER };

/* One bit for each of 64 characters. */
typedef struct {
    uint64_t starts, to_fix;
} split_bits;

typedef BUFFER(split_bits) split_buffer;

typedef struct {
    u32_buffer infos;
    split_buffer bits;
} split_scratch;

static inline void release_split(split_scratch *scratch) {
    release(&scratch->infos);
    release(&scratch->bits);
}

static inline void split_by_regex(const bpe_model *model, const symbol_tables *symbols UNUSED,
                                  split_scratch *scratch UNUSED, const code_buffer *text,
                                  u32_buffer *words) {
    if (model->find_by_pattern) find_matches(model->find_by_pattern, text, words);
    else find_words(&model->pipeline, text, words);
}
