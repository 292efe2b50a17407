/* lanes.h: a vector of LANES 32-bit integers, and the operations that C has no operator for.
 * Arithmetic, shifts and comparisons use the compiler's vector extension. A comparison gives
 * all ones in the lanes where it holds; a `lane_bits` has one bit per lane.
 *
 * portable.h says what each helper does, and the two others must agree with it. */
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

#if LANES == 16
#include "vector/avx512.h"
#elif LANES == 8
#include "vector/avx2.h"
#else
#include "vector/portable.h"
#endif

/* Append the chosen lanes to a list, and return its new length. Writes a whole vector. */
HOT size_t append_lanes(uint32_t *list, size_t count, lanes values, lane_bits chosen) {
    store_lanes(list + count, left_pack(values, chosen));
    return count + count_lanes(chosen);
}

/* A loop of look-ups that must stay scalar: a compiler's gathers are slower than plain loads. */
#define SCALAR_LOOP(i, count) \
    _Pragma("GCC unroll 4") for (size_t i = 0, end_ = (count); i < end_; i++, ({ __asm__(""); }))
