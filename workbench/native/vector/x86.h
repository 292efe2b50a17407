/* x86.h: gives what the AVX2 and AVX-512 helpers share. Needs a build for AVX2 or better. */
#pragma once
#include <immintrin.h>

#include "vector/lane_types.h"

HOT bool masked_equal(const void *bytes, const void *mask, const void *others) {
    __m256i difference = (_mm256_loadu_si256(bytes) & _mm256_loadu_si256(mask)) ^
                         _mm256_loadu_si256(others);
    return _mm256_testz_si256(difference, difference);
}

HOT void copy_masked(void *to, const void *bytes, const void *mask) {
    _mm256_storeu_si256(to, _mm256_loadu_si256(bytes) & _mm256_loadu_si256(mask));
}

/* Gathers are loads that broadcast, blended together. The gather instructions are microcoded
 * on AMD, and on Intel since the fix for Downfall. */
HOT __m256i broadcast_32(const char *from) {
    int32_t value;
    memcpy(&value, from, 4);
    return _mm256_set1_epi32(value);
}

HOT __m256i broadcast_64(const char *from) {
    int64_t value;
    memcpy(&value, from, 8);
    return _mm256_set1_epi64x(value);
}

HOT __m256i gather_eight(const char *table, const uint32_t *indexes, size_t scale) {
#define AT(i) broadcast_32(table + scale * indexes[i])
#define TWO(i) _mm256_blend_epi32(AT(i), AT(i + 1), 0xAA)
    return _mm256_blend_epi32(_mm256_blend_epi32(TWO(0), TWO(2), 0xCC),
                              _mm256_blend_epi32(TWO(4), TWO(6), 0xCC), 0xF0);
#undef TWO
#undef AT
}

/* Records 0, 1, 4 and 5, which is the order that shuffles within 128 bits need. */
HOT __m256i gather_four_pairs(const char *table, const uint32_t *indexes) {
#define AT(i) broadcast_64(table + (size_t)4 * indexes[i])
    return _mm256_blend_epi32(_mm256_blend_epi32(AT(0), AT(1), 0xCC),
                              _mm256_blend_epi32(AT(4), AT(5), 0xCC), 0xF0);
#undef AT
}
