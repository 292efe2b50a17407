/* drafter.h: the loop that the stages from tally.c on share. It needs tally.c and these parts:
 *
 *   a static cache  static_cache, weights, find_weights, static_count, keeps_leader,
 *                   static_verdict, pack_static, open_static, static_bytes, release_static,
 *                   STATIC_FORMAT                                  constmap_static.h, verdicts.c
 *   a filter        filter, try_dynamic, update_filter, grow_filter, release_filter
 *                                                                  no_filter.h, filter.c
 *   a context       update_context, try_context                    full_context.h, fast.c
 *
 * It gives the same as published/drafter.h. */
#pragma once
#include "lookup/tuned/table.h"

typedef struct {
    token_buffer history; /* starts with NGRAM_MAX of BEFORE_START */
    window last;
    table context, dynamic;
    filter candidates;
    static_cache corpus;
} drafter;

static inline size_t history_length(const drafter *self) {
    return MAX(self->history.count, NGRAM_MAX) - NGRAM_MAX;
}

static inline const token *history_of(const drafter *self) {
    return self->history.items + NGRAM_MAX;
}

static inline void feed(drafter *self, token next) {
    if (unlikely(!self->history.count)) {
        const token padding[NGRAM_MAX] = {BEFORE_START, BEFORE_START, BEFORE_START, BEFORE_START};
        append(&self->history, padding, NGRAM_MAX);
        self->last = window_before(padding + NGRAM_MAX);
    }
    *reserve(&self->history, 1) = next;
    /* Counts the token at this position of the history as a follower of `last`. */
    update_context(&self->context, history_of(self), history_length(self), self->last);
    self->history.count++;
    self->last = shift_in(self->last, next);
}

static inline size_t draft(drafter *self, token *drafted, size_t max_tokens) {
    if (history_length(self) < 2) return 0;
    window last = self->last;
    size_t count = 0;
    for (; count < max_tokens; count++) {
        token chosen = try_context(&self->context, history_of(self), &self->corpus, last);
        if (chosen == NO_TOKEN)
            chosen = try_dynamic(&self->dynamic, &self->candidates, &self->corpus, last);
        if (chosen == NO_TOKEN) chosen = static_verdict(&self->corpus, last.newer);
        if (chosen == NO_TOKEN) break;
        drafted[count] = chosen;
        last = shift_in(last, chosen);
    }
    return count;
}

#define LOOK_AHEAD 10 /* tokens */

/* Asks for the slots that a later token will need, and for the list node of a nearer one, whose
 * slot has arrived by now. If that slot is another row's, the second guess is wasted. */
static inline void prefetch_rows(const table *rows, const token *later, const token *nearer) {
#pragma GCC unroll 4
    for (int n = 1; n <= NGRAM_MAX; n++) {
        const char *home = (char *)home_slot(rows, key_of(window_before(later), n));
        __builtin_prefetch(home);
        __builtin_prefetch(home + CACHE_LINE);
        if (n == NGRAM_MAX || !rows->lists.size) continue;
        uint32_t list = home_slot(rows, key_of(window_before(nearer), n))->row.list;
        __builtin_prefetch(home_node(&rows->lists, list, *nearer));
    }
}

/* Adding the context's counts is the same as counting its tokens again. That way the rows to come
 * are known, and their cache misses can overlap. */
static void count_history(const drafter *self, table *rows, filter *candidates) {
    size_t length = history_length(self);
    grow_filter(candidates, rows);
    for (size_t at = 1; at < length; at++) {
        const token *next = history_of(self) + at;
        window last = window_before(next);
        reserve_rows(rows, NGRAM_MAX);
        if (at + LOOK_AHEAD < length) prefetch_rows(rows, next + LOOK_AHEAD, next + LOOK_AHEAD / 2);
#pragma GCC unroll 4
        for (int n = 1; n <= NGRAM_MAX; n++) {
            if ((size_t)n > at) break;
            tally *row = find_or_add_row(rows, key_of(last, n));
            add_to_tally(&rows->lists, row, (follower){*next, 1});
            update_filter(candidates, key_of(last, n), row, STRICT[n]);
        }
    }
    grow_filter(candidates, rows);
}

static void merge_context(drafter *self) { count_history(self, &self->dynamic, &self->candidates); }

static void clear_context(drafter *self) {
    clear_table(&self->context);
    self->history.count = 0;
}

static status load_dynamic(drafter *self, const cache_file *file) {
    status result = load_table(&self->dynamic, file);
    grow_filter(&self->candidates, &self->dynamic);
    return result;
}

static void release_drafter(drafter *self) {
    release(&self->history);
    release_table(&self->context);
    release_table(&self->dynamic);
    release_filter(&self->candidates);
    release_static(&self->corpus);
}
