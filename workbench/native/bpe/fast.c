/* fast.c: start from characters, not bytes. Compare junctions.c. This is `Tokenizer`.
 *
 * Most merges in a Russian or Thai word only put a character's bytes together again, and always in
 * the same way. They are done in advance. That is wrong only if a merge with a neighbour could come
 * first, as when a space takes the first byte of a Cyrillic letter. Each character knows the
 * neighbouring bytes that could do so, and beside those it starts as bytes.
 * Expect half the rounds or fewer wherever a letter has several bytes. */
#define lay_out_atoms lay_out_characters
#include "bpe/junctions.c"

static inline bool are_all_ascii(const bpe_model *model, const symbol *text, size_t length) {
    lanes last_ascii = all_lanes(model->last_ascii);
    lane_bits others = 0;
    for (size_t at = 0; at < length; at += LANES) {
        lanes highest = lanes_max(widen_shorts(text + at) & SYMBOL_MASK, last_ascii);
        others |= first_lanes(length - at) & ~lanes_equal(highest, last_ascii);
    }
    return !others;
}

/* A neighbour in another segment takes nothing, but to treat it like any other is never wrong. */
static inline size_t lay_out_characters(const bpe_model *model, merge_rounds *restrict rounds,
                                        const symbol *text, size_t length, batch_result *found) {
    if (are_all_ascii(model, text, length))
        return lay_out_plainly(model, rounds, text, length, found);
    const merged_character *characters = (const merged_character *)model->characters;
    const merged_character *before = characters, *here = characters + (text[0] & SYMBOL_MASK);
    size_t place = 0, segments = 0;
    for (size_t at = 0; at < length; at++) {
        size_t starts = text[at] >> 15;
        rounds->ids[place] = SENTINEL;
        rounds->sentinels[segments] = place;
        place += starts;
        segments += starts;
        const merged_character *after = characters + (text[at + 1] & SYMBOL_MASK);
        uint64_t from_left = here->split_after >> before->last_byte % 64;
        uint64_t from_right = here->split_before >> after->first_byte % 64;
        size_t may_be_split = (from_left | from_right) & 1, count = here->counts[may_be_split];
        memcpy(rounds->ids + place, here->ids[may_be_split], sizeof *here->ids);
        place += count;
        if (unlikely(!count)) leave_to_queue(found, segments - 1);
        before = here;
        here = after;
    }
    rounds->ids[place] = SENTINEL;
    rounds->sentinels[segments] = place;
    found->segments = segments;
    return place;
}
