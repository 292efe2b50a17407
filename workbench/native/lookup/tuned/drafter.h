/* drafter.h: the loop that our stages share. A stage supplies a static cache, a context and a
 * filter. */
#pragma once

typedef struct {
    token_buffer history; /* after LONGEST of BEFORE_START */
    window last;
    table context, dynamic;
    filter hopeful;
    static_cache corpus;
} drafter;

static inline size_t real_tokens(const drafter *self) {
    return MAX(self->history.count, LONGEST) - LONGEST;
}

static inline void feed(drafter *self, token next) {
    if (unlikely(!self->history.count)) {
        const token padding[LONGEST] = {BEFORE_START, BEFORE_START, BEFORE_START, BEFORE_START};
        append(&self->history, padding, LONGEST);
        self->last = window_before(padding + LONGEST);
    }
    *reserve(&self->history, 1) = next;
    update_context(&self->context, self->history.items + LONGEST, real_tokens(self), self->last);
    self->history.count++;
    self->last = rolled(self->last, next);
}

static inline size_t draft(drafter *self, token *drafted, size_t most) {
    if (real_tokens(self) < 2) return 0;
    window last = self->last;
    size_t count = 0;
    while (count < most) {
        token chosen =
            try_context(&self->context, self->history.items + LONGEST, &self->corpus, last);
        if (chosen == NO_TOKEN)
            chosen = try_dynamic(&self->dynamic, &self->hopeful, &self->corpus, last);
        if (chosen == NO_TOKEN) chosen = static_verdict(&self->corpus, last.near);
        if (chosen == NO_TOKEN) break;
        last = rolled(last, drafted[count++] = chosen);
    }
    return count;
}

#define LOOK_AHEAD 10 /* tokens */

/* Asks for the slots that a later token will need, and for the listed follower of a nearer one,
 * whose slot has arrived by now. If that slot is another row's, the second guess is wasted. */
static inline void prefetch_rows(const table *rows, const token *later, const token *nearer) {
#pragma GCC unroll 4
    for (int n = 1; n <= LONGEST; n++) {
        const char *home = (char *)home_slot(rows, key_of(window_before(later), n));
        __builtin_prefetch(home), __builtin_prefetch(home + CACHE_LINE);
        if (n == LONGEST || !rows->lists.size) continue;
        uint32_t list = home_slot(rows, key_of(window_before(nearer), n))->row.list;
        __builtin_prefetch(home_listed(&rows->lists, list, *nearer));
    }
}

/* Adding the context's counts is the same as counting its tokens again. That way the rows to come
 * are known, and their cache misses can overlap. */
static void count_history(const drafter *self, table *rows, filter *hopeful) {
    size_t length = real_tokens(self);
    refresh_filter(hopeful, rows);
    for (size_t at = 1; at < length; at++) {
        const token *next = self->history.items + LONGEST + at;
        window last = window_before(next);
        make_room(rows, LONGEST);
        if (at + LOOK_AHEAD < length) prefetch_rows(rows, next + LOOK_AHEAD, next + LOOK_AHEAD / 2);
#pragma GCC unroll 4
        for (int n = 1; n <= LONGEST; n++) {
            if ((size_t)n > at) break;
            tally *row = claim_row(rows, key_of(last, n));
            add_to_tally(&rows->lists, row, (follower){*next, 1});
            note_row(hopeful, key_of(last, n), row, STRICT[n]);
        }
    }
    refresh_filter(hopeful, rows);
}

static void merge_context(drafter *self) { count_history(self, &self->dynamic, &self->hopeful); }

static void clear_context(drafter *self) { clear_table(&self->context), self->history.count = 0; }

static outcome load_dynamic(drafter *self, const cache_file *file) {
    outcome found = load_table(&self->dynamic, file);
    refresh_filter(&self->hopeful, &self->dynamic);
    return found;
}

static void release_drafter(drafter *self) {
    release(&self->history), release_table(&self->context), release_table(&self->dynamic);
    release_filter(&self->hopeful), release_static(&self->corpus);
}
