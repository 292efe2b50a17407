/* cached.c: search each word only once. Compare symbols.c.
 *
 * A word that was met before costs one hash and one cache line (tokenizer/symbols/cache.h). Expect
 * a gain where words repeat, none without spaces, and a replay that says nothing of new text. */
#define encode_segments encode_cached
#include "unigram/symbols.c"
#include "tokenizer/symbols/cache.h"

/* Each step is a loop over all the words of the chunk, so none branches on a hit. */
static inline void encode_chunk(workspace *work, const symbol *text, size_t length) {
    size_t segments = hash_segments(work->cache, text, length);
    size_t misses = find_misses(work->cache, text, segments, NULL);
    search_and_append(work, text, segments, misses);
}

/* Without spaces a segment is a whole phrase, which seldom comes again. */
static inline void encode_cached(workspace *work, const symbol *text, size_t length) {
    if (2 * work->spaceless_symbols > length) encode_uncached(work, text, length);
    else encode_in_chunks(work, text, length);
}
