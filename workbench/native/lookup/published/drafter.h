/* drafter.h: the loop that the published stages share. A stage supplies a row, a cache, a static
 * cache, `borrow` with `give_back`, and `is_hopeless`. */
#pragma once
#include "lookup/published/cache.h"
#include "lookup/published/choose.h"

typedef struct {
    token_buffer history;
    cache context, dynamic;
    static_cache corpus;
} drafter;

static inline void feed(drafter *self, token next) {
    const token *end = reserve(&self->history, 1);
    for (size_t n = 1; n <= MIN(self->history.count, LONGEST); n++)
        add_follower(row_for(&self->context, ngram_before(end, n)), (follower){next, 1});
    push(&self->history, next);
}

static token try_cache(const cache *map, const token *end, size_t known, const row *weights,
                       const limit *limits) {
    token chosen = NO_TOKEN;
    for (int n = MIN(known, LONGEST); n >= 1 && chosen == NO_TOKEN; n--) {
        const row *found = find_row(map, ngram_before(end, n));
        if (!found) continue;
        row counts = borrow(*found);
        if (!is_hopeless(&counts, limits[n])) chosen = choose_by_score(&counts, weights, limits[n]);
        give_back(&counts);
    }
    return chosen;
}

static token step(const drafter *self, const token *end, size_t known) {
    uint64_t bigram = bigram_of(end[-2], end[-1]);
    row weights = borrow(static_row(&self->corpus, bigram));
    token chosen = try_cache(&self->context, end, known, &weights, LAX);
    if (chosen == NO_TOKEN) chosen = try_cache(&self->dynamic, end, known, &weights, STRICT);
    if (chosen == NO_TOKEN) {
        row alone = borrow(weights);
        if (!is_hopeless(&alone, STATIC_ALONE)) chosen = choose_by_count(&alone);
        give_back(&alone);
    }
    give_back(&weights);
    return chosen;
}

static inline size_t draft(drafter *self, token *drafted, size_t most) {
    size_t real = self->history.count, count = 0;
    token *end = reserve(&self->history, most);
    while (real >= 2 && count < most && (*end = step(self, end, real + count)) != NO_TOKEN)
        drafted[count++] = *end++;
    return count;
}

static void merge_context(drafter *self) {
    EACH_ENTRY(source, &self->context) {
        row *target = row_for(&self->dynamic, source->key);
        EACH_FOLLOWER(at, &source->counts) add_follower(target, *at);
    }
}

static void clear_context(drafter *self) { release_cache(&self->context), self->history.count = 0; }

static outcome load_dynamic(drafter *self, const cache_file *file) {
    return load_cache(&self->dynamic, file);
}

static void release_drafter(drafter *self) {
    release(&self->history), release_cache(&self->context), release_cache(&self->dynamic);
    release_static(&self->corpus);
}
