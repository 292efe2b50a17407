/* attention.h: one head of one sequence, in 16-bit integers.
 * Each lane is a query. The softmax then runs down the keys with no sums across lanes, and a
 * sequence of any length needs no mask.
 *
 * Needs: nothing.
 * Gives: `attend`, and the `attention_scratch` that it works in. */
#pragma once
#include "transformer/linear.h"

#define ATTENTION_ROWS (LANES == 16 ? 8 : 4) /* keys, or dimensions, in a tile */
#define QUERY_VECTORS 2
#define VALUE_RANGE 8191

typedef struct {
    int32_t *keys;    /* [key][pair of dimensions] */
    int32_t *values;  /* [pair of keys][dimension] */
    int32_t *queries; /* [pair of dimensions][query] */
    int32_t *weights; /* [pair of keys][query] */
    float *scores;    /* [key][query] */
} attention_scratch;

typedef struct {
    const float *queries, *keys, *values;
    size_t length, size, stride; /* tokens; dimensions; floats from one token to the next */
    float query_step, key_step, value_step;
} head;

static float step_for(const head *of, const float *x, size_t rows, float range) {
    floats largest = {0};
    FOR(row, rows) EACH_VECTOR(i, of->size)
        largest = larger(largest, magnitude(load(x + row * of->stride + i)));
    return largest_lane(largest) / range + 1e-15f;
}

HOT short_lanes round_shorts(const float *x, float scale) {
    return to_shorts(load(x), all(scale));
}

static void pack_keys_and_values(const head *of, const attention_scratch *scratch) {
    const head h = *of;
    FOR(key, h.length) EACH_VECTOR(i, h.size) {
        short_lanes pairs = round_shorts(h.keys + key * h.stride + i, 1 / h.key_step);
        memcpy(scratch->keys + (key * h.size + i) / 2, &pairs, sizeof pairs);
    }
    floats scale = all(1 / h.value_step);
    for (size_t key = 0; key < h.length; key += 2) EACH_VECTOR(i, h.size) {
        const float *first = h.values + key * h.stride + i;
        const float *second = key + 1 < h.length ? first + h.stride : first;
        lanes pairs = paired(rounded(load(first), scale), rounded(load(second), scale));
        store_lanes(scratch->values + key / 2 * h.size + i, pairs);
    }
}

/* Turn one vector's column of scores into integer weights, and return what they add up to.
 *
 * What is rounded is the running total, and a weight is the step from one total to the next.
 * So the errors of any run of keys add up to less than one, even if all its tokens are the same. */
HOT floats softmax(float *scores, int32_t *weights, size_t length, size_t stride, floats largest,
                   float scale) {
    floats total = {0};
    FOR(key, length) {
        total += power_of_two((load(scores + key * stride) - largest) * scale);
        store(scores + key * stride, total);
    }
    store(scores + length * stride, total); /* the last pair's second key, if it has none */
    /* As fine as 16 bits allow, unless the sum of weights times values could then overflow. */
    floats range = smaller(all(32760), 2e9f / VALUE_RANGE / total);
    lanes zero = rounded(all(0), range);
    lanes before = zero;
    for (size_t key = 0; key < length; key += 2) {
        lanes first = rounded(load(scores + key * stride), range);
        lanes second = rounded(load(scores + (key + 1) * stride), range);
        store_lanes(weights + key / 2 * stride, (first - before) | (second - first) << 16);
        before = second;
    }
    return to_floats((ints)(before - zero));
}

/* Lanes past `count`, and keys past the length, hold leftovers whose results nobody reads. */
HOT void attend_queries(const head h, const attention_scratch scratch, size_t first,
                        size_t count, size_t vectors, float *out, size_t out_stride) {
    size_t across = vectors * LANES, words = h.size / 2;
    FOR(query, count) EACH_VECTOR(i, h.size) {
        int32_t pairs[LANES / 2];
        const float *from = h.queries + (first + query) * h.stride + i;
        short_lanes narrow = round_shorts(from, 1 / h.query_step);
        memcpy(pairs, &narrow, sizeof pairs);
        EACH(pair, LANES / 2) scratch.queries[(i / 2 + pair) * across + query] = pairs[pair];
    }
    floats largest[QUERY_VECTORS], scales[QUERY_VECTORS];
    EACH(v, vectors) largest[v] = all(-INFINITY);
    for (size_t key = 0; key < h.length; key += ATTENTION_ROWS) {
        ints sums[ATTENTION_ROWS * QUERY_VECTORS] = {0};
        multiply_tile(sums, ATTENTION_ROWS, vectors, words, 16, scratch.keys + key * words, words,
                      1, scratch.queries, NULL);
        EACH(r, ATTENTION_ROWS) EACH(v, vectors) {
            floats score = to_floats(sums[r * vectors + v]);
            store(scratch.scores + (key + r) * across + v * LANES, score);
            if (key + r < h.length) largest[v] = larger(largest[v], score);
        }
    }
    float scale = h.query_step * h.key_step * (float)M_LOG2E / sqrtf(h.size);
    EACH(v, vectors)
        scales[v] = h.value_step / softmax(scratch.scores + v * LANES,
                                           scratch.weights + v * LANES, h.length, across,
                                           largest[v], scale);
    for (size_t dimension = 0; dimension < h.size; dimension += ATTENTION_ROWS) {
        ints sums[ATTENTION_ROWS * QUERY_VECTORS] = {0};
        multiply_tile(sums, ATTENTION_ROWS, vectors, (h.length + 1) / 2, 16,
                      scratch.values + dimension, 1, h.size, scratch.weights, NULL);
        float mixed[ATTENTION_ROWS][QUERY_VECTORS * LANES];
        EACH(r, ATTENTION_ROWS) EACH(v, vectors)
            store(mixed[r] + v * LANES, to_floats(sums[r * vectors + v]) * scales[v]);
        FOR(query, count) EACH(r, ATTENTION_ROWS)
            out[(first + query) * out_stride + dimension + r] = mixed[r][query];
    }
}

/* For the sequence's first `queries` tokens. */
static void attend(head h, const attention_scratch *scratch, size_t queries, float *out,
                   size_t stride) {
    float range = sqrtf(2e9f / h.size); /* so that no score overflows */
    h.query_step = step_for(&h, h.queries, queries, range);
    h.key_step = step_for(&h, h.keys, h.length, range);
    h.value_step = step_for(&h, h.values, h.length, VALUE_RANGE);
    pack_keys_and_values(&h, scratch);
    for (size_t first = 0; first < queries; first += QUERY_VECTORS * LANES) {
        size_t count = MIN(queries - first, QUERY_VECTORS * LANES);
        if (count > LANES) attend_queries(h, *scratch, first, count, QUERY_VECTORS, out, stride);
        else attend_queries(h, *scratch, first, count, 1, out, stride);
    }
}
