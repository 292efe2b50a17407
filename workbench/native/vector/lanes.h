/* lanes.h: gives vectors of 32-bit integers (lane_types.h), with the best helpers for this CPU.
 * portable.h says what each helper does, and the others must agree with it. */
#pragma once
#include "vector/lane_types.h"

#if LANES == 16
#include "vector/avx512.h"
#elif LANES == 8
#include "vector/avx2.h"
#elif !defined(WORKBENCH_PORTABLE) && defined(__AARCH64EL__)
#include "vector/neon.h"
#else
#include "vector/portable.h"
#endif

/* Append the chosen lanes to a list, and return its new length. Writes a whole vector. */
HOT size_t append_lanes(uint32_t *list, size_t count, lanes values, lane_bits chosen) {
    store_lanes(list + count, left_pack(values, chosen));
    return count + count_lanes(chosen);
}

/* table[index], for the index in each lane. */
HOT lanes look_up_lanes(const uint32_t *table, lanes indexes) {
    uint32_t stored[LANES];
    store_lanes(stored, indexes);
    __asm__("" : "+m"(stored)); /* loading them back is faster than extracting each lane */
    return gather(table, stored, sizeof *table);
}

/* i + 1. The compiler cannot see into `asm`, even an empty one, so it will not vectorize. */
HOT size_t scalar_next(size_t i) {
    __asm__("");
    return i + 1;
}

/* A loop of look-ups that must stay scalar: a compiler's gathers are slower than plain loads. */
#define SCALAR_LOOP(i, count) \
    _Pragma("GCC unroll 4") for (size_t i = 0, end_ = (count); i < end_; i = scalar_next(i))
