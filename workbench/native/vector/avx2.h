/* avx2.h: gives the helpers of portable.h on eight lanes. Needs a build for AVX2. */
#pragma once
#include "vector/x86.h"

HOT lanes widen_bytes(const uint8_t *from) {
    return (lanes)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)from));
}

HOT lanes widen_shorts(const uint16_t *from) {
    return (lanes)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)from));
}

HOT void store_shorts(uint16_t *to, lanes values) {
    __m128i low = _mm256_castsi256_si128((__m256i)values);
    _mm_storeu_si128((void *)to,
                     _mm_packus_epi32(low, _mm256_extracti128_si256((__m256i)values, 1)));
}

HOT lane_bits lanes_equal(lanes a, lanes b) { return _mm256_movemask_ps((__m256)(a == b)); }

HOT lane_bits lanes_sharing(lanes a, lanes b) { return lanes_equal(a & b, all_lanes(0)) ^ 0xFF; }

HOT lanes lanes_min(lanes a, lanes b) { return (lanes)_mm256_min_epu32((__m256i)a, (__m256i)b); }

HOT lanes lanes_max(lanes a, lanes b) { return (lanes)_mm256_max_epu32((__m256i)a, (__m256i)b); }

HOT lanes if_below(lanes a, lanes b, lanes then, lanes otherwise) {
    __m256 not_below = (__m256)(lanes_min(a, b) == b);
    return (lanes)_mm256_blendv_ps((__m256)then, (__m256)otherwise, not_below);
}

/* AVX2 cannot pack, so a table holds the permutation for each choice of lanes. */
static uint8_t packing_orders[256][8];

__attribute__((constructor)) static void fill_packing_orders(void) {
    for (int chosen = 0; chosen < 256; chosen++)
        for (int lane = 0, count = 0; lane < 8; lane++) {
            if (!(chosen >> lane & 1)) continue;
            packing_orders[chosen][count] = lane;
            count++;
        }
}

HOT lanes left_pack(lanes values, lane_bits chosen) {
    __m256i order = (__m256i)widen_bytes(packing_orders[chosen]);
    return (lanes)_mm256_permutevar8x32_epi32((__m256i)values, order);
}

HOT lanes running_sums(lanes values) {
    values += (lanes)_mm256_slli_si256((__m256i)values, 4);
    values += (lanes)_mm256_slli_si256((__m256i)values, 8);
    __m256i halves = _mm256_shuffle_epi32((__m256i)values, 0xFF);
    return values + (lanes)_mm256_permute2x128_si256(halves, halves, 0x08);
}

HOT lanes spread_last(lanes values) {
    return (lanes)_mm256_permutevar8x32_epi32((__m256i)values, _mm256_set1_epi32(7));
}

HOT uint32_t lowest_lane(lanes values) {
    __m128i low = _mm256_castsi256_si128((__m256i)values);
    low = _mm_min_epu32(low, _mm256_extracti128_si256((__m256i)values, 1));
    low = _mm_min_epu32(low, _mm_shuffle_epi32(low, _MM_SHUFFLE(1, 0, 3, 2)));
    return _mm_cvtsi128_si32(_mm_min_epu32(low, _mm_shuffle_epi32(low, _MM_SHUFFLE(2, 3, 0, 1))));
}

HOT lanes look_up_bytes(const uint32_t table[256], const uint8_t *bytes) {
    uint64_t eight; /* one load and some shifts, since loads are the scarcer resource */
    uint32_t indexes[8];
    memcpy(&eight, bytes, 8);
    UNROLLED for (int i = 0; i < 8; i++) indexes[i] = eight >> 8 * i & 0xFF;
    return (lanes)gather_eight((const char *)table, indexes, 4);
}

HOT lanes gather(const void *table, const uint32_t *indexes, size_t scale) {
    return (lanes)gather_eight(table, indexes, scale);
}

HOT void gather_pairs(const void *table, const uint32_t *indexes, lanes *first, lanes *second) {
    __m256 a = (__m256)gather_four_pairs(table, indexes);
    __m256 b = (__m256)gather_four_pairs(table, indexes + 2);
    *first = (lanes)_mm256_shuffle_ps(a, b, _MM_SHUFFLE(2, 0, 2, 0));
    *second = (lanes)_mm256_shuffle_ps(a, b, _MM_SHUFFLE(3, 1, 3, 1));
}
