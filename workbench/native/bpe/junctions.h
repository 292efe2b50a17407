/* junctions.h: gives the tests on `junction_tables`, which Python's builder shares.
 *
 *   pair set:  [ 32 bits ] [ 32 bits ] ...     a pair of numbers sets two bits of one word
 *   leads:     [ groups that a merge can join to this symbol: 27 | its own group: 5 ]
 *
 * A pair set is a Bloom filter: it may hold a pair that was never added, but loses none.
 * A token that ends with a first byte alone stands for thousands of characters, which would fill
 * the set. So those junctions go by `leads`, where a group is the characters of one first byte. */
#pragma once
#include "bpe/model.h"
#include "vector/lanes.h"

HOT lanes hash_pairs(lanes left, lanes right) {
    lanes mixed = ((left << 16 | left >> 16) ^ right) * 0x9E3779B1;
    return (mixed ^ mixed >> 15) * 0x85EBCA6B;
}

HOT lanes word_of(const pair_set *set, lanes hash) { return hash >> set->shift; }

HOT lanes bits_of(lanes hash) {
    return all_lanes(1) << (hash >> 4 & 31) | all_lanes(1) << (hash >> 9 & 31);
}

/* All ones in the lanes whose pair the set may hold. */
HOT lanes may_hold(const pair_set *set, lanes left, lanes right) {
    lanes hash = hash_pairs(left, right), bits = bits_of(hash);
    return (lanes)((look_up_lanes(set->words, word_of(set, hash)) & bits) == bits);
}

/* All ones in the lanes where some merge may span the two symbols. */
HOT lanes may_join(const junction_tables *junctions, lanes before, lanes here) {
    lanes group = look_up_lanes(junctions->leads, here) & 31;
    lanes by_lead = look_up_lanes(junctions->leads, before) >> group & 1;
    return -by_lead | may_hold(&junctions->joined, before, here);
}
