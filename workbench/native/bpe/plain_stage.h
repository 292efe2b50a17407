/* plain_stage.h: a whole encoder for the published stages: the plain preparation, the stage's
 * `split_words`, and its `encode_words` on their UTF-8. */
#pragma once
#include "memory/pages.h"
#include "probes/phases.h"
#include "tokenizer/text/prepare.h"

typedef struct {
    const bpe_model *model;
    const symbol_tables *symbols;
} tables;

/* What the caller owns and reuses from one encode to the next. */
typedef struct {
    const tables *tables;
    normalizer_scratch normalizer;
    split_scratch split;
    u32_buffer words;
    byte_buffer bytes;
    merge_scratch merge;
    arena memory; /* for a word cache */
    u32_buffer *ids;
} workspace;

static void build_tables(tables *built, const bpe_model *model, const void *prebuilt,
                         arena *memory) {
    (void)memory;
    *built = (tables){model, prebuilt};
}

static void release_workspace(workspace *work) {
    release_normalizer(&work->normalizer), release_split(&work->split), release_merge(&work->merge);
    release(&work->words), release(&work->bytes), release_arena(&work->memory);
}

static void encode_marked(void *self, const codes *marked) {
    workspace *work = self;
    const bpe_model *model = work->tables->model;
    split_words(model, work->tables->symbols, &work->split, marked, &work->words);
    uint8_t *bytes = reserve(&work->bytes, 4 * marked->count);
    uint32_t *words = work->words.items, size = 0;
    for (size_t i = 0; i < work->words.count; i += 2) { /* from characters to bytes */
        size_t at = words[i], end = words[i + 1];
        for (words[i] = size; at < end; at++) size += write_utf8(bytes + size, marked->items[at]);
        words[i + 1] = size;
    }
    enter_phase(PHASE_SEARCH);
    encode_words(model, &work->merge, &work->memory, bytes, &work->words, work->ids);
    enter_phase(PHASE_PREPARE);
}

static void encode_added_token(void *self, uint32_t id, size_t start, size_t end) {
    (void)start, (void)end;
    push(((workspace *)self)->ids, id);
}

/* Append the ids of `text`, without special tokens. */
static void encode_text(const tables *built, workspace *work, text_view text, u32_buffer *ids) {
    work->tables = built, work->ids = ids;
    enter_phase(PHASE_PREPARE);
    prepare(&built->model->pipeline, &work->normalizer, text,
            (receiver){encode_marked, encode_added_token, work, false});
}
