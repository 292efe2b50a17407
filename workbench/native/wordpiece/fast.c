/* fast.c: do not walk what the vocabulary holds whole. Compare cached.c. This is `Tokenizer`.
 *
 * A new word that is one token costs one cache line (tokenizer/symbols/whole_words.h), not a miss
 * at every node. Expect most on the language that the model was trained on. */
#define encode_segments encode_in_chunks
#include "wordpiece/greedy.c"
#include "tokenizer/symbols/cache.h"

static inline void encode_chunk(workspace *work, const symbol *text, size_t length) {
    const symbol_tables *tables = &work->tables->symbols;
    size_t segments = hash_segments(work->cache, text, length);
    size_t misses = find_misses(work->cache, text, segments, tables);
    misses = look_up_whole_words(work->cache, tables, text, misses);
    search_and_append(work, text, segments, misses);
}
