/* rows.h: one input of a batch, a text or a pair, encoded and truncated as the oracle would,
 * but reading no more of a long text than it must.
 *
 * Needs: a family's `fast.c` and `offsets.h` before it, for `tables`, `workspace` and
 *        `encode_enough`.
 * Gives: `worker`, `row`, `row_options`, `template_of` and `encode_row`. */
#pragma once
#include <sys/types.h>

#include "tokenizer/text/post_processor.h"
#include "tokenizer/text/text.h"

typedef enum { LONGEST_FIRST, ONLY_FIRST, ONLY_SECOND } strategy;

typedef struct {
    int special_tokens, spans;
    ssize_t max_length; /* negative: do not truncate */
    int strategy, keep_tail;
} row_options;

/* A part of a worker's ids. */
typedef struct {
    size_t start, count;
} id_range;

/* What one thread encodes with. */
typedef struct worker {
    struct worker *next_idle;
    workspace work;
    u32_buffer ids, spans;
    supervisor supervisor;
    /* A reranker pairs one query with every document, so the last first text is remembered. */
    text_view last_text;
    size_t last_wanted;
    id_range last_ids;
} worker;

typedef struct {
    text_view texts[2];
    bool paired;
    const worker *worker;
    id_range sides[2];
} row;

static inline special_template template_of(const tables *built, const row *r,
                                           const row_options *options) {
    special_template specials = r->paired ? built->model->pair : built->model->single;
    if (!options->special_tokens) {
        specials.ids_size = 0;
        specials.first_at = 0;
        specials.second_at = 0;
    }
    return specials;
}

/* All ids of the text, or more than `wanted` from the end that truncation keeps. */
static id_range encode_side(const tables *built, worker *w, text_view text, size_t wanted,
                           const row_options *options) {
    size_t start = w->ids.count;
    u32_buffer *spans = options->spans ? &w->spans : NULL;
    encode_enough(built, &w->work, text, &w->ids, spans, wanted, options->keep_tail);
    return (id_range){start, w->ids.count - start};
}

static id_range encode_first(const tables *built, worker *w, text_view text, size_t wanted,
                            const row_options *options) {
    if (text.data != w->last_text.data || wanted != w->last_wanted) {
        w->last_ids = encode_side(built, w, text, wanted, options);
        w->last_text = text;
        w->last_wanted = wanted;
    }
    return w->last_ids;
}

static inline void truncate_to(id_range *side, size_t count, const row_options *options) {
    if (side->count <= count) return;
    if (options->keep_tail) side->start += side->count - count;
    side->count = count;
}

/* The shorter side keeps up to half of the budget, and the other gets the rest. */
static void encode_longest_first(const tables *built, worker *w, row *r, size_t budget,
                                 const row_options *options) {
    id_range *a = &r->sides[0], *b = &r->sides[1];
    *a = encode_first(built, w, r->texts[0], budget, options);
    size_t room_for_b = a->count <= budget / 2 ? budget - a->count : budget;
    *b = encode_side(built, w, r->texts[1], room_for_b, options);
    /* An odd id goes to the longer side, so two long texts are read until one ends. */
    size_t wanted = budget;
    while (budget % 2 && MIN(a->count, b->count) > wanted) {
        wanted *= 2;
        *a = encode_side(built, w, r->texts[0], wanted, options);
        *b = encode_side(built, w, r->texts[1], wanted, options);
    }
    if (a->count + b->count <= budget) return;
    id_range *shorter = a->count <= b->count ? a : b;
    id_range *longer = shorter == a ? b : a;
    truncate_to(shorter, budget / 2, options);
    truncate_to(longer, budget - shorter->count, options);
}

static void encode_row(const tables *built, worker *w, row *r, const row_options *options) {
    size_t specials = template_of(built, r, options).ids_size, limit = options->max_length;
    size_t budget = options->max_length < 0 ? SIZE_MAX - 1 : limit - MIN(specials, limit);
    r->worker = w;
    if (!budget) return;
    if (r->paired && options->strategy == LONGEST_FIRST) {
        encode_longest_first(built, w, r, budget, options);
        return;
    }
    r->sides[0] = encode_first(built, w, r->texts[0], budget, options);
    if (r->paired) r->sides[1] = encode_side(built, w, r->texts[1], budget, options);
    if (r->sides[0].count + r->sides[1].count <= budget) return;
    int cut_side = options->strategy == ONLY_SECOND ? 1 : 0;
    size_t other_count = r->sides[1 - cut_side].count;
    if (cut_side == 1 && !r->paired) fail(NO_SECOND_TEXT);
    if (other_count >= budget) fail(TOO_SHORT_TO_TRUNCATE);
    truncate_to(&r->sides[cut_side], budget - other_count, options);
}
