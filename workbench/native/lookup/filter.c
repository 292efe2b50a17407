/* filter.c: a bit filter in front of the dynamic cache. Compare tuned/no_filter.h.
 *
 * Few rows of the dynamic cache can pass, and its table is far larger than the CPU's caches. One
 * bit per hash says whether such a row may be there, and the bits do fit. A row that stops passing
 * leaves its bit set until the next rebuild, which only costs a probe.
 * Expect fewer cache misses in drafting, paid for with more instructions in merging. */
#include "lookup/verdicts.c"
#include "lookup/tuned/attempt.h"
#define REPLACES_FILTER

typedef struct {
    uint64_t *words;
    size_t word_count, set_bits;
} filter;

static inline size_t bit_of(const filter *bits, window key) {
    return hash_key(key) >> 24 & (64 * bits->word_count - 1);
}

static inline token try_dynamic(const table *rows, const filter *bits, const static_cache *corpus,
                                window last) {
    if (!rows->size) return NO_TOKEN;
    unsigned candidates = 0; /* bit n is set if the n-gram's row may pass */
#pragma GCC unroll 4
    for (int n = 1; n <= NGRAM_MAX; n++) {
        size_t bit = bit_of(bits, key_of(last, n));
        candidates |= (bits->words[bit / 64] >> bit % 64 & 1) << n;
    }
    while (candidates) {
        int n = highest_bit(candidates);
        token chosen = try_row(rows, row_of(rows, last, n), STRICT[n], corpus, last);
        if (chosen != NO_TOKEN) return chosen;
        candidates ^= 1 << n;
    }
    return NO_TOKEN;
}

static inline void update_filter(filter *bits, window key, const tally *row, threshold needed) {
    size_t bit = bit_of(bits, key);
    uint64_t before = bits->words[bit / 64];
    uint64_t after = before | (uint64_t)passes_precheck(row, needed) << bit % 64;
    bits->words[bit / 64] = after;
    bits->set_bits += after != before;
}

static inline void release_filter(filter *bits) { free_zeroed(bits->words, 8 * bits->word_count); }

/* Keeps at most one bit in 32 set. A rebuild reads the table, so the filter grows with it too. */
static void grow_filter(filter *bits, const table *rows) {
    while (bits->set_bits >= 2 * bits->word_count) {
        filter larger = {.word_count = MAX(MAX(4 * bits->word_count, rows->slot_count / 256), 8)};
        larger.words = allocate_zeroed(8 * larger.word_count);
        EACH_SLOT(at, rows) update_filter(&larger, at->key, &at->row, STRICT[key_length(at->key)]);
        release_filter(bits);
        *bits = larger;
    }
}
