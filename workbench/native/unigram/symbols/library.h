/* library.h: what the library needs of the `fast` stage beyond a whole encode: the end of a text
 * alone, and where in the text each token came from. */
#pragma once
#include "unigram/symbols/stage.h"

/* A calm place soon after `at` that is surely inside a gap, or 0. */
static inline size_t resume_place(const tables *built, text_view text, size_t at) {
    const added_tokens *tokens = &built->model->pipeline.raw_tokens;
    if (!built->symbols.map_size) return 0;
    while (at < text.length && is_whitespace(char_at(text, at))) at++;
    size_t calm = at < text.length ? next_calm(&built->symbols, text, at, text.length) : at;
    if (calm == text.length) return 0;
    /* A token could reach this far, or swallow whitespace back to here. */
    size_t end = calm;
    while (end < text.length && is_whitespace(char_at(text, end))) end++;
    for (at -= MIN(at, tokens->longest); at <= end; at++)
        if (longest_token(tokens, text, at) != NO_TOKEN) return 0;
    return calm;
}

/* Append the last ids of `text`, more than `wanted` if it has them. Returns where they start. */
static size_t encode_tail(const tables *built, workspace *work, text_view text, u32_buffer *ids,
                          size_t wanted) {
    size_t first = ids->count;
    for (size_t size = 4 * wanted + 64; size < text.length / 2; size *= 2) {
        size_t from = resume_place(built, text, text.length - size), right = first;
        if (!from) continue;
        encode_part(built, work, text, from, ids, SIZE_MAX);
        /* The first word has lost its beginning. */
        while (right < ids->count && (ids->items[right] >= built->model->scores_size ||
                                      !(built->symbols.shapes[ids->items[right]] & STARTS_WORD)))
            right++;
        if (ids->count - right > wanted) return right;
        ids->count = first;
    }
    encode_text(built, work, text, ids);
    return first;
}

typedef struct {
    workspace *work;
    u32_buffer *spans;
} tracer;

static void trace_added_token(void *self, uint32_t id, size_t start, size_t end) {
    tracer *t = self;
    push(t->work->ids, id), push(t->spans, start), push(t->spans, end);
}

/* How many characters an id or a stand-in covers. The bytes of a character count as one. */
static inline size_t characters_in(const workspace *work, uint32_t id) {
    size_t byte = id - work->tables->model->scores_size - FIRST_BYTE;
    return byte < 256 ? (byte & 0xC0) != 0x80 : work->tables->symbols.shapes[id] & ~STARTS_WORD;
}

static void trace_marked(void *self, const codes *marked) {
    tracer *t = self;
    workspace *work = t->work;
    size_t first = work->ids->count, position = 0;
    encode_marked(work, marked);
    set_aside(work, first);
    const uint32_t *ids = work->unresolved.items, *origins = marked->origins.items;
    for (size_t at = 0, end; at < work->unresolved.count; at = end) {
        end = token_end(work, ids, at, work->unresolved.count);
        size_t start = position, before = work->ids->count;
        for (size_t i = at; i < end; i++) position += characters_in(work, ids[i]);
        append_token(work, ids + at, end - at);
        for (; before < work->ids->count; before++)
            push(t->spans, origin_start(origins[start])), push(t->spans, origin_end(origins[position - 1]));
    }
}

/* Append the ids of `text`, and to `spans` the start and end of each. */
static void encode_traced(const tables *built, workspace *work, text_view text, u32_buffer *ids,
                          u32_buffer *spans) {
    work->tables = built, work->ids = ids;
    prepare(&built->model->pipeline, &work->normalizer, text,
            (receiver){trace_marked, trace_added_token, &(tracer){work, spans}, true});
}
