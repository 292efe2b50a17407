/* bitstream.c: no regular-expression engine. Compare linked.c.
 *
 *   text       I t ' s _ 4 2 _ _ o k
 *   letter     1 1 . 1 . . . . . 1 1     a word starts where the class changes,
 *   space      . . . . 1 . . 1 1 . .     or one space earlier;
 *   starts     1 . 1 . 1 . . 1 1 . .     a run of whitespace gives up its last character
 *
 * The pattern is fixed, so it becomes Boolean operations on masks of character classes, 64
 * characters at a time. Rules that look further than two characters are rare, and are left to
 * fix_boundaries.h. The input is a char_info for each character, or for each of its bytes.
 * A pattern that has no masks here is left to tokenizer/text/automata.h.
 * Expect splitting to be a small part of the time. */
#define split_words split_by_masks
#include "bpe/linked.c"
#include "bpe/fix_boundaries.h"

/* One bit for each of 64 characters. Past either end of the text lies OTHER_BLANK. */
typedef struct {
    uint64_t low, middle, high; /* the bits of the class */
    uint64_t uncommon;
} planes;

typedef struct {
    uint64_t blank, space, line_break, digit, sign, letter;
} classes;

HOT planes read_planes(const split_rules *rules, const uint32_t *infos, size_t at, size_t count) {
    if (at >= count) return (planes){0};
    planes read = {0};
    UNROLLED for (int i = 0; i < 64; i += LANES) {
        lanes info = load_lanes(infos + at + i), common = all_lanes(rules->first_common);
        read.low |= (uint64_t)lanes_sharing(info, all_lanes(1 << CLASS_SHIFT)) << i;
        read.middle |= (uint64_t)lanes_sharing(info, all_lanes(2 << CLASS_SHIFT)) << i;
        read.high |= (uint64_t)lanes_sharing(info, all_lanes(4 << CLASS_SHIFT)) << i;
        read.uncommon |=
            (uint64_t)lanes_equal(lanes_max(info & SYMBOL_MASK, common - 1), common - 1) << i;
    }
    uint64_t inside = count - at < 64 ? (1ull << (count - at)) - 1 : ~0ull;
    return (planes){read.low & inside, read.middle & inside, read.high & inside, read.uncommon};
}

HOT classes classes_of(planes p) {
    uint64_t digit = ~p.high & p.middle & p.low, blank = ~p.high & ~digit;
    uint64_t either = p.middle | p.low;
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

/* Bit i % 64 of `starts` in item i / 64 of the result says whether a word starts at info i.
 * The text must start and end where the pattern looks no further. */
static inline const split_bits *find_starts(const split_rules *rules, const uint32_t *infos,
                                            size_t count, split_buffer *scratch) {
    split_bits *bits = reserve(scratch, count / 64 + 1);
    if (rules->kind == SPLIT_NOWHERE) {
        memset(bits, 0, (count / 64 + 1) * sizeof *bits);
        bits[0].starts = 1;
        return bits;
    }
    planes previous = {0}, current = read_planes(rules, infos, 0, count);
    for (size_t at = 0; at <= count; at += 64) {
        planes next = read_planes(rules, infos, at + 64, count);
        classes before = shifted(previous, current, 63), here = classes_of(current);
        classes after = shifted(current, next, 1);
        split_bits found = {0, 0};
        if (rules->kind == SPLIT_AT_MARKS) found.starts = here.space;
        if (rules->kind == SPLIT_GPT2) found.starts = gpt2_starts(rules, before, here, after);
        if (rules->kind == SPLIT_CL100K) {
            found.starts = cl100k_starts(shifted(previous, current, 62), before, here, after);
            found.to_fix = here.blank & ~here.line_break & before.line_break & ~found.starts;
        }
        if (rules->kind >= SPLIT_GPT2) found.to_fix |= found.starts & here.sign & current.uncommon;
        if (rules->digit_group) found.to_fix |= here.digit & ~before.digit & after.digit;
        bits[at / 64] = (split_bits){found.starts | (at == 0), found.to_fix};
        previous = current;
        current = next;
    }
    for (size_t at = 0; at < count; at += 64)
        for (uint64_t left = bits[at / 64].to_fix; left; left &= left - 1)
            fix_boundaries((split_text){rules, infos, count, bits}, at + __builtin_ctzll(left));
    return bits;
}

/* The start and end of each word of prepared text. */
static inline void split_by_masks(const bpe_model *model, const symbol_tables *symbols,
                                  split_scratch *scratch, const code_buffer *text,
                                  u32_buffer *words) {
    if (model->pipeline.splitter.steps_size) { /* a pattern that has no masks here */
        find_words(&model->pipeline.splitter, &scratch->patterns, text, words);
        return;
    }
    uint32_t *infos = reserve(&scratch->infos, text->count);
    for (size_t at = 0; at < text->count; at++)
        infos[at] = look_up(symbols->normalized, text->items[at]);
    const split_bits *bits = find_starts(&model->rules, infos, text->count, &scratch->bits);
    words->count = 0;
    uint32_t *out = reserve(words, 2 * text->count + 2);
    out[0] = 0;
    out++;
    for (size_t at = 0; at < text->count; at += 64)
        for (uint64_t left = bits[at / 64].starts & (at ? ~0ull : ~1ull); left; left &= left - 1) {
            uint32_t boundary = at + __builtin_ctzll(left);
            out[0] = boundary; /* one word ends, and the next starts */
            out[1] = boundary;
            out += 2;
        }
    if (out[-1] == text->count) out -= 2;
    out[0] = text->count;
    words->count = out + 1 - words->items;
}
