/* attention.h: one head of one sequence, in 16-bit integers.
 * Each lane is a query. The softmax then runs down the keys with no sums across lanes, and a
 * sequence of any length needs no mask. */
#pragma once
#include "encoder/linear.h"

#define ATTENTION_ROWS (LANES == 16 ? 8 : 4) /* keys, or dimensions, in a tile */
#define QUERY_VECTORS 2
#define VALUE_RANGE 8191

typedef struct {
    int32_t *keys;    /* [key][pair of dimensions] */
    int32_t *values;  /* [pair of keys][dimension] */
    int32_t *queries; /* [pair of dimensions][query] */
    int32_t *weights; /* [pair of keys][query] */
    float *scores;    /* [key][query] */
} attention_room;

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
    return __builtin_convertvector(rounded(load(x), all(scale)), short_lanes);
}

static void pack_keys_and_values(const head *of, const attention_room *room) {
    const head h = *of;
    FOR(key, h.length) EACH_VECTOR(i, h.size) {
        short_lanes pairs = round_shorts(h.keys + key * h.stride + i, 1 / h.key_step);
        memcpy(room->keys + (key * h.size + i) / 2, &pairs, sizeof pairs);
    }
    floats scale = all(1 / h.value_step);
    for (size_t key = 0; key < h.length; key += 2) EACH_VECTOR(i, h.size) {
        const float *first = h.values + key * h.stride + i;
        const float *second = key + 1 < h.length ? first + h.stride : first;
        lanes pairs = paired(rounded(load(first), scale), rounded(load(second), scale));
        store_lanes(room->values + key / 2 * h.size + i, pairs);
    }
}

/* Turn one vector's column of scores into weights, and return what they add up to. */
HOT floats soften(float *scores, int32_t *weights, size_t length, size_t stride, floats largest,
                  float scale) {
    floats total = {0};
    FOR(key, length) {
        floats weight = power_of_two((load(scores + key * stride) - largest) * scale);
        store(scores + key * stride, weight), total += weight;
    }
    store(scores + length * stride, all(0));
    /* As fine as 16 bits allow, unless the sum of weights times values could then overflow. */
    floats range = smaller(all(32767), 2e9f / VALUE_RANGE / total);
    lanes sum = {0};
    for (size_t key = 0; key < length; key += 2) {
        lanes first = rounded(load(scores + key * stride), range) & 0xFFFF;
        lanes second = rounded(load(scores + (key + 1) * stride), range) & 0xFFFF;
        store_lanes(weights + key / 2 * stride, first | second << 16), sum += first + second;
    }
    return to_floats((ints)sum);
}

/* Lanes past `count`, and keys past the length, hold leftovers whose results nobody reads. */
HOT void attend_queries(const head h, const attention_room room, size_t first, size_t count,
                        size_t vectors, float *out, size_t out_stride) {
    size_t across = vectors * LANES, words = h.size / 2;
    FOR(query, count) EACH_VECTOR(i, h.size) {
        int32_t pairs[LANES / 2];
        const float *from = h.queries + (first + query) * h.stride + i;
        short_lanes narrow = round_shorts(from, 1 / h.query_step);
        memcpy(pairs, &narrow, sizeof pairs);
        EACH(pair, LANES / 2) room.queries[(i / 2 + pair) * across + query] = pairs[pair];
    }
    floats largest[QUERY_VECTORS], scales[QUERY_VECTORS];
    EACH(v, vectors) largest[v] = all(-INFINITY);
    for (size_t key = 0; key < h.length; key += ATTENTION_ROWS) {
        ints sums[ATTENTION_ROWS * QUERY_VECTORS] = {0};
        multiply_tile(sums, ATTENTION_ROWS, vectors, words, 16, room.keys + key * words, words, 1,
                      room.queries, NULL);
        EACH(r, ATTENTION_ROWS) EACH(v, vectors) {
            floats score = to_floats(sums[r * vectors + v]);
            store(room.scores + (key + r) * across + v * LANES, score);
            if (key + r < h.length) largest[v] = larger(largest[v], score);
        }
    }
    float scale = h.query_step * h.key_step * (float)M_LOG2E / sqrtf(h.size);
    EACH(v, vectors)
        scales[v] = h.value_step / soften(room.scores + v * LANES, room.weights + v * LANES,
                                          h.length, across, largest[v], scale);
    for (size_t dimension = 0; dimension < h.size; dimension += ATTENTION_ROWS) {
        ints sums[ATTENTION_ROWS * QUERY_VECTORS] = {0};
        multiply_tile(sums, ATTENTION_ROWS, vectors, (h.length + 1) / 2, 16,
                      room.values + dimension, 1, h.size, room.weights, NULL);
        float mixed[ATTENTION_ROWS][QUERY_VECTORS * LANES];
        EACH(r, ATTENTION_ROWS) EACH(v, vectors)
            store(mixed[r] + v * LANES, to_floats(sums[r * vectors + v]) * scales[v]);
        FOR(query, count) EACH(r, ATTENTION_ROWS)
            out[(first + query) * out_stride + dimension + r] = mixed[r][query];
    }
}

/* For the sequence's first `asking` tokens. */
static void attend(head h, const attention_room *room, size_t asking, float *out, size_t stride) {
    float range = sqrtf(2e9f / h.size); /* so that no score overflows */
    h.query_step = step_for(&h, h.queries, asking, range);
    h.key_step = step_for(&h, h.keys, h.length, range);
    h.value_step = step_for(&h, h.values, h.length, VALUE_RANGE);
    pack_keys_and_values(&h, room);
    for (size_t first = 0; first < asking; first += QUERY_VECTORS * LANES) {
        size_t count = MIN(asking - first, QUERY_VECTORS * LANES);
        if (count > LANES) attend_queries(h, *room, first, count, QUERY_VECTORS, out, stride);
        else attend_queries(h, *room, first, count, 1, out, stride);
    }
}
