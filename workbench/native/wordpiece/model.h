/* model.h: gives `wordpiece_model`, as Python fills it.
 * cffi parses this file, so it holds declarations only. */
#pragma once
#include "tokenizer/text/post_processor.h"
#include "tokenizer/text/pipeline.h"

typedef struct {
    text_pipeline pipeline;
    special_template single, pair;

    uint32_t continuation; /* the trie's node for "##", where every piece but the first starts */
    uint32_t unknown_id;   /* or UINT32_MAX */
    size_t longest_word;   /* in characters; a longer one is unknown */

    /* For offsets: each piece's characters, and those of "##". Absent if the unknown token can be
     * part of a word, and so need not stand for all of it. */
    const uint16_t *lengths;
    uint32_t prefix_length;
} wordpiece_model;
