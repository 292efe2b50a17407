/* fix_boundaries.h: gives `fix_boundaries`, for the rules of a split pattern that masks do not
 * cover: contractions, groups of digits, and whitespace after a line break. */
#pragma once
#include "bpe/atoms.h"
#include "bpe/pattern.h"
#include "tokenizer/symbols/char_info.h"

typedef struct {
    const split_rules *rules;
    const uint32_t *infos;
    size_t count;
    split_bits *bits;
} split_text;

#define LONG_S 0xBFC5 /* the UTF-8 of U+017F, which is an s when case is ignored */

static inline void set_start(split_text text, size_t at, bool starts) {
    uint64_t *word = &text.bits[at / 64].starts;
    *word = (*word & ~(1ull << at % 64)) | (uint64_t)starts << at % 64;
}

static inline uint32_t class_at(split_text text, size_t at) {
    return at < text.count ? class_of(text.infos[at]) : OTHER_BLANK;
}

static inline uint32_t utf8_at(split_text text, size_t at) {
    return at < text.count ? text.rules->utf8[text.infos[at] & SYMBOL_MASK] : 0;
}

static inline uint32_t letter_at(split_text text, size_t at) {
    uint32_t letter = utf8_at(text, at);
    if (text.rules->kind != SPLIT_CL100K) return letter;
    return letter == LONG_S ? 's' : letter - 'A' < 26 ? letter | 0x20 : letter;
}

/* A character that has no symbol is several infos, one for each byte. */
static inline size_t next_character(split_text text, size_t at) {
    at++;
    while (is_continuation(utf8_at(text, at))) at++;
    return at;
}

static inline void fix_contraction(split_text text, size_t at) {
    uint32_t a = letter_at(text, at + 1), b = letter_at(text, at + 2);
    bool is_short = a == 's' || a == 't' || a == 'm' || a == 'd';
    bool is_long = ((a == 'r' || a == 'v') && b == 'e') || (a == 'l' && b == 'l');
    if (!is_short && !is_long) return;
    set_start(text, at + 1, false);
    set_start(text, at + 2 + is_long, true);
}

static inline void fix_digits(split_text text, size_t at) {
    for (size_t seen = 0; class_at(text, at) == DIGIT; at = next_character(text, at)) {
        if (seen == text.rules->digit_group) {
            set_start(text, at, true);
            seen = 0;
        }
        seen++;
    }
}

/* Whitespace after a line break stays with it if another comes, unless signs took the first. */
static inline void fix_indent(split_text text, size_t at) {
    size_t first = at, end = at;
    while (first && class_at(text, first - 1) == LINE_BREAK) first--;
    while (end < text.count && class_at(text, end) < LINE_BREAK) end++;
    set_start(text, at,
              class_at(text, end) != LINE_BREAK || (first && class_at(text, first - 1) == SIGN));
}

static inline void fix_boundaries(split_text text, size_t at) {
    if (class_at(text, at) == DIGIT) fix_digits(text, at);
    else if (class_at(text, at) != SIGN) fix_indent(text, at);
    else if (utf8_at(text, at) == '\'') fix_contraction(text, at);
    else if (text.rules->kind == SPLIT_CL100K && class_at(text, next_character(text, at)) >= LETTER)
        set_start(text, next_character(text, at), false); /* a sign in bytes leads letters */
}
