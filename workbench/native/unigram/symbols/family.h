/* family.h: what the passes of native/symbols/ need to know of Unigram. */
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

static inline void release_scratch(family_scratch *own) {
    release(&own->exact.best), release(&own->unresolved), release(&own->unknown_run);
}

#include "tokenizer/symbols/workspace.h"

static inline void start_gap(workspace *work) {
    work->own.summed_ids = work->ids->count, work->own.word_score = 0;
    if (unlikely(!work->own.unresolved.items)) { /* seldom needed, and then not to be allocated */
        (void)reserve(&work->own.unresolved, 4 * BATCH),
            (void)reserve(&work->own.unknown_run, BATCH);
        (void)reserve(&work->own.exact.best, BATCH / 4);
        (void)reserve(&work->normalizer.text, BATCH), (void)reserve(&work->normalizer.spare, BATCH);
    }
}

static inline bool starts_afresh(const tables *built, uint32_t before, uint32_t entry) {
    (void)before;
    return built->model->pipeline.splits && (entry & SYMBOL_MASK) <= MARK;
}
