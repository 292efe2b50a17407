/* offsets.h: gives `text_offsets`: where in the text each token came from. Needs fast.c. */
#pragma once
#include "tokenizer/symbols/library.h"

/* How many characters an id or a placeholder covers. The bytes of a character count as one. */
static inline size_t characters_in(const unigram_model *model, uint32_t id) {
    size_t byte = id - model->scores_size - FIRST_BYTE;
    return byte < 256 ? (byte & 0xC0) != 0x80 : model->lengths[id] & ~STARTS_WORD;
}

static void text_offsets(void *self, const code_buffer *marked) {
    offset_writer *writer = self;
    workspace *work = writer->work;
    size_t first = work->ids->count, position = 0;
    encode_marked(work, marked);
    set_aside(work, first);
    const uint32_t *ids = work->family.unresolved.items;
    for (size_t at = 0, end; at < work->family.unresolved.count; at = end) {
        end = token_end(work, ids, at, work->family.unresolved.count);
        size_t start = position, before = work->ids->count;
        for (size_t i = at; i < end; i++) position += characters_in(work->tables->model, ids[i]);
        append_token(work, ids + at, end - at);
        for (; before < work->ids->count; before++)
            add_offsets(writer, marked, start, position, 0, 0);
    }
}
