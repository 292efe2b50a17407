/* junctions.c: cut between any two characters that no token holds together. Compare words.c.
 *
 * cuts.c asks whether a merge joins a character to the next one's class. A vocabulary with
 * thousands of Chinese words says yes for nearly every character. But it has only some tens of
 * thousands of junctions, pairs of neighbours inside a token, so here the pair itself is looked up.
 * Words in the alphabets of one or two bytes a letter repeat as they are, and are spared that.
 *
 * With `ignore_merges`, a word that is a token is that token, whatever its merges give. Such a word
 * holds no cut. A part of a longer word may spell it too, and must be merged. So the few tokens
 * that do not merge back to themselves are left to `append_word_or_part`, which sees where they
 * stand. Expect most on Chinese, Japanese and Thai with a large vocabulary, and none with GPT-2. */
#define encode_segments encode_between_junctions
#define search_batch merge_parts_in_rounds
#define append_exactly append_word_or_part
#include "bpe/words.c"
#include "bpe/junctions.h"

/* Add CUTs to the vector of symbols at `text`, and return the lanes that had none. */
HOT lane_bits cut_vector(const bpe_model *model, symbol *text, lane_bits inside) {
    lanes here = widen_shorts(text), before = widen_shorts(text - 1) & SYMBOL_MASK;
    lanes open = (lanes)(here >= model->junctions.first_cuttable) & (lanes)(here < CUT) &
                 (lanes)(lanes_min(before, here) >= model->rules.first_common);
    if (!(inside & lanes_sharing(open, open))) return 0;
    lanes apart = open & ~may_join(&model->junctions, before, here & SYMBOL_MASK);
    lanes added = apart & all_lanes(inside) >> lane_numbers() << 15 & CUT;
    store_shorts(text, here | added);
    return lanes_sharing(added, added);
}

/* Whether any of 4 * LANES symbols is at least `lowest`. A lane holds two, and adding carries
 * those that are into their top bit. */
HOT bool any_reaches(const symbol *text, uint32_t lowest) {
    uint32_t both = 0x10001, rest = (CUT - lowest) * both;
    lanes first = (load_lanes(text) & SYMBOL_MASK * both) + rest;
    lanes second = (load_lanes(text + 2 * LANES) & SYMBOL_MASK * both) + rest;
    return lanes_sharing(first | second, all_lanes(CUT * both));
}

/* From the end back, so that no load has to wait for a store that it overlaps. */
static inline void cut_at_junctions(workspace *work, symbol *text, size_t length) {
    const bpe_model *model = work->tables->model;
    size_t groups = (length - 1) / (4 * LANES) + 1;
    uint32_t *added = reserve(&work->family.added_cuts, 4 * groups);
    while (groups) {
        groups--;
        memset(added + 4 * groups, 0, 4 * sizeof *added);
        if (!any_reaches(text + 1 + 4 * LANES * groups, model->junctions.first_cuttable)) continue;
        for (size_t vector = 4 * groups + 4; vector > 4 * groups; vector--) {
            size_t at = 1 + LANES * (vector - 1);
            if (at >= length) continue;
            added[vector - 1] = cut_vector(model, text + at, first_lanes(length - at));
        }
    }
}

static inline void encode_between_junctions(workspace *work, const symbol *text, size_t length) {
    cut_at_junctions(work, work->symbols.items, length);
    encode_in_chunks(work, text, length);
}

static inline bool is_added_cut(const workspace *work, const symbol *place) {
    size_t at = place - work->symbols.items;
    if (!at) return false;
    return work->family.added_cuts.items[(at - 1) / LANES] >> (at - 1) % LANES & 1;
}

__attribute__((noinline)) static bool append_word_or_part(workspace *work, const symbol *text,
                                                          size_t length) {
    enter_phase(PHASE_SEARCH);
    const bpe_model *model = work->tables->model;
    family_scratch *family = &work->family;
    size_t size = to_utf8(work, text, length);
    const uint8_t *word = family->bytes.items;
    uint32_t whole = whole_token(model, word, size);
    if (whole != NO_TOKEN && !is_added_cut(work, text) && !is_added_cut(work, text + length))
        push(work->ids, whole);
    else merge_long_word(model, &family->merge, &family->atoms, word, size, work->ids);
    return whole == NO_TOKEN;
}

/* A token that does not merge back to itself is known by the first and last ids that it gives. */
static inline void mark_exceptions(const pair_set *exceptions, batch_result *found) {
    store_lanes(found->bounds + found->segments + 1, all_lanes(0));
    for (size_t i = 0; i < found->segments; i += LANES) {
        lanes end = lanes_max(load_lanes(found->bounds + i + 1), all_lanes(1));
        lanes held = may_hold(exceptions, gather(found->ids, found->bounds + i, sizeof(uint32_t)),
                              look_up_lanes(found->ids, end - 1));
        lane_bits marked = first_lanes(found->segments - i) & lanes_sharing(held, held);
        for (; marked; marked &= marked - 1) leave_to_queue(found, i + __builtin_ctz(marked));
    }
}

static inline void merge_parts_in_rounds(workspace *work, const symbol *text, size_t length,
                                         batch_result *found) {
    const bpe_model *model = work->tables->model;
    merge_rounds *rounds = start_rounds(work);
    merge_atoms(model, rounds, lay_out_atoms(model, rounds, text, length, found), found);
    if (model->junctions.exceptions.words) mark_exceptions(&model->junctions.exceptions, found);
}
