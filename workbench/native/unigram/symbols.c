/* symbols.c: from the string to symbols in one look-up per character. Compare chartrie.c.
 *
 * The plain preparation makes a pass for each step of tokenizer.json. Here one table says what a
 * character normalizes to, and gives its symbol (tokenizer/symbols/map.h). What is left to do is
 * below: one pass without branches, that turns spaces into word marks and cuts words.
 * Expect `prepare` to shrink, with fewer instructions but as many mispredictions in the search. */
#define encode_text encode_by_table
#define cut_segments cut_in_lanes
#include "unigram/chartrie.c"
#include "tokenizer/symbols/by_table.h"

/* CUT in the lanes that start a segment. */
#ifndef cuts_before
#define cuts_before cuts_at_words
#endif
HOT lanes cuts_before(const text_pipeline *pipeline, lanes before, lanes info);

HOT lanes cuts_at_words(const text_pipeline *pipeline, lanes before UNUSED, lanes info) {
    lanes at_mark = all_lanes(pipeline->splits ? CUT : 0);
    return if_below(info & SYMBOL_MASK, all_lanes(MARK + 1), at_mark, all_lanes(0));
}

/* The spaces that come before another, a mark or the end, and so start no word. */
HOT lane_bits idle_spaces(const char_info *infos) {
    lanes current = load_lanes(infos) & SYMBOL_MASK;
    lanes next = lanes_max(load_lanes(infos + 1) & SYMBOL_MASK, all_lanes(MARK));
    return lanes_equal(current | next << 16, all_lanes(SPACE | MARK << 16));
}

/* Turn infos into symbols. The first and last infos are only context: the last is kept for
 * the next call, because whether a space counts depends on what follows it. */
static inline void cut_in_lanes(workspace *work, bool span_ends) {
    if (span_ends) push(&work->infos, NO_SYMBOL);
    const text_pipeline *pipeline = &work->tables->model->pipeline;
    uint32_t *infos = work->infos.items;
    size_t total = work->infos.count, spaceless = 0;
    if (total < 3) return;
    symbol *out = reserve(&work->symbols, total);
    for (size_t at = 1; at < total - 1; at += LANES) {
        lanes info = load_lanes(infos + at), current = info & SYMBOL_MASK;
        lane_bits kept = first_lanes(total - 1 - at) & ~idle_spaces(infos + at);
        lanes cut = cuts_before(pipeline, load_lanes(infos + at - 1), info);
        store_shorts(out, left_pack(lanes_max(current, all_lanes(MARK)) | cut, kept));
        out += count_lanes(kept);
        spaceless += count_lanes(kept & lanes_equal(info & CLASS_MASK << CLASS_SHIFT,
                                                    all_lanes(SPACELESS_CLASS << CLASS_SHIFT)));
    }
    work->symbols.count = out - work->symbols.items;
    work->spaceless_symbols += spaceless;
    infos[0] = infos[total - 2];
    infos[1] = infos[total - 1];
    work->infos.count = 2;
}
