/* pairs.h: gives `rank_of` and `rank_pairs`: the rank of two tokens' merge, with no branch.
 *
 *   bucket: [ filter: 16 | pilot: 16 ]        slot: [ left: 21 | right: 21 | rank: 22 ]
 *
 * The pairs are known in advance, so the hash can be perfect. They fall into small buckets, and
 * each bucket has a pilot: a number, found by trial, that sends all its pairs to free slots.
 * Most pairs have no merge. The filter tells most of those, and spares them a cache miss. */
#pragma once
#include "bpe/model.h"
#include "vector/lanes.h"

#define ID_BITS 21
#define RANK_BITS 22
#define NO_RANK ((1u << RANK_BITS) - 1)

HOT uint64_t pair_key(uint32_t left, uint32_t right) { return (uint64_t)left << ID_BITS | right; }

/* Two hashes of a pair, and the steps after them. Macros, since they serve numbers and lanes. */
#define bucket_of(pairs, left, right) \
    (((left) * 0x9E3779B1u + (right) * 0x6C8E9CF5u) >> (pairs)->bucket_shift)
#define second_hash(left, right) ((left) * 0xC2B2AE3Du + (right) * 0x27D4EB2Fu)
#define slot_of(pairs, hash, pilot) (((hash) ^ (pilot)) * 0x85EBCA6Bu >> (pairs)->slot_shift)
#define filter_place(hash) (16 + ((hash) >> 28))

HOT uint32_t rank_of(const pair_table *pairs, uint32_t left, uint32_t right) {
    uint32_t bucket = pairs->buckets[bucket_of(pairs, left, right)];
    uint32_t hash = second_hash(left, right), passes = bucket >> filter_place(hash) & 1;
    /* The only slot that can hold the pair. Any will do for one that is not in the table. */
    uint64_t slot = pairs->slots[slot_of(pairs, hash, bucket & 0xFFFF) & -passes];
    uint64_t rank = slot ^ pair_key(left, right) << RANK_BITS; /* the key cancels, if it is this */
    return rank < NO_RANK ? rank : NO_RANK;
}

/* The same for `count` pairs, a vector at a time. Each step is a loop of its own, so that many
 * look-ups are under way at once. `ranks` holds the buckets and the slots in between. */
HOT void rank_pairs(const pair_table *table, const uint32_t *lefts, const uint32_t *rights,
                    size_t count, uint32_t *restrict ranks) {
    const pair_table pairs = *table;
    for (size_t i = 0; i < count; i += LANES)
        store_lanes(ranks + i, bucket_of(&pairs, load_lanes(lefts + i), load_lanes(rights + i)));
    for (size_t i = 0; i < count; i += LANES) {
        lanes bucket = gather(pairs.buckets, ranks + i, sizeof *pairs.buckets);
        lanes hash = second_hash(load_lanes(lefts + i), load_lanes(rights + i));
        lanes passes = bucket >> filter_place(hash) & 1;
        store_lanes(ranks + i, 2 * slot_of(&pairs, hash, bucket & 0xFFFF) & -passes);
    }
    for (size_t i = 0; i < count; i += LANES) {
        lanes low, high, left = load_lanes(lefts + i), right = load_lanes(rights + i);
        gather_pairs(pairs.slots, ranks + i, &low, &high);
        lanes key_high = left << (32 - ID_BITS) | right >> (32 - RANK_BITS);
        lanes rank = (low ^ right << RANK_BITS) | (lanes)(high != key_high);
        store_lanes(ranks + i, lanes_min(rank, all_lanes(NO_RANK)));
    }
}

/* In many vocabularies the tokens come in the order of their merges, which saves a cache miss. */
HOT uint32_t merged_by(const bpe_model *model, uint32_t rank) {
    return model->merged ? model->merged[rank] : rank;
}
