/* longest_match.h: take the longest piece that fits, again and again.
 * "##" is never spelled out: later pieces start at its node of the trie. */
#pragma once
#include "wordpiece/family.h"

/* Write the ids of one word, and return how many. `ends`, unless NULL, gets where each ends. */
HOT size_t match_word(const tables *built, const symbol *text, size_t length, uint32_t *ids,
                      uint32_t *ends) {
    const wordpiece_model *model = built->model;
    const symbol_node *nodes = built->symbols.nodes;
    size_t count = 0, start = 0;
    while (start < length && length <= model->longest_word) {
        symbol_node node = nodes[start ? model->continuation : 0];
        size_t end = start;
        for (size_t at = start; at < length && descend(nodes, &node, text[at] & SYMBOL_MASK); at++)
            if (node_is_piece(node)) ids[count] = node.id, end = at + 1;
        if (end == start) break;
        if (ends) ends[count] = end;
        count++, start = end;
    }
    if (start == length) return count;
    if (model->unknown_id == NO_TOKEN) fail(NO_UNKNOWN_TOKEN);
    if (ends) ends[0] = length;
    return ids[0] = model->unknown_id, 1; /* one dead end makes the whole word unknown */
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
