/* library.h: gives the library `encode_tail`, for the end of a text alone, and
 * `encode_with_offsets`. Needs a `fast` stage before it, and the family's offsets.h after. */
#pragma once
#include "tokenizer/symbols/by_table.h"

static inline bool is_one_symbol(char_info info) { return info & SYMBOL_MASK && !(info & EXPANDS); }

/* Whether neither the normalizer nor the model looks across `at`. */
static inline bool can_restart_at(const tables *built, text_view text, size_t at) {
    const symbol_tables *symbols = &built->symbols;
    char_info before = info_at(symbols, text, at - 1), info = info_at(symbols, text, at);
    size_t margin = symbols->margin, end = MIN(at + 4 * margin + 2, text.length);
    return is_one_symbol(before) && is_one_symbol(info) && is_restart_point(built, before, info) &&
           at > margin && next_safe_split(symbols, text, at - margin - 1, end) == at;
}

/* A place to restart, from `at` on, that is surely inside a span, or 0. */
static inline size_t resume_place(const tables *built, text_view text, size_t at) {
    const added_tokens *tokens = &built->model->pipeline.raw_tokens;
    if (!built->symbols.map_size) return 0;
    while (at < text.length &&
           (is_whitespace(char_at(text, at - 1)) || !can_restart_at(built, text, at)))
        at++;
    if (at == text.length) return 0;
    /* A token could reach this far, or swallow whitespace back to here. */
    size_t end = at;
    while (end < text.length && is_whitespace(char_at(text, end))) end++;
    for (size_t from = at - MIN(at, tokens->longest); from <= end; from++)
        if (longest_token(tokens, text, from) != NO_TOKEN) return 0;
    return at;
}

/* Append the last ids of `text`, more than `wanted` if it has them. */
static void encode_tail(const tables *built, workspace *work, text_view text, u32_buffer *ids,
                        size_t wanted) {
    size_t first = ids->count;
    for (size_t size = 4 * wanted + 64; size < text.length / 2; size *= 2) {
        size_t from = resume_place(built, text, text.length - size);
        if (!from) continue;
        encode_part(built, work, text, from, ids, SIZE_MAX);
        if (ids->count - first > wanted) return;
        ids->count = first;
    }
    encode_text(built, work, text, ids);
}

typedef struct {
    workspace *work;
    text_view text;
    u32_buffer *offsets;
    size_t first; /* where this text's offsets start */
} offset_writer;

/* Some post-processors leave the spaces at a token's ends out of its offsets. */
static inline void push_offsets(offset_writer *writer, size_t start, size_t end, size_t leading,
                                size_t trailing) {
    const text_pipeline *pipeline = &writer->work->tables->model->pipeline;
    if (pipeline->trim_offsets) {
        bool is_first = start == 0 || writer->offsets->count == writer->first;
        if (!(is_first && pipeline->keeps_first_space && leading == 1))
            start = MIN(start + leading, end);
        if (end >= trailing) end = MAX(end - trailing, start);
    }
    push(writer->offsets, start);
    push(writer->offsets, end);
}

/* The offsets of a token that came of marked[start..end]. */
static inline void add_offsets(offset_writer *writer, const code_buffer *marked, size_t start,
                               size_t end, size_t leading, size_t trailing) {
    const uint32_t *origins = marked->origins.items;
    push_offsets(writer, origin_start(origins[start]), origin_end(origins[end - 1]), leading,
                 trailing);
}

static void added_token_offsets(void *self, uint32_t id, size_t start, size_t end) {
    offset_writer *writer = self;
    size_t first = start, last = end;
    while (first < end && is_whitespace(char_at(writer->text, first))) first++;
    while (last > start && is_whitespace(char_at(writer->text, last - 1))) last--;
    push(writer->work->ids, id);
    push_offsets(writer, start, end, first - start, end - last);
}

/* The family's: append the ids of prepared text, and call `add_offsets` for each. */
static void text_offsets(void *self, const code_buffer *marked);

/* Append the ids of `text`, and to `offsets` the start and end of each. */
static void encode_with_offsets(const tables *built, workspace *work, text_view text,
                                u32_buffer *ids, u32_buffer *offsets) {
    work->tables = built;
    work->ids = ids;
    offset_writer writer = {work, text, offsets, offsets->count};
    prepare(&built->model->pipeline, &work->normalizer, text,
            (text_sink){text_offsets, added_token_offsets, &writer, true});
}
