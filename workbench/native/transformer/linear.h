/* linear.h: dense layers in integers, which do two or four products in the time of one float's.
 * Each row of the input is rounded with a scale of its own, so batch mates cannot change it.
 *
 * 16 bits: rows are scaled to a length of 2^15, and columns to at most 2^16. No sum can then pass
 *          2^31, by Cauchy and Schwarz, whatever the input is.
 *  8 bits: a few inputs are far larger than the rest, and would take the whole range. So rows are
 *          standardized and rotated first, which spreads them out. The weights undo both.
 *
 * Needs: nothing.
 * Gives: `apply_linear` and `normalize_rows`. */
#pragma once
#include "memory/buffer.h"
#include "transformer/floats.h"
#include "transformer/weights.h"

#define USES_WINOGRAD (LANES == 8)
#if USES_WINOGRAD
#include "transformer/winograd.h"
#define TILE_ROWS 2
#define TILE_VECTORS WINOGRAD_VECTORS
#define MOST_STEPS 16383 /* of one input or weight */
#define STRIP_WORDS 96   /* so much of a panel stays in L1, beside the next as it is fetched */
#else
#define TILE_ROWS 6
#define TILE_VECTORS (LANES == 16 ? 4 : 2)
#define MOST_STEPS 32767
#endif
#define PANEL (TILE_VECTORS * LANES)
#define BLOCK_ROWS 48 /* that go through a layer together, and stay in L2 meanwhile */
#define ROTATED 64    /* inputs that are mixed with each other */
#define ROW_LENGTH 32700 /* a little under 2^15, since rounding can lengthen a row */
#define COLUMN_LENGTH 65000

typedef enum { STORE, STORE_GELU, ADD } epilogue; /* what becomes of each result */

typedef struct {
    size_t start, end;
} span;

typedef struct {
    int32_t *words;
    float *rotated, scales[BLOCK_ROWS];
    uint32_t row_terms[BLOCK_ROWS];
} rounded_rows;

typedef uint8_t byte_lanes __attribute__((vector_size(LANES)));

static float round_to_16_bits(const float *x, size_t count, int16_t *to) {
    floats squares[4] = {0}, largest[4] = {0};
    for (size_t i = 0; i < count; i += 4 * LANES) EACH(v, 4) {
        floats value = load(x + i + v * LANES);
        squares[v] = times_plus(value, value, squares[v]);
        if (USES_WINOGRAD) largest[v] = larger(largest[v], magnitude(value));
    }
    float length = sqrtf(sum_of_lanes(squares[0] + squares[1] + squares[2] + squares[3]));
    floats most = larger(larger(largest[0], largest[1]), larger(largest[2], largest[3]));
    float step = MAX(length / ROW_LENGTH, largest_lane(most) / MOST_STEPS) + 1e-30f;
    for (size_t i = 0; i < count; i += 2 * LANES)
        store_steps(to + i, load(x + i), load(x + i + LANES), all(1 / step));
    return step;
}

/* The Walsh-Hadamard transform: sums and differences of neighbours, ever further apart. */
HOT void rotate(floats x[ROTATED / LANES]) {
    EACH_DISTANCE(distance, LANES) {
        floats signs = to_floats((lane_numbers() & distance) != 0) * 2 + 1;
        EACH(v, ROTATED / LANES) x[v] = times_plus(x[v], signs, swap_lanes(x[v], distance));
    }
    EACH_DISTANCE(distance, ROTATED / LANES) EACH(v, ROTATED / LANES) {
        if (v & distance) continue;
        floats other = x[v + distance];
        x[v + distance] = x[v] - other;
        x[v] += other;
    }
}

static float round_to_8_bits(const linear *by, const float *x, float *rotated, uint8_t *to) {
    const float *centre = by->centre, *gain = by->gain;
    size_t count = by->inputs;
    floats largest = {0};
    for (size_t start = 0; start < count; start += ROTATED) {
        floats group[ROTATED / LANES];
        EACH(v, ROTATED / LANES) {
            size_t i = start + v * LANES;
            group[v] = (load(x + i) - load(centre + i)) * load(gain + i);
        }
        rotate(group);
        EACH(v, ROTATED / LANES) {
            largest = larger(largest, magnitude(group[v]));
            store(rotated + start + v * LANES, group[v]);
        }
    }
    float step = largest_lane(largest) / 127 + 1e-30f;
    /* Plus 128, as the instruction wants. `initial_sums` takes that back. */
    EACH_VECTOR(i, count) {
        lanes steps = rounded(load(rotated + i), all(1 / step)) + 128;
        byte_lanes narrow = __builtin_convertvector(steps, byte_lanes);
        memcpy(to + i, &narrow, sizeof narrow);
    }
    return step;
}

/* Turn one vector of sums into the layer's outputs. */
HOT void finish(const linear *by, ints sums, float row_scale, size_t column, float *to,
                epilogue how) {
    floats scale = load(by->scales + column) * row_scale;
    floats value = times_plus(to_floats(sums), scale, load(by->bias + column));
    store(to, how == ADD ? value + load(to) : value);
}

HOT void apply_gelu(float *panel, size_t rows, size_t stride) {
    FOR(r, rows) EACH(v, TILE_VECTORS) {
        float *at = panel + r * stride + v * LANES;
        store(at, gelu(load(at)));
    }
}

