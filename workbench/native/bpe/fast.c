/* fast.c: start from characters, not bytes. Compare junctions.c. This is `Tokenizer`.
 *
 * Most merges in a Russian or Thai word only put a character's bytes together again, and always in
 * the same way. They are done in advance. That is wrong only if a merge with a neighbour could come
 * first, as when a space takes the first byte of a Cyrillic letter. Each character knows the
 * neighbouring bytes that could do so, and beside those it starts as bytes.
 * Expect half the rounds or fewer wherever a letter has several bytes. */
#define lay_out_atoms lay_out_characters
#include "bpe/junctions.c"

/* Whether a neighbour in the same segment could merge with a part of the character at `text`. */
HOT bool may_be_split(const merged_character *characters, const symbol *text, uint32_t byte_before) {
    const merged_character *character = &characters[text[0] & SYMBOL_MASK];
    uint32_t byte_after = characters[text[1] & SYMBOL_MASK].first_byte;
    uint64_t from_left = character->split_after >> byte_before % 64 & ~text[0] >> 15;
    uint64_t from_right = character->split_before >> byte_after % 64 & ~text[1] >> 15;
    return (from_left | from_right | !character->count) & 1;
}

static inline size_t lay_out_characters(const bpe_model *model, merge_rounds *restrict rounds,
                                        const symbol *text, size_t length, batch_result *found) {
    const merged_character *characters = (const merged_character *)model->characters;
    size_t place = 0, segments = 0;
    uint32_t byte_before = 0;
    for (size_t at = 0; at < length; at++) {
        size_t starts = text[at] >> 15, current = text[at] & SYMBOL_MASK;
        rounds->ids[place] = SENTINEL;
        rounds->sentinels[segments] = place;
        place += starts;
        segments += starts;
        const merged_character *character = &characters[current];
        bool as_atoms = may_be_split(characters, text + at, byte_before);
        const void *sources[] = {character->ids, model->atoms + IDS_PER_SYMBOL * current};
        size_t counts[] = {character->count, character->atom_count};
        memcpy(rounds->ids + place, sources[as_atoms], 4 * IDS_PER_SYMBOL);
        place += counts[as_atoms];
        byte_before = character->last_byte;
        if (unlikely(!character->atom_count)) leave_to_queue(found, segments - 1);
    }
    rounds->ids[place] = SENTINEL;
    rounds->sentinels[segments] = place;
    found->segments = segments;
    return place;
}
