/* whole_words.h: a table of the segments that are one token, which the vocabulary tells in advance.
 *
 *   line: [ key: 14 symbols | id ] [ key: 14 symbols | id ]
 *
 * Most English words that are new to the cache are in here, and cost one line instead of a search.
 * A token that finds its line full is left out, and is searched like any other word.
 * Gives `whole_word`, and the keys and the hash that this table shares with cache.h. */
#pragma once
#include "tokenizer/symbols/trie.h"
#include "vector/lanes.h"

#define KEY_SYMBOLS 16 /* a key ends in a zero, so a longer segment never equals one */
#define WHOLE_WORD_SYMBOLS 14

/* A segment, with the CUT on its first symbol, and then zeros. */
typedef struct {
    uint64_t quarters[KEY_SYMBOLS / 4];
} segment_key;

typedef struct {
    symbol key[WHOLE_WORD_SYMBOLS];
    uint32_t id;
} whole_word;

/* A mask of 32 bytes that keeps the first `length` symbols, of at most KEY_SYMBOLS. */
HOT const void *short_key_mask(size_t length) {
    static const _Alignas(64) uint64_t ones_then_zeros[8] = {~0ull, ~0ull, ~0ull, ~0ull};
    return (const symbol *)ones_then_zeros + KEY_SYMBOLS - length;
}

HOT const void *key_mask(size_t length) {
    return short_key_mask(length < KEY_SYMBOLS ? length : KEY_SYMBOLS);
}

/* A segment's hash is `finish_hash` of the sum of this over its symbols. A CUT hides the next. */
HOT lanes mix_symbols(lanes here, lanes next) {
    lanes mixed = (here << 16 | lanes_min(next, all_lanes(CUT))) * 0x9E3779B1;
    return mixed ^ mixed >> 15;
}

#define finish_hash(sum) ((sum) * 0x85EBCA6B)

/* The first of the two words in the line of a hash. */
HOT size_t line_of(uint32_t hash, size_t lines) { return 2 * (hash * (uint64_t)lines >> 32); }

HOT bool has_key(const whole_word *word, const segment_key *key) {
    return masked_equal(word, key_mask(WHOLE_WORD_SYMBOLS), key);
}
