/* replace.h: gives the Replace step for a literal or a pattern, and `surround`. */
#pragma once
#include "tokenizer/text/split.h"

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

/* The step's splitter starts a word at each match, even an empty one, and drops what it matches. */
static inline void replace_pattern(const normalizer_step *step, const code_buffer *in,
                                   code_buffer *out, pattern_scratch *scratch, int edges) {
    if (!in->count) return;
    const uint8_t *flags = flag_characters(&step->finder, scratch, in, edges);
    size_t copied = 0;
    for (size_t start = 0; start <= in->count; start++) {
        if (!(flags[start] & OPENS_WORD)) continue;
        size_t end = start;
        if (flags[start] & DROPPED)
            for (end++; end < in->count && flags[end] % 4 == DROPPED;) end++;
        replace_match(step, in, start, end, &copied, out);
    }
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
