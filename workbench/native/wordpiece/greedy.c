/* greedy.c: WordPiece on symbols: take the longest piece that fits, again and again.
 *
 * One look-up normalizes a character and gives its class, and a word is a run of one class, so
 * splitting takes no branch. One trie step matches it. "##" is never spelled out: later pieces
 * start at its node of the trie. Expect a misprediction where each piece ends. */
#define encode_text encode_by_table
#include "wordpiece/family.h"
#include "tokenizer/symbols/by_table.h"
#include "tokenizer/symbols/final_ids.h"

/* Write the ids of one word, and return how many. `ends`, unless NULL, gets where each ends. */
HOT size_t match_word(const tables *built, const symbol *text, size_t length, uint32_t *ids,
                      uint32_t *ends) {
    const wordpiece_model *model = built->model;
    const symbol_node *nodes = built->symbols.nodes;
    size_t count = 0, start = 0;
    while (start < length && length <= model->longest_word) {
        symbol_node node = nodes[start ? model->continuation : 0];
        size_t end = start;
        for (size_t at = start; at < length; at++) {
            if (!descend(nodes, &node, text[at] & SYMBOL_MASK)) break;
            if (!node_is_piece(node)) continue;
            ids[count] = node.id;
            end = at + 1;
        }
        if (end == start) break;
        if (ends) ends[count] = end;
        count++;
        start = end;
    }
    if (start == length) return count;
    if (model->unknown_id == NO_TOKEN) fail(NO_UNKNOWN_TOKEN);
    if (ends) ends[0] = length;
    ids[0] = model->unknown_id; /* one dead end makes the whole word unknown */
    return 1;
}

HOT size_t search_segment(workspace *work, const symbol *word, size_t length, uint32_t *ids) {
    return match_word(work->tables, word, length, ids, NULL);
}

__attribute__((noinline)) static bool append_exactly(workspace *work, const symbol *text,
                                                     size_t length) {
    enter_phase(PHASE_SEARCH);
    uint32_t *out = reserve(work->ids, MIN(length, work->tables->model->longest_word) + 1);
    work->ids->count += match_word(work->tables, text, length, out, NULL);
    return true;
}

static inline void start_span(workspace *work UNUSED) {}

static inline bool is_restart_point(const tables *built UNUSED, char_info before, char_info info) {
    return class_of(before) != class_of(info) || class_of(info) == ISOLATED_CLASS;
}

HOT lanes classes_at(const char_info *infos) {
    return load_lanes(infos) >> CLASS_SHIFT & CLASS_MASK;
}

HOT lanes word_starts(const char_info *infos) {
    lanes class = classes_at(infos);
    return (lanes)((class != classes_at(infos - 1)) | (class == ISOLATED_CLASS));
}

HOT lane_bits blanks(const char_info *infos) {
    return lanes_equal(classes_at(infos), all_lanes(BLANK_CLASS));
}

/* The first info is only context, and the last is kept as that of the next call. */
static inline void cut_segments(workspace *work, bool span_ends UNUSED) {
    uint32_t *infos = work->infos.items;
    size_t total = work->infos.count;
    symbol *out = reserve(&work->symbols, total);
    for (size_t at = 1; at < total; at += LANES) {
        lanes info = load_lanes(infos + at), cut = word_starts(infos + at) & CUT;
        lane_bits kept = first_lanes(total - at) & ~blanks(infos + at);
        store_shorts(out, left_pack((info & 0xFFFF) | cut, kept));
        out += count_lanes(kept);
    }
    work->symbols.count = out - work->symbols.items;
    infos[0] = infos[total - 1];
    work->infos.count = 1;
}
