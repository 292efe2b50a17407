/* plain_stage.h: gives `encode_text`, a whole encoder: the plain preparation, then one search per
 * word, on its UTF-8. Needs `layout`, `build` and `search` before it; see layout.h. */
#pragma once
#include "tokenizer/text/prepare.h"

typedef struct {
    const unigram_model *model;
    layout trie;
    piece_trie pieces;
} tables;

/* What the caller owns and reuses from one encode to the next. */
typedef struct {
    const tables *tables;
    normalizer_scratch normalizer;
    search_scratch search;
    byte_buffer bytes;
    u32_buffer word_ends;
    u32_buffer *ids;
} workspace;

static void build_tables(tables *built, const unigram_model *model, const void *prebuilt UNUSED,
                         arena *memory) {
    built->model = model;
    built->pieces.model = model;
    sorted_keys keys = {{model->text, 0, 1}, model->starts, model->sorted};
    build_piece_trie(&built->pieces, keys, model->sorted_size);
    build(&built->trie, &built->pieces, memory);
    release(&built->pieces);
}

static void release_workspace(workspace *work) {
    release_normalizer(&work->normalizer);
    release(&work->search.best);
    release(&work->bytes);
    release(&work->word_ends);
}

static void encode_words(void *self, const code_buffer *marked) {
    workspace *work = self;
    const text_pipeline *pipeline = &work->tables->model->pipeline;
    uint8_t *bytes = reserve(&work->bytes, 4 * marked->count);
    uint32_t *ends = reserve(&work->word_ends, marked->count + 1);
    size_t size = 0, words = 0;
    for (size_t at = 0; at < marked->count; at++) {
        if (at && pipeline->splits && marked->items[at] == pipeline->mark) {
            ends[words] = size;
            words++;
        }
        size += write_utf8(bytes + size, marked->items[at]);
    }
    ends[words] = size;
    words++;
    for (size_t word = 0, start = 0; word < words; word++) {
        enter_phase(PHASE_SEARCH);
        search(&work->tables->trie, &work->search, bytes + start, ends[word] - start, work->ids);
        start = ends[word];
    }
    enter_phase(PHASE_PREPARE);
}

static void encode_added_token(void *self, uint32_t id, size_t start UNUSED, size_t end UNUSED) {
    push(((workspace *)self)->ids, id);
}

/* Append the ids of `text`, without special tokens. */
static void encode_text(const tables *built, workspace *work, text_view text, u32_buffer *ids) {
    work->tables = built;
    work->search.model = built->model;
    work->ids = ids;
    enter_phase(PHASE_PREPARE);
    prepare(&built->model->pipeline, &work->normalizer, text,
            (text_sink){encode_words, encode_added_token, work, false});
}
