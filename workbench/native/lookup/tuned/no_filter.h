/* no_filter.h: every attempt on the dynamic cache probes its table. */
#pragma once
#include "lookup/tuned/attempt.h"

typedef struct {
    char unused;
} filter;

static inline void note_row(filter *bits, window key, const tally *row, limit least) {
    (void)bits, (void)key, (void)row, (void)least;
}

static inline void refresh_filter(filter *bits, const table *rows) { (void)bits, (void)rows; }
static inline void release_filter(filter *bits) { (void)bits; }

static inline token try_dynamic(const table *rows, const filter *bits, const static_cache *corpus,
                                window last) {
    (void)bits;
    return try_longest_first(rows, STRICT, corpus, last);
}
