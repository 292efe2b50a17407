/* rounds.c: merge with no queue, and no branch that depends on the text. Compare cuts.c.
 *
 *   ids     | _ t h e | _ c a t | ...        the atoms of all new segments, between sentinels
 *   ranks     7 9 4 -   3 8 5 -              of each atom's merge with the next
 *
 * In one round, every segment that can still merge does so once. Its best merge is the least of a
 * vector of ranks, and a mask of the atoms that are alive gives the neighbours. The look-ups of
 * one round do not wait for each other, so their cache misses overlap.
 * Expect far fewer mispredictions wherever new words keep coming. */
#ifndef search_batch /* a later stage may name its own of these */
#define search_batch merge_in_rounds
#endif
#ifndef lay_out_atoms
#define lay_out_atoms lay_out_plainly
#endif
#include "bpe/cuts.c"

#define PLACE_BITS 6
#define MAX_ATOMS ((1 << PLACE_BITS) - 2) /* a longer segment is left to the queue */
#define MERGED_AWAY (SENTINEL + 1)
#define PLACES ((IDS_PER_SYMBOL + 1) * BATCH + 64)

typedef struct merge_rounds {
    uint32_t ids[PLACES], ranks[PLACES];

    /* For each segment. The lowest and highest bits of `alive` are the sentinels around it. */
    uint16_t sentinels[BATCH + 2], atoms[BATCH];
    uint64_t alive[BATCH];

    /* For each segment that can still merge: which it is, and [ rank | place ] of its best. */
    uint32_t active[BATCH + 1], best[BATCH + 1];

    /* The pairs that a round has made, and where their ranks go. */
    uint32_t lefts[2 * BATCH + LANES], rights[2 * BATCH + LANES];
    uint32_t new_ranks[2 * BATCH + LANES], new_places[2 * BATCH];
} merge_rounds;

static inline void leave_to_queue(batch_result *found, size_t segment) {
    found->needs_exact_search[segment] = true;
    found->any_needs_exact_search = true;
}

/* Returns the place of the last sentinel. */
static inline size_t lay_out_atoms(const bpe_model *model, merge_rounds *restrict rounds,
                                   const symbol *text, size_t length, batch_result *found);

static inline size_t lay_out_plainly(const bpe_model *model, merge_rounds *restrict rounds,
                                     const symbol *text, size_t length, batch_result *found) {
    size_t place = 0, segments = 0;
    for (size_t at = 0; at < length; at++) {
        size_t starts = text[at] >> 15, current = text[at] & SYMBOL_MASK;
        rounds->ids[place] = SENTINEL;
        rounds->sentinels[segments] = place;
        place += starts;
        segments += starts;
        memcpy(rounds->ids + place, model->atoms + IDS_PER_SYMBOL * current, 4 * IDS_PER_SYMBOL);
        place += model->atom_counts[current];
        if (unlikely(!model->atom_counts[current])) leave_to_queue(found, segments - 1);
    }
    rounds->ids[place] = SENTINEL;
    rounds->sentinels[segments] = place;
    found->segments = segments;
    return place;
}

/* Leave one atom of each segment that `ignore_merges` makes a single token. */
static inline void take_whole_tokens(workspace *work, merge_rounds *rounds, const symbol *text,
                                     size_t segments) {
    for (size_t i = 0, start = 0; i < segments; i++) {
        size_t end = segment_end(text, start);
        size_t size = to_utf8(work, text + start, end - start), first = rounds->sentinels[i] + 1;
        uint32_t id = whole_token(work->tables->model, work->family.bytes.items, size);
        for (size_t place = first; id != NO_TOKEN && place < rounds->sentinels[i + 1]; place++)
            rounds->ids[place] = place == first ? id : MERGED_AWAY;
        start = end;
    }
}

/* Note the best merge of each segment, keep those that have one, and return how many. */
static inline size_t choose_merges(merge_rounds *restrict rounds, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        size_t segment = rounds->active[i], atoms = rounds->atoms[segment], seen = 0;
        const uint32_t *ranks = rounds->ranks + rounds->sentinels[segment] + 1;
        lanes best = all_lanes(UINT32_MAX), place = lane_numbers() + 1;
        do { /* sixteen places at a time, which is nearly always enough */
            UNROLLED for (int v = 0; v < 16 / LANES; v++) {
                lanes lower = lanes_min(best, load_lanes(ranks + seen) << PLACE_BITS | place);
                best = if_below(place, all_lanes(atoms), lower, best);
                seen += LANES;
                place += LANES;
            }
        } while (unlikely(seen + 1 < atoms));
        uint32_t lowest = lowest_lane(best);
        rounds->active[kept] = segment;
        rounds->best[kept] = lowest;
        kept += lowest < NO_RANK << PLACE_BITS;
    }
    return kept;
}

