/* verdicts.c: a static cache that stores each row's verdict: the token that it drafts on its own,
 * if any. Compare tuned/constmap_static.h, which adds the row up at every look-up.
 *
 * The static cache never changes, so `summarize_row` runs once, when it is built. Its fields are
 * bit-packed (tuned/packed_static.h), with each row's best follower first.
 * Expect a gain only with a static cache, and less than half of its size. */
#include "lookup/tally.c"
#include "lookup/tuned/pack.h"
#define REPLACES_STATIC_CACHE
#define STATIC_FORMAT "packed"

static inline row_summary summarize_row(const triple *all, size_t first, size_t size) {
    row_summary row = {.end = first, .best = first};
    uint64_t total = 0;
    for (; row.end < size && all[row.end].hash == all[first].hash; row.end++) {
        total += all[row.end].next.count;
        if (outnumbers(all[row.end].next, all[row.best].next)) row.best = row.end;
    }
    row.passes_alone = passes(all[row.best].next.count, total, STATIC_ALONE);
    return row;
}

static inline token static_verdict(const static_cache *corpus, uint64_t bigram) {
    if (!corpus->header.rows) return NO_TOKEN;
    if (!get_bits(corpus->filter, filter_bit(corpus, hash_bigram(corpus, bigram)))) return NO_TOKEN;
    weights row = find_weights(corpus, bigram);
    if (!row.passes_alone || row.first >= row.end) return NO_TOKEN;
    return get_bits(corpus->id, row.first);
}

/* Weights change nothing if there are none, or if they favour the follower that already leads. */
static inline bool keeps_leader(const weights *row, token leader) {
    return row->first == row->end || (token)get_bits(row->corpus->id, row->first) == leader;
}
