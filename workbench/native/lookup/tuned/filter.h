/* filter.h: few rows of the dynamic cache can pass, and its table is far larger than the CPU's
 * caches. One bit per hash says whether such a row may be there, and the bits do fit.
 * A row that stops passing leaves its bit set until the next rebuild, which only costs a probe. */
#pragma once
#include "lookup/tuned/attempt.h"

typedef struct {
    uint64_t *words;
    size_t word_count, set_bits;
} filter;

static inline size_t bit_of(const filter *bits, window key) {
    return hash_key(key) >> 24 & (64 * bits->word_count - 1);
}

static inline void note_row(filter *bits, window key, const tally *row, limit least) {
    size_t bit = bit_of(bits, key);
    uint64_t old = bits->words[bit / 64], now = old | (uint64_t)may_pass(row, least) << bit % 64;
    bits->words[bit / 64] = now, bits->set_bits += now != old;
}

static inline void release_filter(filter *bits) { free_zeroed(bits->words, 8 * bits->word_count); }

/* Keeps at most one bit in 32 set. A rebuild reads the table, so the filter grows with it too. */
static void refresh_filter(filter *bits, const table *rows) {
    while (bits->set_bits >= 2 * bits->word_count) {
        filter larger = {.word_count = MAX(MAX(4 * bits->word_count, rows->slot_count / 256), 8)};
        larger.words = allocate_zeroed(8 * larger.word_count);
        EACH_SLOT(at, rows) note_row(&larger, at->key, &at->row, STRICT[key_length(at->key)]);
        release_filter(bits), *bits = larger;
    }
}

static inline token try_dynamic(const table *rows, const filter *bits, const static_cache *corpus,
                                window last) {
    if (!rows->size) return NO_TOKEN;
    unsigned hopeful = 0;
#pragma GCC unroll 4
    for (int n = 1; n <= LONGEST; n++) {
        size_t bit = bit_of(bits, key_of(last, n));
        hopeful |= (bits->words[bit / 64] >> bit % 64 & 1) << n;
    }
    while (hopeful) {
        int n = 31 - __builtin_clz(hopeful);
        token chosen =
            try_row(rows, &find_slot(rows, key_of(last, n))->row, STRICT[n], corpus, last);
        if (chosen != NO_TOKEN) return chosen;
        hopeful ^= 1 << n;
    }
    return NO_TOKEN;
}
