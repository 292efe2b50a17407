/* collect.h: gives `collect_ids`: from the winners in their lanes to ids in the text's order. */
#pragma once
#include "unigram/symbols/lane_search.h"

/* Mark the segments that hold a close call, or a walk that outlasted MAX_DEPTH steps. */
__attribute__((noinline)) static void mark_inexact(const lane_search *search, const symbol *text,
                                                   const uint32_t *tokens, batch_result *found) {
    found->any_needs_exact_search = true;
    for (size_t segment = 0; segment < found->segments; segment++)
        for (size_t i = found->bounds[segment]; i < found->bounds[segment + 1]; i++)
            found->needs_exact_search[segment] |= tokens[i] >> 31;
    for (size_t i = 0, at = 0, segment = 0; i < search->too_long; i++) {
        for (; at < search->positions[i]; at++) segment += text[at + 1] >> 15;
        found->needs_exact_search[segment] = true;
    }
}

__attribute__((noinline)) static void read_ids(uint32_t *ids, const uint32_t *tokens, size_t count,
                                               const uint32_t *slots, const symbol_node *nodes) {
    SCALAR_LOOP(i, count) {
        const uint32_t *node =
            (const uint32_t *)nodes + slots[(tokens[i] & ~CLOSE_CALL) >> ITEM_SHIFT];
        ids[i] = ((const symbol_node *)node)->id;
    }
}

static inline void collect_ids(lane_search *restrict search, const symbol_node *nodes,
                               const symbol *text, size_t length, batch_result *restrict found) {
    uint32_t *tokens = search->matched;
    size_t count = 0, segments = 0;
    lane_bits close_calls = 0;
    for (size_t at = 0; at < length; at += LANES) {
        lanes winner = gather(search->winners, search->cell_of + at, sizeof(uint32_t));
        lane_bits ends = first_lanes(length - at) & lanes_sharing(winner, all_lanes(1));
        close_calls |= ends & lanes_sharing(winner, all_lanes(CLOSE_CALL));
        count = append_lanes(tokens, count, winner | (widen_shorts(text + at + 1) & CUT), ends);
    }
    read_ids(found->ids, tokens, count, search->slots, nodes);
    for (size_t i = 0; i < count; i += LANES) {
        lane_bits last =
            first_lanes(count - i) & lanes_sharing(load_lanes(tokens + i), all_lanes(CUT));
        segments =
            append_lanes(found->bounds + 1, segments, lane_numbers() + (uint32_t)i + 1, last);
    }
    found->segments = segments;
    if (unlikely(close_calls || search->too_long)) mark_inexact(search, text, tokens, found);
}
