/* constmap_static.h: constmap.c's static cache, for tally.c.
 * Needs nothing. Gives a static cache (see drafter.h). */
#pragma once
#include "lookup/constmap.c"
#include "lookup/published/choose.h"

typedef row weights;
#define find_weights static_row
#define static_count count_in

static inline bool keeps_leader(const weights *found, UNUSED token leader) { return !found->size; }

static inline token static_verdict(const static_cache *corpus, uint64_t bigram) {
    row counts = static_row(corpus, bigram);
    return choose_by_count(&counts);
}
