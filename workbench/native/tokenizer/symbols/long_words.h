/* long_words.h: a second, small cache for the segments that do not fit an entry of cache.h.
 *
 * Indentation, rules of dashes and long names are few among words, but they repeat, and each costs
 * as much to search as a dozen others. The hashes lie apart, so a miss reads one line of them.
 * Gives `long_words`, `find_long_word` and `claim_long_word`. */
#pragma once
#include "tokenizer/symbols/trie.h"
#include "vector/lanes.h"

#define LONG_WORD_BITS 12
#define LONG_WORDS (1 << LONG_WORD_BITS)
#define LONG_WORD_SYMBOLS 92
#define LONG_WORD_IDS 32

typedef struct {
    uint32_t last_chunk; /* that found it: until this one is done, the word must stay */
    uint16_t length, count;
    symbol key[LONG_WORD_SYMBOLS];
    uint32_t ids[LONG_WORD_IDS];
} long_word;

typedef struct {
    long_word words[LONG_WORDS];
    uint32_t hashes[LONG_WORDS];
    uint32_t chunk; /* counts them */
} long_words;

HOT size_t long_word_slot(uint32_t hash) { return hash >> (32 - LONG_WORD_BITS); }

HOT bool find_long_word(long_words *cache, uint32_t hash, const symbol *segment, size_t length) {
    size_t slot = long_word_slot(hash);
    long_word *word = &cache->words[slot];
    if (cache->hashes[slot] != hash || word->length != length) return false;
    if (memcmp(word->key, segment, length * sizeof(symbol))) return false;
    word->last_chunk = cache->chunk;
    return true;
}

/* Give the segment its slot, and return whether it could be. */
static inline bool claim_long_word(long_words *cache, uint32_t hash, const symbol *segment,
                                   size_t length, const uint32_t *ids, size_t count) {
    size_t slot = long_word_slot(hash);
    long_word *word = &cache->words[slot];
    if (length > LONG_WORD_SYMBOLS || count > LONG_WORD_IDS) return false;
    if (word->last_chunk == cache->chunk) return false;
    cache->hashes[slot] = hash;
    word->length = length;
    word->count = count;
    memcpy(word->key, segment, length * sizeof(symbol));
    memcpy(word->ids, ids, count * sizeof *ids);
    return true;
}
