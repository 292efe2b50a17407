/* lane_types.h: gives `lanes`, a vector of LANES 32-bit integers, and the helpers that are the same
 * on every CPU. Arithmetic, shifts and comparisons use the compiler's vector extension. A
 * comparison gives all ones in the lanes where it holds; a `lane_bits` has one bit per lane. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if !defined(WORKBENCH_PORTABLE) && defined(__AVX512BW__) && defined(__AVX512VL__) && \
    defined(__AVX512DQ__)
#define LANES 16
#elif !defined(WORKBENCH_PORTABLE) && defined(__AVX2__)
#define LANES 8
#else
#define LANES 4
#endif

typedef uint32_t lanes __attribute__((vector_size(4 * LANES)));
typedef uint32_t lane_bits;

#define UNROLLED _Pragma("GCC unroll 16")
#define HOT static inline __attribute__((always_inline, unused))

HOT lanes load_lanes(const void *from) {
    lanes loaded;
    memcpy(&loaded, from, sizeof loaded);
    return loaded;
}

HOT void store_lanes(void *to, lanes value) { memcpy(to, &value, sizeof value); }

HOT lanes all_lanes(uint32_t value) { return (lanes){0} + value; }

HOT lanes lane_numbers(void) {
    static const uint32_t numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load_lanes(numbers);
}

/* The first `count` lanes, or all of them. */
HOT lane_bits first_lanes(size_t count) { return (1u << (count < LANES ? count : LANES)) - 1; }

HOT size_t count_lanes(lane_bits bits) { return __builtin_popcount(bits); }
