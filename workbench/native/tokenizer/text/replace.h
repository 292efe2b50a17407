/* replace.h: gives the Replace step for a literal, a run of characters or a pattern; `surround`. */
#pragma once
#include "tokenizer/text/text.h"

static inline void put_content(const normalizer_step *step, const code_buffer *in, size_t at,
                               code_buffer *out) {
    for (size_t i = 0; i < step->content_size; i++) put_code(out, step->content[i], in, at);
}

/* Copy the text from `*copied` up to a match, then the content in the match's place. */
static inline void replace_match(const normalizer_step *step, const code_buffer *in, size_t start,
                                 size_t end, size_t *copied, code_buffer *out) {
    copy_range(out, in, *copied, start);
    size_t first = out->origins.count;
    put_content(step, in, MAX(end, 1) - 1, out);
    for (; end == 0 && first < out->origins.count; first++)
        out->origins.items[first] = in->start | EMPTY_ORIGIN;
    *copied = end;
}

static inline void replace_literal(const normalizer_step *step, const code_buffer *in,
                                   code_buffer *out) {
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

static inline void replace_runs(const normalizer_step *step, const code_buffer *in,
                                code_buffer *out) {
    size_t copied = 0;
    for (size_t start = 0, end; start < in->count; start = end + 1) {
        for (end = start; end < in->count && in_set(step, in->items[end]);) end++;
        if (end - start >= step->shortest) replace_match(step, in, start, end, &copied, out);
    }
    copy_range(out, in, copied, in->count);
}

static inline void find_matches(match_finder find, const code_buffer *in, u32_buffer *matches) {
    matches->count = 0;
    int64_t count = find(in->items, in->count, reserve(matches, 2 * (in->count + 1)));
    if (count < 0) fail(PATTERN_FAILED);
    matches->count = 2 * count;
}

static inline void replace_pattern(const normalizer_step *step, const code_buffer *in,
                                   code_buffer *out, u32_buffer *matches) {
    if (!in->count) return;
    find_matches(step->find, in, matches);
    size_t copied = 0;
    for (size_t i = 0; i < matches->count; i += 2)
        replace_match(step, in, matches->items[i], matches->items[i + 1], &copied, out);
    copy_range(out, in, copied, in->count);
}

static inline void surround(const normalizer_step *step, const code_buffer *in, code_buffer *out) {
    for (size_t at = 0; at < in->count; at++) {
        bool spaced = look_up(step->table, in->items[at]);
        if (spaced) put_code(out, ' ', in, at);
        put_code(out, in->items[at], in, at);
        if (spaced) put_code(out, ' ', in, at);
    }
}
