/* added_tokens.h: find added tokens, leftmost and then longest. Gives `text_span`, the ordinary
 * text between two of them, and `extend_span`, which scans only as far as its caller asks: so
 * truncation never reads a whole document. */
#pragma once
#include "tokenizer/text/text.h"
#include "vector/lanes.h"

#define NO_TOKEN UINT32_MAX

typedef struct {
    size_t start, end; /* text[start..end] is in the span; more may be, until it is `closed` */
    bool closed;
    uint32_t token;    /* the id of the token that closed it, or NO_TOKEN at the end of the text */
    size_t next;       /* where that token ends */
} text_span;

static inline text_span span_from(size_t start) {
    return (text_span){start, start, false, NO_TOKEN, start};
}

typedef uint8_t byte_lanes __attribute__((vector_size(sizeof(lanes))));
typedef uint16_t short_lanes __attribute__((vector_size(sizeof(lanes))));

/* The lanes that hold one of two characters. A lane has one, two or four, as `width` says. */
HOT lane_bits lanes_holding(lanes chars, int width, uint32_t one, uint32_t other) {
    byte_lanes bytes = (byte_lanes)chars;
    short_lanes shorts = (short_lanes)chars;
    lanes found = width == 1   ? (lanes)((bytes == (uint8_t)one) | (bytes == (uint8_t)other))
                  : width == 2 ? (lanes)((shorts == (uint16_t)one) | (shorts == (uint16_t)other))
                               : (lanes)((chars == one) | (chars == other));
    return lanes_sharing(found, found);
}

HOT size_t skip_vectors(text_view text, int width, size_t at, size_t end, uint32_t one,
                        uint32_t other) {
    size_t step = sizeof(lanes) / width;
    for (; at < end && at + step <= text.length; at += step) {
        lanes chars = load_lanes((const char *)text.data + at * width);
        lane_bits found = lanes_holding(chars, width, one, other);
        if (found) return at + __builtin_ctz(found) * (4 / width);
    }
    return at;
}

/* The low bytes of the last few characters roll through one word, whose hash is looked up. */
HOT size_t skip_by_prefix(const added_tokens *set, text_view text, int width, size_t at,
                          size_t end) {
    const uint8_t *prefixes = set->prefixes;
    size_t ahead = set->prefix_length - 1;
    if (at + ahead >= text.length) return end;
    uint32_t recent = 0, multiplier = 0x9E3779B1u << (24 - 8 * ahead); /* older bytes fall out */
    text.width = width;
    for (size_t i = 0; i < ahead; i++) recent = recent << 8 | (uint8_t)char_at(text, at + i);
    _Pragma("GCC unroll 4") for (size_t last = MIN(end, text.length - ahead); at < last; at++) {
        recent = recent << 8 | (uint8_t)char_at(text, at + ahead);
        if (prefixes[recent * multiplier >> 18]) return at;
    }
    return end;
}

/* Skip what no token can start with. Most models have one or two first characters. */
static inline size_t skip_ordinary(const added_tokens *set, text_view text, size_t at, size_t end) {
    if (set->prefixes)
        return text.width == 1   ? skip_by_prefix(set, text, 1, at, end)
               : text.width == 2 ? skip_by_prefix(set, text, 2, at, end)
                                 : skip_by_prefix(set, text, 4, at, end);
    uint32_t one = set->firsts[0], other = set->firsts[set->firsts_size - 1];
    at = text.width == 1   ? skip_vectors(text, 1, at, end, one, other)
         : text.width == 2 ? skip_vectors(text, 2, at, end, one, other)
                           : skip_vectors(text, 4, at, end, one, other);
    while (at < end && char_at(text, at) != one && char_at(text, at) != other) at++;
    return at;
}

/* The first of tokens low..high whose character at `depth` is at least `code`. */
static inline size_t first_from(const added_tokens *set, size_t low, size_t high, size_t depth,
                                uint32_t code) {
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (set->codes[set->starts[middle] + depth] < code) low = middle + 1;
        else high = middle;
    }
    return low;
}

static inline size_t token_length(const added_tokens *set, size_t token) {
    return set->starts[token + 1] - set->starts[token];
}

/* The index of the longest token that starts at `at`, or NO_TOKEN. */
static inline size_t longest_token(const added_tokens *set, text_view text, size_t at) {
    size_t found = NO_TOKEN, low = 0, high = set->ids_size;
    for (size_t depth = 0; low < high && at + depth < text.length; depth++) {
        uint32_t code = char_at(text, at + depth);
        bool all_go_on = set->codes[set->starts[low] + depth] == code &&
                         set->codes[set->starts[high - 1] + depth] == code;
        if (!all_go_on) {
            low = first_from(set, low, high, depth, code);
            if (low == high || set->codes[set->starts[low] + depth] != code) break;
            high = first_from(set, low, high, depth, code + 1);
        }
        if (token_length(set, low) == depth + 1) {
            found = low;
            low++;
        }
    }
    return found;
}

static inline bool touches_word(const added_tokens *set, text_view text, size_t start, size_t end) {
    return (start > 0 && look_up(set->is_word, char_at(text, start - 1))) ||
           (end < text.length && look_up(set->is_word, char_at(text, end)));
}

/* Close the span with the token that starts at `at`, if that may stand there. */
static inline bool close_at(const added_tokens *set, text_view text, text_span *span, size_t at,
                            size_t token) {
    size_t end = at + token_length(set, token), flags = set->flags[token];
    if (flags & SINGLE_WORD && touches_word(set, text, at, end)) return false;
    while (flags & LSTRIP && at > span->start && is_whitespace(char_at(text, at - 1))) at--;
    while (flags & RSTRIP && end < text.length && is_whitespace(char_at(text, end))) end++;
    *span = (text_span){span->start, at, true, set->ids[token], end};
    return true;
}

/* Scan until the span is closed or reaches `wanted`. It never stops after whitespace, which the
 * next token might yet swallow. */
static inline void extend_span(const added_tokens *set, text_view text, text_span *span,
                               size_t wanted) {
    if (span->closed || span->end >= wanted) return;
    size_t end = set->ids_size ? MIN(wanted, text.length) : text.length;
    while (end < text.length && is_whitespace(char_at(text, end - 1))) end++;
    for (size_t at = span->end; set->ids_size; at++) {
        at = skip_ordinary(set, text, at, end);
        if (at >= end) break;
        size_t token = longest_token(set, text, at);
        if (token == NO_TOKEN) continue;
        if (unlikely(set->flags[token] & STAYS_TEXT)) { /* nor does any token start within it */
            at += token_length(set, token) - 1;
            end = MAX(end, at + 1);
        } else if (close_at(set, text, span, at, token)) {
            return;
        }
    }
    span->end = end;
    span->next = end;
    span->closed = end == text.length;
}

static inline text_span whole_span(const added_tokens *set, text_view text, size_t start) {
    text_span span = span_from(start);
    extend_span(set, text, &span, SIZE_MAX);
    return span;
}
