/* naive.c: the design of `tokenizers` 0.23.
 *
 * A regular-expression engine splits the text, and each word allocates its parts and a priority
 * queue of its own. Expect two allocations or more for every word. */
#include "bpe/pattern.h"
#include "bpe/wide_merge.h"

static inline void encode_word(const bpe_model *model, merge_scratch *scratch, const uint8_t *word,
                               size_t size, u32_buffer *ids) {
    merge_wide(model, scratch, word, size, ids);
    release_merge(scratch);
}

#include "bpe/each_word.h"
#include "bpe/plain_stage.h"
