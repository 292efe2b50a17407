/* viterbi.h: the search that every layout shares. From each character, walk the trie as far as
 * the word allows, and offer each piece met on the way to the position where it ends.
 * Needs `layout`, `build`, `step` and `piece_at` before it, so that `step` is inlined into the
 * loop. Gives `search`, and with plain_stage.h a whole encoder. */
#pragma once

static inline void search(const layout *trie, search_scratch *scratch, const uint8_t *word,
                          size_t size, u32_buffer *ids) {
    const unigram_model *model = scratch->model;
    path_end *best = start_lattice(scratch, size, 0);
    for (size_t start = 0, next; start < size; start = next) {
        next = start + utf8_size(word[start]);
        bool known = false; /* whether this character is a piece by itself */
        node_id node = ROOT;
        for (size_t end = start + 1; end <= size; end++) {
            node = step(trie, node, word[end - 1]);
            if (node == NO_NODE) break;
            piece found = piece_at(trie, node);
            if (found.id == NO_TOKEN) continue;
            offer(best, start, end, found.id, found.score);
            known |= end == next;
        }
        if (!known) offer(best, start, next, model->unknown_id, model->unknown_score);
    }
    backtrack(scratch, word, size, ids);
}

#include "unigram/plain_stage.h"
