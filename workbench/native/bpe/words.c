/* words.c: do not merge what the vocabulary holds whole. Compare rounds.c.
 *
 * A word that misses the cache is first looked for among the tokens that merge back to themselves
 * (tokenizer/symbols/whole_words.h). Expect most on the language that the model was trained on. */
#define encode_chunk encode_with_whole_words
#include "bpe/rounds.c"

static inline void encode_with_whole_words(workspace *work, const symbol *text, size_t length) {
    const symbol_tables *tables = &work->tables->symbols;
    size_t segments = hash_segments(work->cache, text, length);
    size_t misses = find_misses(work->cache, text, segments, tables);
    misses = look_up_whole_words(work->cache, tables, text, misses);
    search_and_append(work, text, segments, misses);
}
