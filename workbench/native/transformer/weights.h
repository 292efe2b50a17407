/* weights.h: a BERT encoder's weights, as `serving/engine/native.py` lays them out.
 * Needs: size_t and int32_t. cffi reads this file too, so it includes nothing.
 * Gives: `transformer`, and the structs that it is made of. */
#pragma once

/* y = x W + bias. A word holds two 16-bit or four 8-bit weights, of neighbouring inputs. */
typedef struct {
    size_t inputs, outputs;
    int bits;
    const int32_t *words;        /* [panel][word of the inputs][column of the panel] */
    const int32_t *initial_sums; /* what each column's sum starts from */
    const float *scales;         /* the value of one step of a column's weights */
    const float *bias;
    const float *centre, *gain;  /* 8 bits only: x becomes (x - centre) * gain, and is rounded */
} linear;

typedef struct {
    const float *gain, *bias;
} layer_norm;

typedef struct {
    linear qkv; /* queries, keys and values, side by side */
    linear attention_output;
    linear up, down; /* the feed-forward network */
    layer_norm attention_norm, output_norm;
} layer;

typedef struct {
    size_t width, inner_width, heads, depth;
    float epsilon;
    layer_norm embedding_norm;
    const layer *layers;
} transformer;