static inline void merge_once(const bpe_model *model, merge_rounds *restrict rounds, size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t segment = rounds->active[i], sentinel = rounds->sentinels[segment];
        uint32_t at = rounds->best[i] % (1 << PLACE_BITS);
        uint32_t id = merged_by(model, rounds->best[i] >> PLACE_BITS);
        uint64_t alive = rounds->alive[segment], later = alive & ~1ull << at;
        size_t right = __builtin_ctzll(later), next = __builtin_ctzll(later & (later - 1));
        size_t previous = 63 - __builtin_clzll(alive & ((1ull << at) - 1));
        uint32_t *ids = rounds->ids + sentinel;
        rounds->lefts[2 * i] = ids[previous];
        rounds->rights[2 * i] = id;
        rounds->lefts[2 * i + 1] = id;
        rounds->rights[2 * i + 1] = ids[next];
        rounds->new_places[2 * i] = sentinel + previous;
        rounds->new_places[2 * i + 1] = sentinel + at;
        rounds->alive[segment] = alive ^ 1ull << right;
        ids[at] = id;
        ids[right] = MERGED_AWAY;
        rounds->ranks[sentinel + right] = NO_RANK;
    }
}

static inline void rank_new_pairs(const pair_table *pairs, merge_rounds *restrict rounds,
                                  size_t count) {
    if (count <= LANES) { /* a vector would first wait for the stores that filled it */
        for (size_t i = 0; i < count; i++)
            rounds->ranks[rounds->new_places[i]] =
                rank_of(pairs, rounds->lefts[i], rounds->rights[i]);
        return;
    }
    rank_pairs(pairs, rounds->lefts, rounds->rights, count, rounds->new_ranks);
    SCALAR_LOOP(i, count) rounds->ranks[rounds->new_places[i]] = rounds->new_ranks[i];
}

/* Drop the sentinels and what was merged away. Their places among the rest give the bounds. */
static inline void collect_ids(const merge_rounds *rounds, size_t last,
                               batch_result *restrict found) {
    size_t count = 0, sentinels = 0;
    for (size_t at = 0; at <= last; at += LANES) {
        lanes ids = load_lanes(rounds->ids + at);
        lanes is_token = if_below(ids, all_lanes(SENTINEL), all_lanes(1), all_lanes(0));
        lane_bits inside = first_lanes(last + 1 - at);
        sentinels = append_lanes(found->bounds, sentinels, running_sums(is_token) + (uint32_t)count,
                             inside & lanes_equal(ids, all_lanes(SENTINEL)));
        count = append_lanes(found->ids, count, ids, inside & lanes_sharing(is_token, is_token));
    }
}

static inline void merge_atoms(const bpe_model *model, merge_rounds *restrict rounds, size_t last,
                               batch_result *found) {
    size_t count = found->segments;
    rank_pairs(&model->pairs, rounds->ids, rounds->ids + 1, last, rounds->ranks);
    for (size_t i = 0; i < count; i++) {
        size_t atoms = rounds->sentinels[i + 1] - rounds->sentinels[i] - 1;
        if (unlikely(atoms > MAX_ATOMS)) {
            leave_to_queue(found, i);
            atoms = 0;
        }
        rounds->active[i] = i;
        rounds->atoms[i] = atoms;
        rounds->alive[i] = ~0ull >> (MAX_ATOMS - atoms);
    }
    while (true) {
        count = choose_merges(rounds, count);
        if (!count) break;
        merge_once(model, rounds, count);
        rank_new_pairs(&model->pairs, rounds, 2 * count);
    }
    collect_ids(rounds, last, found);
}

static inline merge_rounds *start_rounds(workspace *work) {
    if (unlikely(!work->family.rounds))
        work->family.rounds = allocate_scratch(work, sizeof(merge_rounds));
    enter_phase(PHASE_SEARCH);
    return work->family.rounds;
}

static inline void merge_in_rounds(workspace *work, const symbol *text, size_t length,
                                   batch_result *found) {
    const bpe_model *model = work->tables->model;
    merge_rounds *rounds = start_rounds(work);
    size_t last = lay_out_atoms(model, rounds, text, length, found);
    if (model->token_trie) take_whole_tokens(work, rounds, text, found->segments);
    merge_atoms(model, rounds, last, found);
}
