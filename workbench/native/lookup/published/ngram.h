/* ngram.h: the keys of the published stages.
 * Needs nothing. Gives `ngram_before`, `same_ngram` and `hash_ngram`. */
#pragma once
#include "lookup/cache_file.h"

static inline ngram ngram_before(const token *end, int length) {
    ngram key = {{NO_TOKEN, NO_TOKEN, NO_TOKEN, NO_TOKEN}};
    for (int i = 0; i < length; i++) key.tokens[i] = end[i - length];
    return key;
}

static inline bool same_ngram(const ngram *a, const ngram *b) { return !memcmp(a, b, sizeof *a); }

/* llama.cpp's hash. It ignores order, so "a b" and "b a" collide. */
static inline uint64_t hash_ngram(const ngram *key) {
    uint64_t hash = 0;
    for (int i = 0; i < NGRAM_MAX; i++) hash ^= key->tokens[i] * GOLDEN_RATIO;
    return hash;
}
