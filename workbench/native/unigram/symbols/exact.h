/* exact.h: Viterbi over symbols in f64, one trie walk per start. It does the oracle's additions
 * in the oracle's order, so it has the last word wherever a faster search is in doubt. */
#pragma once
#include "unigram/symbols/family.h"

/* Write the ids of one segment, whose word has `score` so far, and return how many. */
static inline size_t search_exactly(workspace *work, const symbol *text, size_t length,
                                    double score, uint32_t *ids) {
    const unigram_model *model = work->tables->model;
    const symbol_node *nodes = work->tables->symbols.nodes;
    path_end *best = start_lattice(&work->own.exact, length, score);
    for (size_t start = 0; start < length; start++) {
        if (unlikely(start % GROWTH_STEP == GROWTH_STEP - 1)) allow_interrupt();
        symbol_node node = nodes[0];
        for (size_t end = start + 1; end <= length; end++) {
            if (!descend(nodes, &node, text[end - 1] & SYMBOL_MASK)) break;
            if (!node_is_piece(node)) continue;
            offer(best, start, end, node.id, model->all_scores[node.id]);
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
    const unigram_model *model = work->tables->model;
    const uint32_t *ids = work->ids->items;
    size_t from = work->ids->count;
    while (from > work->own.summed_ids)
        if (model->lengths[ids[--from]] & STARTS_WORD) {
            work->own.word_score = 0;
            break;
        }
    for (; from < work->ids->count; from++) work->own.word_score += model->all_scores[ids[from]];
    work->own.summed_ids = from;
    return work->own.word_score;
}

/* How a tie rounds depends on the word's score so far, so the result holds for this one place,
 * unless the segment starts a word. */
__attribute__((noinline)) static bool append_exactly(workspace *work, const symbol *text,
                                                     size_t length) {
    enter_phase(PHASE_SEARCH);
    double score = starts_word(work, text[0]) ? 0 : score_so_far(work);
    uint32_t *out = reserve(work->ids, length);
    work->ids->count += search_exactly(work, text, length, score, out);
    return starts_word(work, text[0]);
}
