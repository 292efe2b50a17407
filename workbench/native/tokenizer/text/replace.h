/* replace.h: the Replace step, for a literal, a run of characters, or any other pattern. */
#pragma once
#include "tokenizer/text/text.h"

static inline void put_content(const normalizer_step *step, const codes *in, size_t at,
                               codes *out) {
    for (size_t i = 0; i < step->content_size; i++) put(out, step->content[i], in, at);
}

/* Copy the text from `*copied` up to a match, then the content in the match's place. */
static inline void replace_match(const normalizer_step *step, const codes *in, size_t start,
                                 size_t end, size_t *copied, codes *out) {
    copy_range(out, in, *copied, start);
    size_t first = out->origins.count;
    put_content(step, in, MAX(end, 1) - 1, out);
    for (; end == 0 && first < out->origins.count; first++)
        out->origins.items[first] = in->start | EMPTY_ORIGIN;
    *copied = end;
}

static inline void replace_literal(const normalizer_step *step, const codes *in, codes *out) {
    size_t copied = 0, size = step->data_size;
    for (size_t at = 0; at + size <= in->count; at = MAX(at + 1, copied))
        if (in->items[at] == step->data[0] && !memcmp(in->items + at, step->data, 4 * size))
            replace_match(step, in, at, at + size, &copied, out);
    copy_range(out, in, copied, in->count);
}

static inline bool in_set(const normalizer_step *step, uint32_t code) {
    bool found = false;
    for (size_t i = 0; i < step->data_size; i++) found |= step->data[i] == code;
    return found;
}

static inline void replace_runs(const normalizer_step *step, const codes *in, codes *out) {
    size_t copied = 0;
    for (size_t start = 0, end; start < in->count; start = end + 1) {
        for (end = start; end < in->count && in_set(step, in->items[end]);) end++;
        if (end - start >= step->shortest) replace_match(step, in, start, end, &copied, out);
    }
    copy_range(out, in, copied, in->count);
}

static inline void find_spans(match_finder find, const codes *in, u32_buffer *spans) {
    spans->count = 0;
    int64_t matches = find(in->items, in->count, reserve(spans, 2 * (in->count + 1)));
    if (matches < 0) fail(PATTERN_FAILED);
    spans->count = 2 * matches;
}

static inline void replace_pattern(const normalizer_step *step, const codes *in, codes *out,
                                   u32_buffer *spans) {
    if (!in->count) return;
    find_spans(step->find, in, spans);
    size_t copied = 0;
    for (size_t i = 0; i < spans->count; i += 2)
        replace_match(step, in, spans->items[i], spans->items[i + 1], &copied, out);
    copy_range(out, in, copied, in->count);
}

static inline void surround(const normalizer_step *step, const codes *in, codes *out) {
    for (size_t at = 0; at < in->count; at++) {
        bool spaced = look_up(step->table, in->items[at]);
        if (spaced) put(out, ' ', in, at);
        put(out, in->items[at], in, at);
        if (spaced) put(out, ' ', in, at);
    }
}
