/* floats.h: vectors of floats, the functions of a transformer, and integer dot products.
 * Needs: nothing.
 * Gives: `floats` and `ints` with their helpers, `power_of_two`, `gelu` and `multiply_tile`. */
#pragma once
#include <math.h>

#include "vector/lanes.h"

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));
typedef int16_t short_lanes __attribute__((vector_size(2 * LANES)));

#define FOR(i, count) for (size_t i = 0; i < (size_t)(count); i++)
#define EACH(i, count) _Pragma("GCC unroll 16") FOR(i, count)
#define EACH_VECTOR(i, count) for (size_t i = 0; i < (count); i += LANES)

HOT floats load(const float *from) { return (floats)load_lanes(from); }
HOT void store(float *to, floats value) { store_lanes(to, (lanes)value); }
HOT floats all(float value) { return value - (floats){0}; }
HOT floats to_floats(ints value) { return __builtin_convertvector(value, floats); }
HOT floats magnitude(floats x) { return (floats)((lanes)x & 0x7FFFFFFF); }

#if LANES == 16
#define X86(name) _mm512_##name
typedef __m512i x86_ints;
#elif LANES == 8
#define X86(name) _mm256_##name
typedef __m256i x86_ints;
#endif

#define HAS_FAST_INT16 (LANES >= 8)

#ifdef X86
HOT floats larger(floats a, floats b) { return X86(max_ps)(a, b); }
HOT floats smaller(floats a, floats b) { return X86(min_ps)(a, b); }
#else
HOT floats pick(ints mask, floats a, floats b) {
    return (floats)((mask & (ints)a) | (~mask & (ints)b));
}
HOT floats larger(floats a, floats b) { return pick(a > b, a, b); }
HOT floats smaller(floats a, floats b) { return pick(a < b, a, b); }
#endif

#if defined(X86) && defined(__FMA__)
HOT floats times_plus(floats a, floats b, floats c) { return X86(fmadd_ps)(a, b, c); }
#else
HOT floats times_plus(floats a, floats b, floats c) { return a * b + c; }
#endif

/* Lane i takes the value of lane i ^ distance. */
HOT floats swap_lanes(floats x, uint32_t distance) {
#if LANES == 16
    return _mm512_permutexvar_ps((x86_ints)(lane_numbers() ^ distance), x);
#elif LANES == 8
    return _mm256_permutevar8x32_ps(x, (x86_ints)(lane_numbers() ^ distance));
#else
    return (floats){x[distance], x[1 ^ distance], x[2 ^ distance], x[3 ^ distance]};
#endif
}

#define EACH_DISTANCE(distance, limit) \
    UNROLLED for (uint32_t distance = 1; distance < (limit); distance *= 2)

HOT float sum_of_lanes(floats x) {
    EACH_DISTANCE(distance, LANES) x += swap_lanes(x, distance);
    return x[0];
}

HOT float largest_lane(floats x) {
    EACH_DISTANCE(distance, LANES) x = larger(x, swap_lanes(x, distance));
    return x[0];
}

/* A float of this size has no bits for a fraction, so adding it rounds a small number, and
 * leaves that integer in the low 22 bits. */
#define ROUNDER 12582912.0f

HOT lanes rounded(floats x, floats scale) { return (lanes)times_plus(x, scale, all(ROUNDER)); }

HOT short_lanes to_shorts(floats x, floats scale) {
#if LANES == 8
    __m256i steps = _mm256_cvtps_epi32(x * scale);
    return (short_lanes)_mm_packs_epi32(_mm256_castsi256_si128(steps),
                                        _mm256_extracti128_si256(steps, 1));
#else
    return __builtin_convertvector(rounded(x, scale), short_lanes);
#endif
}

