/* plain_stage.h: gives `encode_text`, a whole encoder: the plain preparation, then the words, as
 * UTF-8. Needs `merge_scratch` and `encode_word` before it.
 * A stage may replace `split_words` and `encode_words`. */
#pragma once
#include "bpe/pattern.h"
#include "memory/pages.h"
#include "tokenizer/phases.h"

#ifndef split_words
#define split_words split_by_regex
#endif
#ifndef encode_words
#define encode_words encode_each_word
#endif

/* Write the start and end of each word of prepared text. */
static inline void split_words(const bpe_model *model, const symbol_tables *symbols,
                               split_scratch *scratch, const code_buffer *text, u32_buffer *words);

/* Word i is bytes[words[2 * i]..words[2 * i + 1]]. */
static inline void encode_words(const bpe_model *model, merge_scratch *scratch, arena *memory,
                                const uint8_t *bytes, const u32_buffer *words, u32_buffer *ids);

static inline void encode_each_word(const bpe_model *model, merge_scratch *scratch,
                                    arena *memory UNUSED, const uint8_t *bytes,
                                    const u32_buffer *words, u32_buffer *ids) {
    for (const uint32_t *word = words->items; word < words->items + words->count; word += 2)
        encode_word(model, scratch, bytes + word[0], word[1] - word[0], ids);
}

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
                         arena *memory UNUSED) {
    *built = (tables){model, prebuilt};
}

static void release_workspace(workspace *work) {
    release_normalizer(&work->normalizer);
    release_split(&work->split);
    release_merge(&work->merge);
    release(&work->words);
    release(&work->bytes);
    release_arena(&work->memory);
}

static void encode_marked(void *self, const code_buffer *marked) {
    workspace *work = self;
    const bpe_model *model = work->tables->model;
    split_words(model, work->tables->symbols, &work->split, marked, &work->words);
    uint8_t *bytes = reserve(&work->bytes, 5 * marked->count);
    uint32_t *words = work->words.items, size = 0;
    for (size_t i = 0; i < work->words.count; i += 2) { /* from characters to bytes */
        size_t at = words[i], end = words[i + 1];
        words[i] = size;
        for (; at < end; at++) size += write_utf8(bytes + size, marked->items[at]);
        bytes[size] = END_OF_WORD;
        size += model->rules.has_suffix;
        words[i + 1] = size;
    }
    enter_phase(PHASE_SEARCH);
    encode_words(model, &work->merge, &work->memory, bytes, &work->words, work->ids);
    enter_phase(PHASE_PREPARE);
}

static void encode_added_token(void *self, uint32_t id, size_t start UNUSED, size_t end UNUSED) {
    push(((workspace *)self)->ids, id);
}

/* Append the ids of `text`, without special tokens. */
static void encode_text(const tables *built, workspace *work, text_view text, u32_buffer *ids) {
    work->tables = built;
    work->ids = ids;
    enter_phase(PHASE_PREPARE);
    prepare(&built->model->pipeline, &work->normalizer, text,
            (text_sink){encode_marked, encode_added_token, work, false});
}
