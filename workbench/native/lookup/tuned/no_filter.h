/* no_filter.h: every attempt on the dynamic cache probes its table.
 * Needs tally.c and a static cache, and gives a filter (see drafter.h) that does nothing. */
#pragma once
#include "lookup/tuned/attempt.h"

typedef char filter;
#define update_filter(bits, key, row, needed) ((void)(bits))
#define grow_filter(bits, rows) ((void)(bits))
#define release_filter(bits) ((void)(bits))

static inline token try_dynamic(const table *rows, UNUSED const filter *bits,
                                const static_cache *corpus, window last) {
    return try_longest_first(rows, STRICT, corpus, last);
}