HOT void store_steps(int16_t *to, floats first, floats second, floats scale) {
#if LANES == 8
    __m256i packed = _mm256_packs_epi32(_mm256_cvtps_epi32(first * scale),
                                        _mm256_cvtps_epi32(second * scale));
    store_lanes(to, (lanes)_mm256_permute4x64_epi64(packed, 0xD8)); /* packing went by halves */
#else
    short_lanes both[] = {to_shorts(first, scale), to_shorts(second, scale)};
    memcpy(to, both, sizeof both);
#endif
}

/* The low halves of two vectors, in one. */
HOT lanes paired(lanes first, lanes second) { return (first & 0xFFFF) | second << 16; }

/* 2^x for x <= 0, to within 3e-6 of itself: 2^fraction by a polynomial, then the exponent. */
HOT floats power_of_two(floats x) {
    x = larger(all(-60), x);
    floats whole = x + ROUNDER;
    floats fraction = x - (whole - ROUNDER);
    floats y = all(0.00956052956f);
    const float terms[] = {0.0559172065f, 0.240249822f, 0.693121947f, 0.99999919f};
    EACH(i, 4) y = times_plus(y, fraction, all(terms[i]));
    return (floats)((lanes)y + ((lanes)whole << 23));
}

/* x P(Z < x) for a normal Z, to within 1e-5. The logarithm of the tail is nearly a polynomial. */
HOT floats gelu(floats x) {
    floats distance = smaller(all(6), magnitude(x));
    floats tail = all(0.00386536205f);
    const float terms[] = {-0.0440749016f, -0.468021809f, -1.14736809f, -1.00048037f};
    EACH(i, 4) tail = times_plus(tail, distance, all(terms[i]));
    return times_plus(-distance, power_of_two(tail), larger(all(0), x));
}

/* In each lane, add to `sum` the products of two signed 16-bit pairs, or those of four unsigned
 * bytes of `a` with four signed bytes of `b`. */
#if LANES == 16 && defined(__AVX512VNNI__)
#define HAS_FAST_INT8 1
/* Assembly, because gcc copies the sum to another register and back round each intrinsic. */
HOT ints add_dot(ints sum, ints a, ints b, int bits) {
    if (bits == 8) __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    else __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}
#else
#define HAS_FAST_INT8 0
HOT lanes signed_field(ints x, int at, int bits) {
    return (lanes)((ints)((lanes)x << (32 - bits - at)) >> (32 - bits));
}

HOT ints add_dot(ints sum, ints a, ints b, int bits) {
#ifdef X86
    if (bits == 16) {
        sum = (ints)((lanes)sum + (lanes)X86(madd_epi16)((x86_ints)a, (x86_ints)b));
        __asm__("" : "+v"(sum)); /* add at once, or the products crowd the sums out of registers */
        return sum;
    }
#endif
    lanes total = (lanes)sum;
    EACH(field, 32 / bits) {
        int at = field * bits;
        lanes factor = bits == 8 ? (lanes)a >> at & 0xFF : signed_field(a, at, bits);
        total += factor * signed_field(b, at, bits);
    }
    return (ints)total;
}
#endif

/* The one loop in which a transformer spends its time. For each of `words` steps, `vectors` loads
 * and `rows` broadcasts feed rows * vectors dot products, whose sums stay in registers. */
HOT void multiply_tile(ints *sums, size_t rows, size_t vectors, size_t words, int bits,
                       const int32_t *left, size_t row_stride, size_t word_stride,
                       const int32_t *right, const char *upcoming) {
    FOR(word, words) {
        ints columns[4];
        EACH(v, vectors) columns[v] = (ints)load_lanes(right + (word * vectors + v) * LANES);
        if (upcoming) __builtin_prefetch(upcoming + 64 * word, 0, 2);
        EACH(r, rows) {
            int32_t value;
            memcpy(&value, left + r * row_stride + word * word_stride, 4);
            ints spread = (ints){0} + value;
            ints *row = sums + r * vectors;
            EACH(v, vectors) row[v] = add_dot(row[v], spread, columns[v], bits);
        }
    }
}
