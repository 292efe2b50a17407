/* cached.c: match each word only once. Compare greedy.c.
 *
 * A walk mispredicts where each piece ends; a hit in the cache (tokenizer/symbols/cache.h) does
 * not. Expect a gain where words repeat. */
#define encode_segments encode_in_chunks
#include "wordpiece/greedy.c"
#include "tokenizer/symbols/cache.h"

static inline void encode_chunk(workspace *work, const symbol *text, size_t length) {
    size_t segments = hash_segments(work->cache, text, length);
    size_t misses = find_misses(work->cache, text, segments, NULL);
    search_and_append(work, text, segments, misses);
}
