/* added_tokens.h: split text into gaps between added tokens, leftmost and then longest.
 * A gap is scanned only as far as its reader asks, so truncation never reads a whole document. */
#pragma once
#include "text/text.h"
#include "vector/lanes.h"

#define NO_TOKEN UINT32_MAX

typedef struct {
    size_t start, end; /* text[start..end] is in the gap; more may be, until it is `closed` */
    bool closed;
    uint32_t token;    /* the id of the token that closed it, or NO_TOKEN at the end of the text */
    size_t next;       /* where that token ends */
} gap;

static inline gap gap_from(size_t start) { return (gap){start, start, false, NO_TOKEN, start}; }

static inline lanes load_chars(text_view text, size_t at) {
    if (text.width == 1) return widen_bytes((const uint8_t *)text.data + at);
    if (text.width == 2) return widen_shorts((const uint16_t *)text.data + at);
    return load_lanes((const uint32_t *)text.data + at);
}

/* Skip whole vectors in which no token can start. Most models have one or two first characters. */
static inline size_t skip_ordinary(const added_tokens *set, text_view text, size_t at, size_t end) {
    if (set->firsts_size > 2) return at;
    lanes one = all_lanes(set->firsts[0]), other = all_lanes(set->firsts[set->firsts_size - 1]);
    for (; at < end && text.length >= LANES; at += LANES) {
        size_t from = MIN(at, text.length - LANES); /* the last vector overlaps the one before */
        lanes chars = load_chars(text, from);
        lane_bits found = (lanes_equal(chars, one) | lanes_equal(chars, other)) >> (at - from);
        if (found) return at + __builtin_ctz(found);
    }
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
        low = first_from(set, low, high, depth, code);
        if (low == high || set->codes[set->starts[low] + depth] != code) break;
        high = first_from(set, low, high, depth, code + 1);
        if (token_length(set, low) == depth + 1) found = low++;
    }
    return found;
}

static inline bool touches_word(const added_tokens *set, text_view text, size_t start, size_t end) {
    return (start > 0 && look_up(set->is_word, char_at(text, start - 1))) ||
           (end < text.length && look_up(set->is_word, char_at(text, end)));
}

/* Close the gap if a token starts at `at`. */
static inline bool close_at(const added_tokens *set, text_view text, gap *g, size_t at) {
    size_t token = longest_token(set, text, at);
    if (token == NO_TOKEN) return false;
    size_t end = at + token_length(set, token), flags = set->flags[token];
    if (flags & SINGLE_WORD && touches_word(set, text, at, end)) return false;
    while (flags & LSTRIP && at > g->start && is_whitespace(char_at(text, at - 1))) at--;
    while (flags & RSTRIP && end < text.length && is_whitespace(char_at(text, end))) end++;
    *g = (gap){g->start, at, true, set->ids[token], end};
    return true;
}

/* Scan until the gap is closed or reaches `wanted`. It never stops after whitespace, which the
 * next token might yet swallow. */
static inline void extend_gap(const added_tokens *set, text_view text, gap *g, size_t wanted) {
    if (g->closed || g->end >= wanted) return;
    size_t end = set->ids_size ? MIN(wanted, text.length) : text.length;
    while (end < text.length && is_whitespace(char_at(text, end - 1))) end++;
    for (size_t at = g->end; set->ids_size && (at = skip_ordinary(set, text, at, end)) < end; at++)
        if (close_at(set, text, g, at)) return;
    g->end = g->next = end;
    g->closed = end == text.length;
}

static inline gap whole_gap(const added_tokens *set, text_view text, size_t start) {
    gap g = gap_from(start);
    extend_gap(set, text, &g, SIZE_MAX);
    return g;
}
