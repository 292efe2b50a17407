/* scratch.c: merge in memory that the caller owns. Compare naive.c.
 *
 * The merge loop no longer calls the allocator. What allocations remain are the engine's. */
#include "bpe/pattern.h"
#include "bpe/wide_merge.h"

static inline void encode_word(const bpe_model *model, merge_scratch *scratch, const uint8_t *word,
                               size_t size, u32_buffer *ids) {
    merge_wide(model, scratch, word, size, ids);
}

#include "bpe/each_word.h"
#include "bpe/plain_stage.h"
