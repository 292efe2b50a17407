/* mend.h: the rules of a split pattern that masks do not cover. Part of bitstream.h. */
#pragma once

typedef struct {
    const split_rules *rules;
    const uint32_t *entries;
    size_t count;
    split_bits *bits;
} mending;

#define LONG_S 0xBFC5 /* the spelling of U+017F, which is an s when case is ignored */

static inline void set_start(mending m, size_t at, bool starts) {
    uint64_t *word = &m.bits[at / 64].starts;
    *word = (*word & ~(1ull << at % 64)) | (uint64_t)starts << at % 64;
}

static inline uint32_t class_at(mending m, size_t at) {
    return at < m.count ? class_of(m.entries[at]) : OTHER_BLANK;
}

static inline uint32_t spelling_at(mending m, size_t at) {
    return at < m.count ? m.rules->utf8[m.entries[at] & SYMBOL_MASK] : 0;
}

static inline uint32_t letter_at(mending m, size_t at) {
    uint32_t letter = spelling_at(m, at);
    if (m.rules->kind != SPLIT_CL100K) return letter;
    return letter == LONG_S ? 's' : letter - 'A' < 26 ? letter | 0x20 : letter;
}

/* A character that has no symbol is several entries, one for each byte. */
static inline size_t next_character(mending m, size_t at) {
    while (is_continuation(spelling_at(m, ++at))) {}
    return at;
}

static inline void mend_contraction(mending m, size_t at) {
    uint32_t a = letter_at(m, at + 1), b = letter_at(m, at + 2);
    bool is_short = a == 's' || a == 't' || a == 'm' || a == 'd';
    bool is_long = ((a == 'r' || a == 'v') && b == 'e') || (a == 'l' && b == 'l');
    if (is_short || is_long) set_start(m, at + 1, false), set_start(m, at + 2 + is_long, true);
}

static inline void mend_digits(mending m, size_t at) {
    for (size_t seen = 0; class_at(m, at) == DIGIT; at = next_character(m, at), seen++)
        if (seen == m.rules->digit_group) set_start(m, at, true), seen = 0;
}

/* Whitespace after a line break stays with it if another comes, unless signs took the first. */
static inline void mend_indent(mending m, size_t at) {
    size_t first = at, end = at;
    while (first && class_at(m, first - 1) == LINE_BREAK) first--;
    while (end < m.count && class_at(m, end) < LINE_BREAK) end++;
    set_start(m, at, class_at(m, end) != LINE_BREAK || (first && class_at(m, first - 1) == SIGN));
}

static inline void mend(mending m, size_t at) {
    if (class_at(m, at) == DIGIT) mend_digits(m, at);
    else if (class_at(m, at) != SIGN) mend_indent(m, at);
    else if (spelling_at(m, at) == '\'') mend_contraction(m, at);
    else if (m.rules->kind == SPLIT_CL100K && class_at(m, next_character(m, at)) >= LETTER)
        set_start(m, next_character(m, at), false); /* a sign of several entries leads letters */
}
