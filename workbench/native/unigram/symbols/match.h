/* match.h: gives `match_pieces`, which finds every piece of a batch, breadth first.
 * All walks take their first step, then those still alive take their second, and so on. The
 * survivors are left-packed, so the end of a walk is data and not a branch, and the loads of one
 * round do not wait for each other: their cache misses overlap. */
#pragma once
#include "unigram/symbols/lane_search.h"

/* Addressing cannot scale by twelve, so the lists count 32-bit words. */
HOT lanes words_before(lanes slot) { return slot * (uint32_t)(sizeof(symbol_node) / 4); }

/* Which walks may go on with the `next` symbol. The filter spares most failing steps their load. */
HOT lane_bits may_continue(lanes base_filter, lanes next) {
    return lanes_sharing(base_filter >> next % FILTER_BITS & ~next >> 15, all_lanes(1));
}

/* Take step `depth + 1` of `count` walks, and return how many go on. */
HOT size_t match_round(lane_search *restrict search, const symbol_node *nodes, const symbol *text,
                       size_t depth, size_t count) {
    const uint32_t *slots = search->slots + depth * BATCH;
    uint32_t *next_slots = search->slots + (depth + 1) * BATCH;
    size_t alive = 0, matches = 0;
    lanes item = (lane_numbers() + (uint32_t)(depth * BATCH)) << ITEM_SHIFT;
    for (size_t i = 0; i < count; i += LANES) {
        lanes label_cost, base_filter;
        gather_pairs(nodes, slots + i, &label_cost, &base_filter);
        lanes positions = depth ? load_lanes(search->positions + i) : lane_numbers() + (uint32_t)i;
        lanes cells = load_lanes((depth ? search->cells : search->cell_of) + i);
        lanes two = depth ? gather(text + depth, search->positions + i, sizeof(symbol))
                          : widen_shorts(text + i) | widen_shorts(text + i + 1) << 16;
        lanes next = two >> 16, cost = label_cost ^ two << COST_BITS; /* the label cancels out */
        lane_bits found = first_lanes(count - i) & ~lanes_sharing(cost, all_lanes(~NO_COST));
        lane_bits pieces = found & ~lanes_equal(cost, all_lanes(NO_COST));
        lane_bits going = found & may_continue(base_filter, next);

        if (depth) {
            append_lanes(search->matched_cells, matches, cells, pieces);
            matches = append_lanes(search->matched, matches, ~(item | cost), pieces);
        } else { /* every symbol is a piece, or has a placeholder */
            found = first_lanes(count - i);
            going = found & may_continue(base_filter, next);
            store_lanes(search->matched + i, ~(item | cost));
        }
        append_lanes(search->positions, alive, positions, going);
        append_lanes(search->cells, alive, cells, going);
        alive = append_lanes(next_slots, alive, words_before((base_filter >> FILTER_BITS) + next),
                             going);
        item += LANES << ITEM_SHIFT;
    }
    store_lanes(next_slots + alive, all_lanes(0));
    store_lanes(search->positions + alive, all_lanes(0));

    uint32_t *plane = (uint32_t *)(search->planes[depth] + depth);
    const uint32_t *cells = depth ? search->matched_cells : search->cell_of;
    SCALAR_LOOP(i, depth ? matches : count) plane[cells[i]] = search->matched[i];
    return alive;
}

static inline void match_pieces(lane_search *search, const symbol_node *nodes, const symbol *text,
                                size_t length) {
    for (size_t at = 0; at < length; at += LANES)
        store_lanes(search->slots + at,
                    words_before((widen_shorts(text + at) & SYMBOL_MASK) + node_base(nodes[0])));
    store_lanes(search->slots + length, all_lanes(0));
    size_t alive = match_round(search, nodes, text, 0, length), depth = 1;
    for (; alive && depth < MAX_DEPTH; depth++)
        alive = match_round(search, nodes, text, depth, alive);
    search->deepest = depth;
    search->too_long = alive;
}
