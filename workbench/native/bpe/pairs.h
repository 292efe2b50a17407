/* pairs.h: gives `rank_of`: the rank of the merge of two tokens, with no probing and no branch.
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

HOT uint64_t hash_of_key(uint64_t key) { return key * 0x9E3779B97F4A7C15; }

HOT size_t slot_of(const pair_table *pairs, uint64_t hash, uint16_t pilot) {
    return (hash ^ pilot * 0x517CC1B727220A95ull) * 0xD6E8FEB86659FD93 >> pairs->slot_shift;
}

HOT uint32_t filter_bit(uint64_t hash) { return 1u << 16 << (hash >> 36 & 15); }

/* The only slot that can hold the key. Any will do for one that is not in the table. */
HOT size_t find_slot(const pair_table *pairs, uint64_t key) {
    uint64_t hash = hash_of_key(key);
    uint32_t bucket = pairs->buckets[hash >> pairs->bucket_shift];
    return slot_of(pairs, hash, bucket) & -(size_t)!!(bucket & filter_bit(hash));
}

HOT uint32_t rank_in(uint64_t slot, uint64_t key) {
    uint64_t rank = slot ^ key << RANK_BITS; /* the key cancels out, if it is this one */
    return rank < NO_RANK ? rank : NO_RANK;
}

HOT uint32_t rank_of(const pair_table *pairs, uint32_t left, uint32_t right) {
    uint64_t key = pair_key(left, right);
    return rank_in(pairs->slots[find_slot(pairs, key)], key);
}

/* In many vocabularies the tokens come in the order of their merges, which saves a cache miss. */
HOT uint32_t merged_by(const bpe_model *model, uint32_t rank) {
    return model->merged ? model->merged[rank] : rank;
}
