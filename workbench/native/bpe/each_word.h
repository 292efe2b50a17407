/* each_word.h: give every word to the stage's `encode_word`. */
#pragma once
#include "memory/arena.h"

/* Word i is bytes[words[2 * i]..words[2 * i + 1]]. */
static inline void encode_words(const bpe_model *model, merge_scratch *scratch, arena *memory,
                                const uint8_t *bytes, const u32_buffer *words, u32_buffer *ids) {
    (void)memory;
    for (const uint32_t *word = words->items; word < words->items + words->count; word += 2)
        encode_word(model, scratch, bytes + word[0], word[1] - word[0], ids);
}
