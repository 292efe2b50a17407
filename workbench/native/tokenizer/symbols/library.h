/* library.h: what the library needs of a `fast` stage beyond a whole encode: the end of a text
 * alone, and where in the text each token came from. */
#pragma once
#include "tokenizer/symbols/stage.h"

static inline bool is_simple(uint32_t entry) { return entry & SYMBOL_MASK && !(entry & EXPANDS); }

/* Whether neither the normalizer nor the model looks across `at`. */
static inline bool is_restart(const tables *built, text_view text, size_t at) {
    const symbol_tables *symbols = &built->symbols;
    uint32_t before = entry_at(symbols, text, at - 1), entry = entry_at(symbols, text, at);
    size_t margin = symbols->margin, end = MIN(at + 4 * margin + 2, text.length);
    return is_simple(before) && is_simple(entry) && starts_afresh(built, before, entry) &&
           at > margin && next_calm(symbols, text, at - margin - 1, end) == at;
}

/* A restart from `at` on that is surely inside a gap, or 0. */
static inline size_t resume_place(const tables *built, text_view text, size_t at) {
    const added_tokens *tokens = &built->model->pipeline.raw_tokens;
    if (!built->symbols.map_size) return 0;
    while (at < text.length &&
           (is_whitespace(char_at(text, at - 1)) || !is_restart(built, text, at)))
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
    u32_buffer *spans;
    size_t first; /* where this text's spans start */
} tracer;

/* Some post-processors leave the spaces at a token's ends out of its span. */
static inline void push_span(tracer *t, size_t start, size_t end, size_t leading, size_t trailing) {
    const text_pipeline *pipeline = &t->work->tables->model->pipeline;
    if (pipeline->trim_offsets) {
        bool is_first = start == 0 || t->spans->count == t->first;
        if (!(is_first && pipeline->keeps_first_space && leading == 1))
            start = MIN(start + leading, end);
        if (end >= trailing) end = MAX(end - trailing, start);
    }
    push(t->spans, start), push(t->spans, end);
}

/* The span of a token that came of marked[start..end]. */
static inline void trace_token(tracer *t, const codes *marked, size_t start, size_t end,
                               size_t leading, size_t trailing) {
    const uint32_t *origins = marked->origins.items;
    push_span(t, origin_start(origins[start]), origin_end(origins[end - 1]), leading, trailing);
}

static void trace_added_token(void *self, uint32_t id, size_t start, size_t end) {
    tracer *t = self;
    size_t first = start, last = end;
    while (first < end && is_whitespace(char_at(t->text, first))) first++;
    while (last > start && is_whitespace(char_at(t->text, last - 1))) last--;
    push(t->work->ids, id);
    push_span(t, start, end, first - start, end - last);
}

/* The family's: append the ids of prepared text, and call `trace_token` for each. */
static void trace_marked(void *self, const codes *marked);

/* Append the ids of `text`, and to `spans` the start and end of each. */
static void encode_traced(const tables *built, workspace *work, text_view text, u32_buffer *ids,
                          u32_buffer *spans) {
    work->tables = built, work->ids = ids;
    tracer t = {work, text, spans, spans->count};
    prepare(&built->model->pipeline, &work->normalizer, text,
            (receiver){trace_marked, trace_added_token, &t, true});
}
