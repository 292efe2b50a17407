/* pattern.h: gives what the ways to split text into words share, and `split_by_regex`, which uses
 * a backtracking engine (tokenizer/text/backtrack.h). bitstream.c has the others. */
#pragma once
#include "bpe/model.h"
#include "tokenizer/text/prepare.h"

/* The classes of characters. Letters have three, by their size in UTF-8, for `safe_cuts`. */
enum { OTHER_BLANK, PLAIN_SPACE, LINE_BREAK, DIGIT, SIGN, LETTER };

/* CLIP's last byte of a word is another token than the same byte within one. Here a byte that no
 * UTF-8 holds follows the word, and merges with its last before anything else does. */
#define END_OF_WORD 0xFF

/* One bit for each of 64 characters. */
typedef struct {
    uint64_t starts, to_fix;
} split_bits;

typedef BUFFER(split_bits) split_buffer;

typedef struct {
    u32_buffer infos;
    split_buffer bits;
    pattern_scratch patterns;
} split_scratch;

static inline void release_split(split_scratch *scratch) {
    release(&scratch->infos);
    release(&scratch->bits);
    release_patterns(&scratch->patterns);
}

static inline void split_by_regex(const bpe_model *model, const symbol_tables *symbols UNUSED,
                                  split_scratch *scratch, const code_buffer *text,
                                  u32_buffer *words) {
    splitter engine = model->pattern;
    engine.steps_in_automata = 0;
    find_words(&engine, &scratch->patterns, text, words);
}
