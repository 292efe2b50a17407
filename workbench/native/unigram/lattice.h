/* lattice.h: the table of best paths that a Viterbi search fills, in memory that is reused.
 * Gives `start_lattice`, `offer` and `backtrack`. */
#pragma once
#include "tokenizer/phases.h"
#include "unigram/unknown.h"

/* The best way found so far to reach one position of the word. */
typedef struct {
    double score;   /* f32 would change ids */
    uint32_t start; /* where its last piece starts */
    uint32_t id;    /* that piece */
} path_end;

typedef struct {
    const unigram_model *model;
    BUFFER(path_end) best;
} search_scratch;

/* A table for positions 0..size, of which only the first is reached. */
static inline path_end *start_lattice(search_scratch *scratch, size_t size, double score) {
    path_end *best = reserve(&scratch->best, size + 1);
    best[0] = (path_end){score, 0, 0};
    for (size_t end = 1; end <= size; end++) best[end] = (path_end){-__builtin_inf(), 0, 0};
    return best;
}

/* Starts must be offered from left to right, so that a tie keeps the longer last piece. */
static inline void offer(path_end *best, size_t start, size_t end, uint32_t id, double score) {
    double total = best[start].score + score;
    if (total > best[end].score) best[end] = (path_end){total, start, id};
}

static inline void reverse_ids(uint32_t *first, uint32_t *end) {
    for (; first + 1 < end; first++) {
        end--;
        uint32_t last = *end;
        *end = *first;
        *first = last;
    }
}

/* Append the ids of the best path. Neighbouring unknowns fuse. */
static inline void backtrack(const search_scratch *scratch, const uint8_t *word, size_t size,
                             u32_buffer *ids) {
    enter_phase(PHASE_BACKTRACK);
    const path_end *best = scratch->best.items;
    uint32_t unknown = scratch->model->unknown_id;
    size_t first = ids->count;
    for (size_t end = size, start; end > 0; end = start) {
        start = best[end].start;
        if (best[end].id != unknown) {
            push(ids, best[end].id);
            continue;
        }
        while (start > 0 && best[start].id == unknown) start = best[start].start;
        size_t run = ids->count;
        append_unknown(scratch->model, word + start, end - start, ids);
        reverse_ids(ids->items + run, ids->items + ids->count);
    }
    reverse_ids(ids->items + first, ids->items + ids->count);
}
