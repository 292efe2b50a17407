/* model.h: gives `unigram_model`, as Python fills it.
 * cffi parses this file, so it holds declarations only. */
#pragma once
#include "tokenizer/text/post_processor.h"
#include "tokenizer/text/pipeline.h"

typedef struct {
    text_pipeline pipeline;
    special_template single, pair;

    const uint8_t *text;    /* piece i is the UTF-8 in text[starts[i]..starts[i + 1]] */
    const uint32_t *starts;
    const double *scores;
    size_t scores_size;     /* the number of pieces */
    const uint32_t *sorted; /* the ids that can match, by their text; of duplicates, the last */
    size_t sorted_size;

    uint32_t unknown_id;    /* or UINT32_MAX */
    double unknown_score;
    const uint32_t *byte_ids; /* with byte fallback: the id of each <0xNN>, or UINT32_MAX */
    size_t byte_ids_size;

    /* For the stages on symbols. Ids from the vocabulary's size on are placeholders
     * (symbols/unknowns.h), and the first two arrays cover them too. */
    const double *all_scores;
    const uint16_t *lengths;    /* in symbols, and STARTS_WORD */
    const uint32_t *characters; /* of each symbol */
} unigram_model;
