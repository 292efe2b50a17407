/* family.h: gives the types that tokenizer/symbols/workspace.h needs of Unigram. */
#pragma once
#include "unigram/lattice.h"

#define IDS_PER_SYMBOL 1
#define STARTS_WORD 0x8000 /* in `lengths` */
#define SPACELESS_CLASS 1  /* scripts that put no spaces between words */

typedef unigram_model family_model;

typedef struct {
    search_scratch exact;
    size_t summed_ids; /* `word_score` is the score of the current word up to this id */
    double word_score;
    u32_buffer unresolved;
    byte_buffer unknown_run;
    struct lane_search *lanes;
} family_scratch;

static inline void release_scratch(family_scratch *family) {
    release(&family->exact.best);
    release(&family->unresolved);
    release(&family->unknown_run);
}
