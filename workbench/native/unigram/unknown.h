/* unknown.h: gives `append_unknown`: what a run of unknown characters becomes. */
#pragma once
#include "tokenizer/text/added_tokens.h"
#include "unigram/model.h"

static inline size_t piece_size(const unigram_model *model, uint32_t id) {
    return model->starts[id + 1] - model->starts[id];
}

/* Append one unknown token for the whole run or, with byte fallback, one token per byte. */
static inline void append_unknown(const unigram_model *model, const uint8_t *run, size_t size,
                                  u32_buffer *ids) {
    uint32_t unknown = model->unknown_id;
    if (unknown == NO_TOKEN) fail(NO_UNKNOWN_TOKEN);
    bool as_bytes =
        model->byte_ids_size && (size != piece_size(model, unknown) ||
                                 memcmp(run, model->text + model->starts[unknown], size));
    for (size_t i = 0; as_bytes && i < size; i++) as_bytes = model->byte_ids[run[i]] != NO_TOKEN;
    if (!as_bytes) push(ids, unknown);
    for (size_t i = 0; as_bytes && i < size; i++) push(ids, model->byte_ids[run[i]]);
}
