/* scratch.c: merge in memory that the caller owns. Compare naive.c.
 *
 * The parts and the queue stay from one word to the next, so the merge loop no longer calls the
 * allocator. Expect no allocation to remain. */
#define finish_word keep_memory
#include "bpe/naive.c"

static inline void keep_memory(merge_scratch *scratch UNUSED) {}
