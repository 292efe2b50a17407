/* bitstream.h: a split pattern as Boolean operations on masks, 64 characters at a time.
 *
 *   text       I t ' s _ 4 2 _ _ o k
 *   letter     1 1 . 1 . . . . . 1 1     a word starts where the class changes,
 *   space      . . . . 1 . . 1 1 . .     or one space earlier;
 *   starts     1 . 1 . 1 . . 1 1 . .     a run of whitespace gives up its last character
 *
 * Rules that look further than two characters are rare, and are mended one by one: contractions,
 * groups of digits, and whitespace after a line break. The input is an entry for each character
 * (symbols/entries.h), or for each of its bytes. */
#pragma once
#include "bpe/atoms.h"
#include "tokenizer/symbols/entries.h"
#include "tokenizer/text/replace.h"

/* Letters have three classes, by their size in UTF-8, for the sake of `unspanned`. */
enum { OTHER_BLANK, PLAIN_SPACE, LINE_BREAK, DIGIT, SIGN, LETTER };

/* One bit for each of 64 characters. Past either end of the text lies OTHER_BLANK. */
typedef struct {
    uint64_t low, middle, high; /* the bits of the class */
    uint64_t uncommon;
} planes;

typedef struct {
    uint64_t blank, space, line_break, digit, sign, letter;
} classes;

typedef struct {
    uint64_t starts, to_mend;
} split_bits;

typedef BUFFER(split_bits) split_buffer;

HOT planes read_planes(const split_rules *rules, const uint32_t *entries, size_t at, size_t count) {
    if (at >= count) return (planes){0};
    planes read = {0};
    UNROLLED for (int i = 0; i < 64; i += LANES) {
        lanes entry = load_lanes(entries + at + i), common = all_lanes(rules->first_common);
        read.low |= (uint64_t)lanes_sharing(entry, all_lanes(1 << CLASS_SHIFT)) << i;
        read.middle |= (uint64_t)lanes_sharing(entry, all_lanes(2 << CLASS_SHIFT)) << i;
        read.high |= (uint64_t)lanes_sharing(entry, all_lanes(4 << CLASS_SHIFT)) << i;
        read.uncommon |=
            (uint64_t)lanes_equal(lanes_max(entry & SYMBOL_MASK, common - 1), common - 1) << i;
    }
    uint64_t inside = count - at < 64 ? (1ull << (count - at)) - 1 : ~0ull;
    return (planes){read.low & inside, read.middle & inside, read.high & inside, read.uncommon};
}

HOT classes classes_of(planes p) {
    uint64_t digit = ~p.high & p.middle & p.low, blank = ~p.high & ~digit,
             either = p.middle | p.low;
    return (classes){blank, blank & p.low,    blank & p.middle,
                     digit, p.high & ~either, p.high & either};
}

/* The classes of the 64 characters that start `by` into `first`, and go on into `second`. */
HOT classes shifted(planes first, planes second, int by) {
#define JOINED(plane) first.plane >> by | second.plane << (64 - by)
    return classes_of((planes){JOINED(low), JOINED(middle), JOINED(high), 0});
#undef JOINED
}

/* 's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+ */
HOT uint64_t gpt2_starts(const split_rules *rules, classes before, classes here, classes after) {
    uint64_t run = (here.letter & ~before.letter) | (here.digit & ~before.digit) |
                   (here.sign & ~before.sign);
    uint64_t isolated = rules->digits_first ? ~0ull : 0; /* then a digit ends the text before it */
    uint64_t text_follows = ~after.blank & ~(after.digit & isolated);
    return (run & ~before.space) | (run & here.digit & isolated) |
           (here.blank & (~before.blank | text_follows));
}

/* (?i:'s|...)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|
 * \s*[\r\n]+|\s+(?!\S)|\s+ */
HOT uint64_t cl100k_starts(classes earlier, classes before, classes here, classes after) {
    uint64_t lone_sign = before.sign & ~earlier.sign & ~earlier.space;
    uint64_t is_led = lone_sign | (before.blank & ~before.line_break);
    return (here.letter & ~before.letter & ~is_led) | (here.digit & ~before.digit) |
           (here.sign & ~before.sign & ~before.space) |
           (here.blank & ~before.blank & ~(here.line_break & before.sign)) |
           (here.blank & ~here.line_break & ~after.blank);
}

#include "bpe/mend.h"

/* Bit i % 64 of `starts` in item i / 64 of the result says whether a word starts at entry i.
 * The text must start and end where the pattern looks no further. */
static inline const split_bits *find_starts(const split_rules *rules, const uint32_t *entries,
                                            size_t count, split_buffer *scratch) {
    split_bits *bits = reserve(scratch, count / 64 + 1);
    planes previous = {0}, current = read_planes(rules, entries, 0, count), next;
    for (size_t at = 0; at <= count; at += 64, previous = current, current = next) {
        next = read_planes(rules, entries, at + 64, count);
        classes before = shifted(previous, current, 63), here = classes_of(current);
        classes after = shifted(current, next, 1);
        split_bits found = {0, 0};
        if (rules->kind == SPLIT_AT_MARKS) found.starts = here.space;
        if (rules->kind == SPLIT_GPT2) found.starts = gpt2_starts(rules, before, here, after);
        if (rules->kind == SPLIT_CL100K) {
            found.starts = cl100k_starts(shifted(previous, current, 62), before, here, after);
            found.to_mend = here.blank & ~here.line_break & before.line_break & ~found.starts;
        }
        if (rules->kind >= SPLIT_GPT2) found.to_mend |= found.starts & here.sign & current.uncommon;
        if (rules->digit_group) found.to_mend |= here.digit & ~before.digit & after.digit;
        bits[at / 64] = (split_bits){found.starts | (at == 0), found.to_mend};
    }
    for (size_t at = 0; at < count; at += 64)
        for (uint64_t left = bits[at / 64].to_mend; left; left &= left - 1)
            mend((mending){rules, entries, count, bits}, at + __builtin_ctzll(left));
    return bits;
}

typedef struct {
    u32_buffer entries;
    split_buffer bits;
} split_scratch;

static inline void release_split(split_scratch *scratch) {
    release(&scratch->entries), release(&scratch->bits);
}

/* The start and end of each word of prepared text. */
static inline void split_words(const bpe_model *model, const symbol_tables *symbols,
                               split_scratch *scratch, const codes *text, u32_buffer *words) {
    if (model->pipeline.find_words) return find_spans(model->pipeline.find_words, text, words);
    uint32_t *entries = reserve(&scratch->entries, text->count);
    for (size_t at = 0; at < text->count; at++)
        entries[at] = look_up(symbols->normalized, text->items[at]);
    const split_bits *bits = find_starts(&model->rules, entries, text->count, &scratch->bits);
    words->count = 0;
    uint32_t *out = reserve(words, 2 * text->count + 2);
    *out++ = 0;
    for (size_t at = 0; at < text->count; at += 64)
        for (uint64_t left = bits[at / 64].starts & (at ? ~0ull : ~1ull); left; left &= left - 1)
            out[0] = out[1] = at + __builtin_ctzll(left), out += 2;
    if (out[-1] == text->count) out -= 2;
    *out++ = text->count;
    words->count = out - words->items;
}
