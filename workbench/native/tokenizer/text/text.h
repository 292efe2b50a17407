/* text.h: gives the two forms of text. A `text_view` reads a Python string where it lies; a
 * `code_buffer` holds code points that the pipeline has made. */
#pragma once
#include "memory/buffer.h"
#include "tokenizer/text/pipeline.h"

typedef struct {
    const void *data;
    size_t length; /* in characters */
    int width;     /* bytes per character: 1, 2 or 4 */
} text_view;

static inline uint32_t char_at(text_view text, size_t at) {
    if (text.width == 1) return ((const uint8_t *)text.data)[at];
    if (text.width == 2) return ((const uint16_t *)text.data)[at];
    return ((const uint32_t *)text.data)[at];
}

static inline text_view slice(text_view text, size_t start, size_t end) {
    return (text_view){(const char *)text.data + start * text.width, end - start, text.width};
}

/* While `has_origins`, origins.items[i] is the position in the input that code i came from. */
typedef struct {
    uint32_t *items;
    size_t count, capacity;
    bool has_origins;
    u32_buffer origins;
    uint32_t start; /* in the input, of the text that this was made from */
} code_buffer;

/* On the origin of a code that was inserted before that position, and covers no character. */
#define EMPTY_ORIGIN (1u << 31)
static inline uint32_t origin_start(uint32_t origin) { return origin & ~EMPTY_ORIGIN; }
static inline uint32_t origin_end(uint32_t origin) {
    return origin_start(origin) + !(origin & EMPTY_ORIGIN);
}

static inline void clear_codes(code_buffer *text, bool has_origins) {
    text->count = 0;
    text->origins.count = 0;
    text->has_origins = has_origins;
    (void)reserve(text, 0);
}

static inline void release_codes(code_buffer *text) {
    release(text);
    release(&text->origins);
}

static inline text_view view_of(const code_buffer *text) {
    return (text_view){text->items, text->count, 4};
}

/* Append `code`, as something that came of `source`'s character `at`. */
static inline void put_code(code_buffer *out, uint32_t code, const code_buffer *source, size_t at) {
    push(out, code);
    if (out->has_origins) push(&out->origins, source->origins.items[MIN(at, source->count - 1)]);
}

/* Some steps find origins as the oracle does: each code of `out` has, in `origins`, a count of the
 * input characters that it uses up. One that uses none shares the origin of the one before. */
static inline void put_counted(code_buffer *out, uint32_t code, uint32_t used) {
    push(out, code);
    if (out->has_origins) push(&out->origins, used);
}

static inline void origins_from_counts(code_buffer *out, const code_buffer *in) {
    for (size_t i = 0, next = 0; i < out->origins.count; i++) {
        uint32_t used = out->origins.items[i];
        out->origins.items[i] =
            in->origins.items[MIN(used ? next : MAX(next, 1) - 1, in->count - 1)];
        next += used;
    }
}

static inline void copy_range(code_buffer *out, const code_buffer *source, size_t start,
                              size_t end) {
    append(out, source->items + start, end - start);
    if (out->has_origins) append(&out->origins, source->origins.items + start, end - start);
}

/* Copy text[start..end] into `out`. A Python string can hold surrogates; Unicode text cannot. */
static inline void read_codes(code_buffer *out, text_view text, size_t start, size_t end,
                              bool has_origins) {
    clear_codes(out, has_origins);
    uint32_t *items = reserve(out, end - start), surrogates = 0;
    for (size_t i = 0; i < end - start; i++) {
        items[i] = char_at(text, start + i);
        surrogates |= items[i] >> 11 == 0xD800 >> 11;
    }
    if (surrogates) fail(LONE_SURROGATE);
    out->count = end - start;
    out->start = start;
    if (has_origins)
        for (size_t at = start; at < end; at++) push(&out->origins, at);
}

static inline uint32_t look_up(char_table table, uint32_t code) {
    return table.values[table.pages[code / 128] * 128 + code % 128];
}

/* Unicode's White_Space property. */
static inline bool is_whitespace(uint32_t code) {
    if (code < 0x80) return code == ' ' || code - 0x09 <= 0x0D - 0x09;
    return code == 0x85 || code == 0xA0 || code == 0x1680 || code - 0x2000 <= 0x0A ||
           code == 0x2028 || code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
}
