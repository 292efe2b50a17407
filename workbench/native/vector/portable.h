/* portable.h: gives the operations that C has no operator for, in plain C, on four lanes. */
#pragma once
#include "vector/lane_types.h"

#define EACH_LANE(lane) for (int lane = 0; lane < LANES; lane++)

HOT lanes widen_bytes(const uint8_t *from) { return (lanes){from[0], from[1], from[2], from[3]}; }

HOT lanes widen_shorts(const uint16_t *from) { return (lanes){from[0], from[1], from[2], from[3]}; }

/* Every lane must be below 65,536. */
HOT void store_shorts(uint16_t *to, lanes values) { EACH_LANE(i) to[i] = values[i]; }

HOT lane_bits lanes_equal(lanes a, lanes b) {
    lane_bits bits = 0;
    EACH_LANE(i) bits |= (lane_bits)(a[i] == b[i]) << i;
    return bits;
}

/* The lanes in which `a` and `b` have a bit in common. */
HOT lane_bits lanes_sharing(lanes a, lanes b) {
    return lanes_equal(a & b, all_lanes(0)) ^ first_lanes(LANES);
}

/* a < b ? then : otherwise. Like the next two, it compares without sign. */
HOT lanes if_below(lanes a, lanes b, lanes then, lanes otherwise) {
    lanes below = (lanes)(a < b);
    return (then & below) | (otherwise & ~below);
}

HOT lanes lanes_min(lanes a, lanes b) { return if_below(a, b, a, b); }

HOT lanes lanes_max(lanes a, lanes b) { return if_below(a, b, b, a); }

/* The chosen lanes, moved to the front. Each lane after them is zero or a lane of `values`. */
HOT lanes left_pack(lanes values, lane_bits chosen) {
    uint32_t packed[LANES] = {0}, count = 0;
    EACH_LANE(i) {
        packed[count] = values[i];
        count += chosen >> i & 1;
    }
    return load_lanes(packed);
}

/* Each lane plus all the lanes before it. */
HOT lanes running_sums(lanes values) {
    for (int i = 1; i < LANES; i++) values[i] += values[i - 1];
    return values;
}

/* The last lane, in every lane. */
HOT lanes spread_last(lanes values) { return all_lanes(values[LANES - 1]); }

/* The least of all lanes. */
HOT uint32_t lowest_lane(lanes values) {
    uint32_t lowest = values[0];
    EACH_LANE(i) lowest = values[i] < lowest ? values[i] : lowest;
    return lowest;
}

/* table[byte] for LANES bytes. */
HOT lanes look_up_bytes(const uint32_t table[256], const uint8_t *bytes) {
    return (lanes){table[bytes[0]], table[bytes[1]], table[bytes[2]], table[bytes[3]]};
}

/* The 32 bits at `table + scale * index`, for each of LANES indexes. */
HOT lanes gather(const void *table, const uint32_t *indexes, size_t scale) {
    uint32_t found[LANES];
    EACH_LANE(i) memcpy(&found[i], (const char *)table + scale * indexes[i], 4);
    return load_lanes(found);
}

/* The 32-bit word at each index, and the word after it. */
HOT void gather_pairs(const void *table, const uint32_t *indexes, lanes *first, lanes *second) {
    *first = gather(table, indexes, 4);
    *second = gather((const char *)table + 4, indexes, 4);
}

/* Whether 32 bytes, under a mask, equal 32 others. */
HOT bool masked_equal(const void *bytes, const void *mask, const void *others) {
    uint64_t a[4], m[4], b[4], difference = 0;
    memcpy(a, bytes, 32);
    memcpy(m, mask, 32);
    memcpy(b, others, 32);
    for (int i = 0; i < 4; i++) difference |= (a[i] & m[i]) ^ b[i];
    return !difference;
}

/* Copy 32 bytes, under a mask. */
HOT void copy_masked(void *to, const void *bytes, const void *mask) {
    uint64_t a[4], m[4];
    memcpy(a, bytes, 32);
    memcpy(m, mask, 32);
    for (int i = 0; i < 4; i++) a[i] &= m[i];
    memcpy(to, a, 32);
}
