/* family.h: gives the types that tokenizer/symbols/workspace.h needs of WordPiece. */
#pragma once
#include "memory/buffer.h"
#include "wordpiece/model.h"

#define IDS_PER_SYMBOL 1

/* Whitespace is dropped, and each ISOLATED character is a word: punctuation, or an ideograph. */
enum { BLANK_CLASS, ISOLATED_CLASS, LETTER_CLASS, SIGN_CLASS };

typedef wordpiece_model family_model;

typedef struct {
    u32_buffer ends; /* of the pieces of one word, for their offsets */
} family_scratch;

static inline void release_scratch(family_scratch *family) { release(&family->ends); }
