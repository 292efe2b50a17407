/* rounds.h: merge a batch of segments with no queue, and no branch that depends on the text.
 *
 *   ids     | _ t h e | _ c a t | ...        the atoms of all segments, between walls
 *   ranks     7 9 4 -   3 8 5 -              of each atom's merge with the next
 *
 * In one round, every segment that can still merge does so once. Its best merge is the least of a
 * vector of ranks, and a mask of the atoms that are alive gives the neighbours. The look-ups of
 * one round do not wait for each other, so their cache misses overlap. */
#pragma once
#include "bpe/family.h"

#define PLACE_BITS 6
#define MOST_ATOMS ((1 << PLACE_BITS) - 2) /* a longer segment is left to the queue */
#define MERGED_AWAY (WALL + 1)
#define PLACES ((IDS_PER_SYMBOL + 1) * BATCH + 64)

typedef struct {
    uint64_t alive;       /* bit 0 is the wall before it, and the highest the wall after */
    uint16_t wall, atoms; /* where it starts, and how many atoms it had */
    uint32_t best;        /* [ rank | place ] */
} merging;

typedef struct merge_rounds {
    uint32_t ids[PLACES], ranks[PLACES];
    uint16_t walls[BATCH + 2];
    merging active[BATCH + 1];
} merge_rounds;

static inline void doubt(batch_result *found, size_t segment) {
    found->doubted[segment] = found->any_doubted = true;
}

/* Returns the place of the last wall. */
static inline size_t lay_out_atoms(const bpe_model *model, merge_rounds *restrict rounds,
                                   const symbol *text, size_t length, batch_result *found) {
    size_t place = 0, segments = 0;
    for (size_t at = 0; at < length; at++) {
        size_t starts = text[at] >> 15, own = text[at] & SYMBOL_MASK;
        rounds->ids[place] = WALL, rounds->walls[segments] = place;
        place += starts, segments += starts;
        memcpy(rounds->ids + place, model->atoms + IDS_PER_SYMBOL * own, 4 * IDS_PER_SYMBOL);
        place += model->atom_counts[own];
        if (unlikely(!model->atom_counts[own])) doubt(found, segments - 1);
    }
    rounds->ids[place] = WALL, rounds->walls[found->segments = segments] = place;
    return place;
}

/* Leave one atom of each segment that `ignore_merges` makes a single token. */
static inline void take_whole_tokens(workspace *work, merge_rounds *rounds, const symbol *text,
                                     size_t segments) {
    for (size_t i = 0, start = 0, end; i < segments; i++, start = end) {
        for (end = start + 1; !(text[end] & CUT);) end++;
        size_t size = spell(work, text + start, end - start), first = rounds->walls[i] + 1;
        uint32_t id = whole_token(work->tables->model, work->own.bytes.items, size);
        for (size_t place = first; id != NO_TOKEN && place < rounds->walls[i + 1]; place++)
            rounds->ids[place] = place == first ? id : MERGED_AWAY;
    }
}

/* Note the best merge of each segment, keep those that have one, and return how many. */
static inline size_t choose_merges(merge_rounds *restrict rounds, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        merging segment = rounds->active[i];
        lanes best = all_lanes(UINT32_MAX), place = lane_numbers() + 1;
        const uint32_t *ranks = rounds->ranks + segment.wall + 1;
        do { /* sixteen places at a time, which is nearly always enough */
            UNROLLED for (int v = 0; v < 16 / LANES; v++, ranks += LANES, place += LANES) {
                lanes lower = lanes_min(best, load_lanes(ranks) << PLACE_BITS | place);
                best = if_below(place, all_lanes(segment.atoms), lower, best);
            }
        } while (unlikely(ranks < rounds->ranks + segment.wall + segment.atoms));
        segment.best = lowest_lane(best);
        rounds->active[kept] = segment;
        kept += segment.best < NO_RANK << PLACE_BITS;
    }
    return kept;
}

static inline void merge_once(const bpe_model *model, merge_rounds *restrict rounds, size_t count) {
    const pair_table pairs = model->pairs;
    for (merging *segment = rounds->active; segment < rounds->active + count; segment++) {
        uint32_t *ids = rounds->ids + segment->wall, *ranks = rounds->ranks + segment->wall;
        uint32_t at = segment->best % (1 << PLACE_BITS),
                 id = model->merged[segment->best >> PLACE_BITS];
        uint64_t later = segment->alive & ~1ull << at,
                 earlier = segment->alive & ((1ull << at) - 1);
        uint32_t right = __builtin_ctzll(later), next = __builtin_ctzll(later & (later - 1));
        uint32_t previous = 63 - __builtin_clzll(earlier);
        segment->alive ^= 1ull << right;
        ids[at] = id, ids[right] = MERGED_AWAY, ranks[right] = NO_RANK;
        ranks[previous] = rank_of(&pairs, ids[previous], id);
        ranks[at] = rank_of(&pairs, id, ids[next]);
    }
}

/* Drop the walls and what was merged away. A wall's place among the rest gives the bounds. */
static inline void collect_ids(const merge_rounds *rounds, size_t last,
                               batch_result *restrict found) {
    size_t count = 0, walls = 0;
    for (size_t at = 0; at <= last; at += LANES) {
        lanes ids = load_lanes(rounds->ids + at);
        lanes is_token = if_below(ids, all_lanes(WALL), all_lanes(1), all_lanes(0));
        lane_bits inside = first_lanes(last + 1 - at);
        walls = append_lanes(found->bounds, walls, running_sums(is_token) + (uint32_t)count,
                             inside & lanes_equal(ids, all_lanes(WALL)));
        count = append_lanes(found->ids, count, ids, inside & lanes_sharing(is_token, is_token));
    }
}

static inline void search_batch(workspace *work, const symbol *text, size_t length,
                                batch_result *found) {
    if (unlikely(!work->own.rounds))
        work->own.rounds = allocate_scratch(work, sizeof(merge_rounds));
    merge_rounds *restrict rounds = work->own.rounds;
    const bpe_model *model = work->tables->model;
    const pair_table pairs = model->pairs;
    enter_phase(PHASE_SEARCH);
    size_t last = lay_out_atoms(model, rounds, text, length, found), count = found->segments;
    if (model->whole) take_whole_tokens(work, rounds, text, count);
    SCALAR_LOOP(at, last) rounds->ranks[at] = rank_of(&pairs, rounds->ids[at], rounds->ids[at + 1]);
    for (size_t i = 0; i < count; i++) {
        size_t atoms = rounds->walls[i + 1] - rounds->walls[i] - 1;
        if (unlikely(atoms > MOST_ATOMS)) doubt(found, i), atoms = 0;
        rounds->active[i] = (merging){~0ull >> (MOST_ATOMS - atoms), rounds->walls[i], atoms, 0};
    }
    while ((count = choose_merges(rounds, count))) merge_once(model, rounds, count);
    collect_ids(rounds, last, found);
}