HOT void linear_tile(const linear *by, const rounded_rows *x, float *y, size_t row, size_t rows,
                     size_t column, int bits, epilogue how) {
    size_t words = by->inputs * bits / 32, outputs = by->outputs, tile = row / TILE_ROWS;
    const int32_t *panel = by->words + column * words;
    /* A layer's weights exceed L2, so each tile fetches a share of the next panel. */
    uintptr_t upcoming = (uintptr_t)(panel + PANEL * words) + tile * 64 % (4 * PANEL) * words;
    ints sums[TILE_ROWS * TILE_VECTORS];
    EACH(r, rows) EACH(v, TILE_VECTORS)
        sums[r * TILE_VECTORS + v] = (ints)load_lanes(by->initial_sums + column + v * LANES);
    multiply_tile(sums, rows, TILE_VECTORS, words, bits, x->words + row * words, words, 1, panel,
                  (const char *)(upcoming | 1)); /* never NULL, which the compiler can now see */
    EACH(r, rows) EACH(v, TILE_VECTORS) {
        size_t at = column + v * LANES;
        float *to = y + (row + r) * outputs + at;
        finish(by, sums[r * TILE_VECTORS + v], x->scales[row + r], at, to, how);
    }
}

HOT void linear_panels(const linear *by, const rounded_rows *x, float *y, size_t rows,
                       span columns, int bits, epilogue how) {
    for (size_t column = columns.start; column < columns.end; column += PANEL) {
        size_t row = 0;
        for (; row + TILE_ROWS <= rows; row += TILE_ROWS)
            linear_tile(by, x, y, row, TILE_ROWS, column, bits, how);
        if (TILE_ROWS > 3 && rows - row >= 3) {
            linear_tile(by, x, y, row, 3, column, bits, how);
            row += 3;
        }
        if (rows - row == 2) linear_tile(by, x, y, row, 2, column, bits, how);
        if (rows - row == 1) linear_tile(by, x, y, row, 1, column, bits, how);
        if (how == STORE_GELU) apply_gelu(y + column, rows, by->outputs);
    }
}

#if USES_WINOGRAD
static void winograd_panels(const linear by, rounded_rows *x, float *y, size_t rows, span columns,
                            epilogue how) {
    size_t words = by.inputs / 2;
    FOR(row, rows) x->row_terms[row] = row_term(x->words + row * words, words);
    for (size_t column = columns.start; column < columns.end; column += PANEL) {
        lanes sums[BLOCK_ROWS * TILE_VECTORS];
        FOR(row, rows) EACH(v, TILE_VECTORS) {
            lanes initial = load_lanes(by.initial_sums + column + v * LANES);
            sums[row * TILE_VECTORS + v] = initial - x->row_terms[row];
            __builtin_prefetch(y + row * by.outputs + column + v * LANES, 1, 2);
        }
        for (size_t first = 0; first < words; first += STRIP_WORDS) {
            size_t count = MIN(words - first, STRIP_WORDS);
            const int32_t *strip = by.words + column * words + first * PANEL;
            const lanes *right = (const lanes *)strip;
            for (size_t row = 0; row < rows; row += TILE_ROWS) {
                /* Each tile fetches a share of the next strip. */
                size_t share = row / TILE_ROWS * WINOGRAD_PREFETCH % (4 * PANEL) * count;
                const char *next = (const char *)((uintptr_t)(strip + count * PANEL) + share);
                const int32_t *left = x->words + row * words + first;
                lanes *totals = sums + row * TILE_VECTORS;
                if (row + 1 < rows) winograd_tile(totals, 2, count, left, words, right, next);
                else winograd_tile(totals, 1, count, left, words, right, next);
            }
        }
        FOR(row, rows) EACH(v, TILE_VECTORS) {
            size_t at = column + v * LANES;
            float *to = y + row * by.outputs + at;
            finish(&by, (ints)sums[row * TILE_VECTORS + v], x->scales[row], at, to, how);
        }
        if (how == STORE_GELU) apply_gelu(y + column, rows, by.outputs);
    }
}
#endif

/* Of the outputs, only one of so many `parts`. */
static void apply_linear(const linear *by, const float *x, float *y, size_t rows, epilogue how,
                         size_t part, size_t parts, rounded_rows *scratch) {
    size_t panels = by->outputs / PANEL;
    span columns = {panels * part / parts * PANEL, panels * (part + 1) / parts * PANEL};
    FOR(row, rows) {
        const float *from = x + row * by->inputs;
        void *to = scratch->words + row * by->inputs * by->bits / 32;
        scratch->scales[row] = by->bits == 8 ? round_to_8_bits(by, from, scratch->rotated, to)
                                             : round_to_16_bits(from, by->inputs, to);
    }
    if (by->bits == 8) linear_panels(by, scratch, y, rows, columns, 8, how);
#if USES_WINOGRAD
    else winograd_panels(*by, scratch, y, rows, columns, how);
#else
    else linear_panels(by, scratch, y, rows, columns, 16, how);
#endif
}

static void normalize_rows(layer_norm by, float *x, size_t rows, size_t width, float epsilon) {
    for (float *row = x; row < x + rows * width; row += width) {
        floats sum = {0}, squares = {0};
        EACH_VECTOR(i, width) sum += load(row + i);
        float mean = sum_of_lanes(sum) / width;
        EACH_VECTOR(i, width) {
            floats apart = load(row + i) - mean;
            squares = times_plus(apart, apart, squares);
        }
        float scale = 1 / sqrtf(sum_of_lanes(squares) / width + epsilon);
        EACH_VECTOR(i, width) {
            floats standard = (load(row + i) - mean) * scale;
            store(row + i, times_plus(standard, load(by.gain + i), load(by.bias + i)));
        }
    }
}
