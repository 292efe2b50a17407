/* types.h: a BERT encoder's weights, as `serving/engine/native.py` lays them out. */
#pragma once

/* y = x W + bias. A word holds two 16-bit or four 8-bit weights, of neighbouring inputs. */
typedef struct {
    size_t inputs, outputs;
    int bits;
    const int32_t *words;   /* [panel][word of the inputs][column of the panel] */
    const int32_t *starts;  /* what each column's sum starts from */
    const float *scales;    /* the value of one step of a column's weights */
    const float *bias;
    const float *centre;    /* 8 bits only: x becomes (x - centre) * gain before it is rounded */
    const float *gain;
} linear;

typedef struct {
    const float *gain, *bias;
} norm;

typedef struct {
    linear project; /* queries, keys and values, side by side */
    linear mix, widen, narrow;
    norm attended, finished;
} layer;

typedef struct {
    size_t width, inner_width, heads, depth;
    float epsilon;
    norm embedded;
    const layer *layers;
} encoder;
