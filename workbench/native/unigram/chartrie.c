/* chartrie.c: a trie of characters instead of bytes. Compare hugepages.c.
 *
 *   node: [ label, cost | base, filter | id ]      12 bytes; see tokenizer/symbols/trie.h
 *
 * The vocabulary's characters are numbered densely, as symbols, so a double array can step by a
 * whole character, where a byte trie takes three steps for Chinese, Hindi or Thai. The search is
 * still one walk per start. Expect a far smaller table, and fewer steps on wide characters. */
#ifndef cut_segments /* a later stage may name its own */
#define cut_segments cut_at_marks
#endif
#ifndef append_exactly
#define append_exactly append_word
#endif
#include "unigram/symbols/family.h"
#include "tokenizer/symbols/stage.h"
#include "unigram/symbols/unknowns.h"

/* Viterbi in f64. Write the ids of one segment, whose word has `score` so far, and return how many.
 * It does the oracle's additions in the oracle's order, so it can decide close calls. */
static inline size_t search_exactly(workspace *work, const symbol *text, size_t length,
                                    double score, uint32_t *ids) {
    const unigram_model *model = work->tables->model;
    const symbol_node *nodes = work->tables->symbols.nodes;
    path_end *best = start_lattice(&work->family.exact, length, score);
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
    for (size_t end = length; end > 0; end = best[end].start) {
        ids[count] = best[end].id;
        count++;
    }
    reverse_ids(ids, ids + count);
    return count;
}

HOT size_t search_segment(workspace *work, const symbol *word, size_t length, uint32_t *ids) {
    return search_exactly(work, word, length, 0, ids);
}

UNUSED __attribute__((noinline)) static bool append_word(workspace *work, const symbol *word,
                                                         size_t length) {
    enter_phase(PHASE_SEARCH);
    uint32_t *out = reserve(work->ids, length);
    work->ids->count += search_exactly(work, word, length, 0, out);
    return true;
}

/* A segment is a word, and the plain preparation has put a mark before each. */
static inline void cut_at_marks(workspace *work, bool span_ends UNUSED) {
    symbol marked = work->tables->model->pipeline.splits ? MARK | CUT : MARK;
    size_t count = work->infos.count - 1; /* the first is only context */
    symbol *out = reserve(&work->symbols, count);
    for (size_t at = 0; at < count; at++) {
        symbol current = work->infos.items[at + 1] & SYMBOL_MASK;
        out[at] = current <= MARK ? marked : current;
    }
    work->symbols.count += count;
    work->infos.count = 1;
}

static inline bool is_restart_point(const tables *built, char_info before UNUSED, char_info info) {
    return built->model->pipeline.splits && (info & SYMBOL_MASK) <= MARK;
}

static inline void start_span(workspace *work) {
    work->family.summed_ids = work->ids->count;
    work->family.word_score = 0;
    if (unlikely(!work->family.unresolved.items)) { /* so that a rare case allocates nothing */
        (void)reserve(&work->family.unresolved, 4 * BATCH);
        (void)reserve(&work->family.unknown_run, BATCH);
        (void)reserve(&work->family.exact.best, BATCH / 4);
        (void)reserve(&work->normalizer.text, BATCH);
        (void)reserve(&work->normalizer.spare, BATCH);
    }
}
