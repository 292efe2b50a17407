/* winograd.h: 16-bit products with half the multiplications, for AVX2 (Winograd, 1968).
 *
 *     x0 w0 + x1 w1  =  (x0 + w1)(x1 + w0)  -  x0 x1  -  w0 w1
 *
 * The last two terms belong to a row alone and to a column alone, so each is summed only once.
 * What is left takes four instructions, as the plain way does, but one multiplies and not two.
 * Zen 3 has four vector pipes of which two multiply, and this mix keeps all four busy.
 * Sums wrap round on the way, and end up exact. Each x + w must fit in 16 bits.
 *
 * Needs: LANES == 8.
 * Gives: `row_term` and `winograd_tile`. */
#pragma once
#include "transformer/floats.h"

#define WINOGRAD_VECTORS 4
#define HELD_VECTORS 2 /* whose weights there are registers for. The others are read by each row */
#define WINOGRAD_PREFETCH 32 /* bytes for each word, so a quarter of the weights that it reads */

/* The sum of x0 x1, where x0 and x1 are neighbouring words. */
static uint32_t row_term(const int32_t *words, size_t count) {
    lanes sums = {0};
    EACH_VECTOR(i, count) {
        __m256i both = (__m256i)load_lanes(words + i);
        sums += (lanes)_mm256_madd_epi16(both, _mm256_srli_epi64(both, 32));
    }
    return sums[0] + sums[2] + sums[4] + sums[6];
}

/* Assembly, because compilers reorder these, and load what should be read where it lies. */
#define ADD_WINOGRAD(sum, x0, x1, place, w0, w1)                                   \
    do {                                                                           \
        lanes left, right;                                                         \
        __asm__ volatile("vpaddw %6, %3, %1\n"                                     \
                         "vpaddw %5, %4, %2\n"                                     \
                         "vpmaddwd %1, %2, %1\n"                                   \
                         "vpaddd %1, %0, %0"                                       \
                         : "+x"(sum), "=&x"(left), "=&x"(right)                    \
                         : "x"(x0), "x"(x1), place(w0), place(w1));                \
    } while (0)

/* Add `words` words of one or two rows, times a panel's weights, to their `totals`. Meanwhile
 * fetch what is `upcoming`. */
HOT void winograd_tile(lanes *totals, size_t rows, size_t words, const int32_t *left,
                       size_t row_stride, const lanes *right, const char *upcoming) {
    lanes sums[2 * WINOGRAD_VECTORS];
    EACH(i, rows * WINOGRAD_VECTORS) sums[i] = totals[i];
    for (const int32_t *end = left + words; left < end; left += 4) {
        EACH(step, 2) {
            lanes x[2][2];
            EACH(r, rows) EACH(i, 2) {
                const int32_t *word = left + r * row_stride + 2 * step + i;
                __asm__ volatile("vpbroadcastd %1, %0" : "=x"(x[r][i]) : "m"(*word));
            }
            EACH(v, WINOGRAD_VECTORS) {
                const lanes *w0 = right + v, *w1 = w0 + WINOGRAD_VECTORS;
                lanes *sum = sums + v;
                if (rows > 1 && v < HELD_VECTORS) {
                    EACH(r, rows)
                        ADD_WINOGRAD(sum[r * WINOGRAD_VECTORS], x[r][0], x[r][1], "x", *w0, *w1);
                } else {
                    EACH(r, rows)
                        ADD_WINOGRAD(sum[r * WINOGRAD_VECTORS], x[r][0], x[r][1], "m", *w0, *w1);
                }
            }
            right += 2 * WINOGRAD_VECTORS;
        }
        EACH(line, 4 * WINOGRAD_PREFETCH / 64) __builtin_prefetch(upcoming + 64 * line, 0, 2);
        upcoming += 4 * WINOGRAD_PREFETCH;
    }
    EACH(i, rows * WINOGRAD_VECTORS) totals[i] = sums[i];
}
