/* avx512.h: gives the helpers of portable.h on sixteen lanes. Needs a build for AVX-512. */
#pragma once
#include "vector/x86.h"

HOT lanes widen_bytes(const uint8_t *from) {
    return (lanes)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)from));
}

HOT lanes widen_shorts(const uint16_t *from) {
    return (lanes)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)from));
}

HOT void store_shorts(uint16_t *to, lanes values) {
    _mm256_storeu_si256((void *)to, _mm512_cvtepi32_epi16((__m512i)values));
}

HOT lane_bits lanes_equal(lanes a, lanes b) {
    return _mm512_cmpeq_epi32_mask((__m512i)a, (__m512i)b);
}

HOT lane_bits lanes_sharing(lanes a, lanes b) {
    return _mm512_test_epi32_mask((__m512i)a, (__m512i)b);
}

HOT lanes lanes_min(lanes a, lanes b) { return (lanes)_mm512_min_epu32((__m512i)a, (__m512i)b); }

HOT lanes lanes_max(lanes a, lanes b) { return (lanes)_mm512_max_epu32((__m512i)a, (__m512i)b); }

HOT lanes if_below(lanes a, lanes b, lanes then, lanes otherwise) {
    __mmask16 below = _mm512_cmplt_epu32_mask((__m512i)a, (__m512i)b);
    return (lanes)_mm512_mask_blend_epi32(below, (__m512i)otherwise, (__m512i)then);
}

/* Packs in a register: the form that packs straight to memory is microcoded on Zen 4. */
HOT lanes left_pack(lanes values, lane_bits chosen) {
    return (lanes)_mm512_mask_compress_epi32((__m512i)values, chosen, (__m512i)values);
}

HOT lanes running_sums(lanes values) {
#define MOVED_UP(by) (lanes) _mm512_alignr_epi32((__m512i)values, _mm512_setzero_si512(), 16 - by)
    values += MOVED_UP(1);
    values += MOVED_UP(2);
    values += MOVED_UP(4);
    return values + MOVED_UP(8);
#undef MOVED_UP
}

HOT lanes spread_last(lanes values) {
    return (lanes)_mm512_permutexvar_epi32(_mm512_set1_epi32(15), (__m512i)values);
}

HOT uint32_t lowest_lane(lanes values) { return _mm512_reduce_min_epu32((__m512i)values); }

/* The table fits sixteen registers, and one permutation picks from two. */
HOT lanes look_up_bytes(const uint32_t table[256], const uint8_t *bytes) {
    __m512i index = (__m512i)widen_bytes(bytes), found[8];
    UNROLLED for (int i = 0; i < 8; i++)
        found[i] = _mm512_permutex2var_epi32(_mm512_loadu_si512(table + 32 * i), index,
                                             _mm512_loadu_si512(table + 32 * i + 16));
    UNROLLED for (int level = 0; level < 3; level++) {
        int left = 4 >> level;
        __mmask16 odd = _mm512_test_epi32_mask(index, _mm512_set1_epi32(32 << level));
        UNROLLED for (int i = 0; i < left; i++)
            found[i] = _mm512_mask_blend_epi32(odd, found[2 * i], found[2 * i + 1]);
    }
    return (lanes)found[0];
}

HOT __m512i join_halves(__m256i low, __m256i high) {
    return _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}

HOT lanes gather(const void *table, const uint32_t *indexes, size_t scale) {
    return (lanes)join_halves(gather_eight(table, indexes, scale),
                              gather_eight(table, indexes + 8, scale));
}

HOT void gather_pairs(const void *table, const uint32_t *indexes, lanes *first, lanes *second) {
    __m512 a = (__m512)join_halves(gather_four_pairs(table, indexes),
                                   gather_four_pairs(table, indexes + 8));
    __m512 b = (__m512)join_halves(gather_four_pairs(table, indexes + 2),
                                   gather_four_pairs(table, indexes + 10));
    *first = (lanes)_mm512_shuffle_ps(a, b, _MM_SHUFFLE(2, 0, 2, 0));
    *second = (lanes)_mm512_shuffle_ps(a, b, _MM_SHUFFLE(3, 1, 3, 1));
}
