/* neon.h: gives the helpers of portable.h on the four lanes of 64-bit Arm. Needs a build for it. */
#pragma once
#include <arm_neon.h>

#include "vector/lane_types.h"

HOT lanes widen_bytes(const uint8_t *from) {
    uint32_t four;
    memcpy(&four, from, 4);
    return vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(four))));
}

HOT lanes widen_shorts(const uint16_t *from) { return vmovl_u16(vld1_u16(from)); }

HOT void store_shorts(uint16_t *to, lanes values) { vst1_u16(to, vmovn_u32(values)); }

/* NEON cannot collect a bit from each lane, so each keeps its own bit and they are added up. */
HOT lane_bits movemask(lanes comparison) { return vaddvq_u32(comparison & (lanes){1, 2, 4, 8}); }

HOT lane_bits lanes_equal(lanes a, lanes b) { return movemask(vceqq_u32(a, b)); }

HOT lane_bits lanes_sharing(lanes a, lanes b) { return movemask(vtstq_u32(a, b)); }

HOT lanes if_below(lanes a, lanes b, lanes then, lanes otherwise) {
    return vbslq_u32(vcltq_u32(a, b), then, otherwise);
}

HOT lanes lanes_min(lanes a, lanes b) { return vminq_u32(a, b); }

HOT lanes lanes_max(lanes a, lanes b) { return vmaxq_u32(a, b); }

/* A table holds the permutation of bytes for each choice of lanes. */
HOT lanes left_pack(lanes values, lane_bits chosen) {
    enum { A = 0x03020100, B = 0x07060504, C = 0x0B0A0908, D = 0x0F0E0D0C };
    static const uint32_t orders[16][4] = {
        {A, A, A, A}, {A, A, A, A}, {B, A, A, A}, {A, B, A, A}, {C, A, A, A}, {A, C, A, A},
        {B, C, A, A}, {A, B, C, A}, {D, A, A, A}, {A, D, A, A}, {B, D, A, A}, {A, B, D, A},
        {C, D, A, A}, {A, C, D, A}, {B, C, D, A}, {A, B, C, D},
    };
    return (lanes)vqtbl1q_u8((uint8x16_t)values, (uint8x16_t)load_lanes(orders[chosen]));
}

HOT lanes running_sums(lanes values) {
    values += vextq_u32(all_lanes(0), values, 3);
    return values + vextq_u32(all_lanes(0), values, 2);
}

HOT lanes spread_last(lanes values) { return vdupq_laneq_u32(values, 3); }

HOT uint32_t lowest_lane(lanes values) { return vminvq_u32(values); }

HOT lanes look_up_bytes(const uint32_t table[256], const uint8_t *bytes) {
    return (lanes){table[bytes[0]], table[bytes[1]], table[bytes[2]], table[bytes[3]]};
}

HOT lanes gather(const void *table, const uint32_t *indexes, size_t scale) {
    lanes found = all_lanes(0);
    UNROLLED for (int i = 0; i < LANES; i++) {
        uint32_t word;
        memcpy(&word, (const char *)table + scale * indexes[i], 4);
        found[i] = word;
    }
    return found;
}

HOT void gather_pairs(const void *table, const uint32_t *indexes, lanes *first, lanes *second) {
    const uint32_t *words = table;
    lanes low = vcombine_u32(vld1_u32(words + indexes[0]), vld1_u32(words + indexes[1]));
    lanes high = vcombine_u32(vld1_u32(words + indexes[2]), vld1_u32(words + indexes[3]));
    *first = vuzp1q_u32(low, high);
    *second = vuzp2q_u32(low, high);
}

/* Half `which` of 32 bytes. */
HOT lanes load_half(const void *bytes, int which) {
    return load_lanes((const char *)bytes + 16 * which);
}

HOT bool masked_equal(const void *bytes, const void *mask, const void *others) {
    lanes low = (load_half(bytes, 0) & load_half(mask, 0)) ^ load_half(others, 0);
    lanes high = (load_half(bytes, 1) & load_half(mask, 1)) ^ load_half(others, 1);
    return !vmaxvq_u32(low | high);
}

HOT void copy_masked(void *to, const void *bytes, const void *mask) {
    lanes low = load_half(bytes, 0) & load_half(mask, 0);
    lanes high = load_half(bytes, 1) & load_half(mask, 1);
    store_lanes(to, low);
    store_lanes((char *)to + 16, high);
}
