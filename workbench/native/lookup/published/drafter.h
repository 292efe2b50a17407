/* drafter.h: the loop that the published stages share. It needs these parts:
 *
 *   a row           row, EACH_FOLLOWER, find_follower, add_follower, fill_row, release_row,
 *                   row_bytes                                        hashed_row.h, sorted_row.h
 *   its reading     read_row, done_reading                           baseline.c, nocopy.c
 *   a cache         cache, EACH_ENTRY, find_row, add_row, release_entries, entry_bytes
 *                                                                    node_cache.h, outermap.c
 *   a static cache  static_cache, static_row, pack_static, open_static, static_bytes,
 *                   release_static, STATIC_FORMAT                    parsed_static.h, constmap.c
 *   a pre-check     fails_precheck                                   precheck.c
 *
 * It gives `drafter`, `feed`, `draft`, `merge_context`, `clear_context`, `load_dynamic` and
 * `release_drafter`. */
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
    for (size_t n = 1; n <= MIN(self->history.count, NGRAM_MAX); n++)
        add_follower(find_or_add_row(&self->context, ngram_before(end, n)), (follower){next, 1});
    push(&self->history, next);
}

/* `length` tokens lie before `end`. */
static token try_cache(const cache *map, const token *end, size_t length, const row *weights,
                       const threshold *needed) {
    token chosen = NO_TOKEN;
    for (int n = MIN(length, NGRAM_MAX); n >= 1 && chosen == NO_TOKEN; n--) {
        const row *found = find_row(map, ngram_before(end, n));
        if (!found) continue;
        row counts = read_row(*found);
        if (!fails_precheck(&counts, needed[n]))
            chosen = choose_by_score(&counts, weights, needed[n]);
        done_reading(&counts);
    }
    return chosen;
}

static token draft_one(const drafter *self, const token *end, size_t length) {
    uint64_t bigram = bigram_of(end[-2], end[-1]);
    row weights = read_row(static_row(&self->corpus, bigram));
    token chosen = try_cache(&self->context, end, length, &weights, LAX);
    if (chosen == NO_TOKEN) chosen = try_cache(&self->dynamic, end, length, &weights, STRICT);
    if (chosen == NO_TOKEN) {
        row alone = read_row(weights);
        if (!fails_precheck(&alone, STATIC_ALONE)) chosen = choose_by_count(&alone);
        done_reading(&alone);
    }
    done_reading(&weights);
    return chosen;
}

static inline size_t draft(drafter *self, token *drafted, size_t max_tokens) {
    size_t length = self->history.count, count = 0;
    token *end = reserve(&self->history, max_tokens); /* the draft extends the history for now */
    for (; length >= 2 && count < max_tokens; count++) {
        token chosen = draft_one(self, end + count, length + count);
        if (chosen == NO_TOKEN) break;
        end[count] = chosen;
        drafted[count] = chosen;
    }
    return count;
}

static void merge_context(drafter *self) {
    EACH_ENTRY(source, &self->context) {
        row *target = find_or_add_row(&self->dynamic, source->key);
        EACH_FOLLOWER(at, &source->counts) add_follower(target, *at);
    }
}

static void clear_context(drafter *self) {
    release_cache(&self->context);
    self->history.count = 0;
}

static status load_dynamic(drafter *self, const cache_file *file) {
    return load_cache(&self->dynamic, file);
}

static void release_drafter(drafter *self) {
    release(&self->history);
    release_cache(&self->context);
    release_cache(&self->dynamic);
    release_static(&self->corpus);
}
