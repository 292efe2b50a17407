/* fast.c: cut words wherever no piece can span. Compare lanes.c. This is `Tokenizer`.
 *
 * Cut between two symbols if no piece holds the first followed by any symbol of the second's class.
 * Every path goes through such a place, so the best path is the best one before it, then the best
 * one after. "end.", "end," and "(end" then share one cache entry, and a Chinese sentence falls
 * into phrases that fill the lanes evenly. Expect most on code and CJK. */
#define cuts_before cuts_between_pieces
#define append_exactly append_within_word
#include "unigram/lanes.c"

HOT lanes cuts_between_pieces(const text_pipeline *pipeline UNUSED, lanes before, lanes info) {
    return safe_cuts(before, info);
}

/* The oracle's sum at the end of the ids so far. No id is added twice, so this stays linear. */
static inline double score_so_far(workspace *work) {
    const unigram_model *model = work->tables->model;
    family_scratch *family = &work->family;
    const uint32_t *ids = work->ids->items;
    size_t from = work->ids->count;
    while (from > family->summed_ids) {
        from--;
        if (model->lengths[ids[from]] & STARTS_WORD) {
            family->word_score = 0;
            break;
        }
    }
    for (; from < work->ids->count; from++) family->word_score += model->all_scores[ids[from]];
    family->summed_ids = from;
    return family->word_score;
}

/* The price of cutting a word: how a tie rounds depends on the word's score so far. So the result
 * holds for this one place, unless the segment starts a word. */
__attribute__((noinline)) static bool append_within_word(workspace *work, const symbol *text,
                                                         size_t length) {
    enter_phase(PHASE_SEARCH);
    bool starts_word = work->tables->model->pipeline.splits && (text[0] & SYMBOL_MASK) == MARK;
    double score = starts_word ? 0 : score_so_far(work);
    uint32_t *out = reserve(work->ids, length);
    work->ids->count += search_exactly(work, text, length, score, out);
    return starts_word;
}
