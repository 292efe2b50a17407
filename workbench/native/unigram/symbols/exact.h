/* exact.h: Viterbi over symbols in f64, one trie walk per start. It does the oracle's additions
 * in the oracle's order, so it has the last word wherever a faster search is in doubt. */
#pragma once
#include "unigram/symbols/workspace.h"

/* Write the ids of one segment, whose word has `score` so far, and return how many. */
static inline size_t search_exactly(workspace *work, const symbol *text, size_t length, double score,
                                    uint32_t *ids) {
    const symbol_tables *symbols = &work->tables->symbols;
    path_end *best = start_lattice(&work->exact, length, score);
    for (size_t start = 0; start < length; start++) {
        symbol_node node = symbols->nodes[0];
        for (size_t end = start + 1; end <= length; end++) {
            uint32_t label = text[end - 1] & SYMBOL_MASK, slot = node_base(node) + label;
            node = symbols->nodes[slot];
            if (node_label(node) != label) break;
            if (!node_is_piece(node)) continue;
            offer(best, start, end, node.id, symbols->scores[node.id]);
        }
    }
    size_t count = 0;
    for (size_t end = length; end > 0; end = best[end].start) ids[count++] = best[end].id;
    reverse_ids(ids, ids + count);
    return count;
}

static inline bool starts_word(const workspace *work, symbol first) {
    return work->tables->model->pipeline.splits && (first & SYMBOL_MASK) == MARK;
}

/* The oracle's sum at the end of the ids so far. No id is added twice, so this stays linear. */
static inline double score_so_far(workspace *work) {
    const symbol_tables *symbols = &work->tables->symbols;
    const uint32_t *ids = work->ids->items;
    size_t from = work->ids->count;
    while (from > work->summed_ids)
        if (symbols->shapes[ids[--from]] & STARTS_WORD) {
            work->word_score = 0;
            break;
        }
    for (; from < work->ids->count; from++) work->word_score += symbols->scores[ids[from]];
    work->summed_ids = from;
    return work->word_score;
}

/* Append the ids of the segment that comes next. How a tie rounds depends on the word's score so
 * far, so the result holds for this one place, unless the segment starts a word. */
__attribute__((noinline)) static void append_exactly(workspace *work, const symbol *text, size_t length) {
    enter_phase(PHASE_SEARCH);
    double score = starts_word(work, text[0]) ? 0 : score_so_far(work);
    uint32_t *out = reserve(work->ids, length);
    work->ids->count += search_exactly(work, text, length, score, out);
}
