/* packed_static.h: a static cache in which every field has just the bits that it needs.
 *
 *   filter:     a bit per hash, set for the rows that pass on their own
 *   buckets:    [ first row ]                                  by the top bits of the mixed 2-gram
 *   rows:       [ the other bits of the mixed 2-gram | passes | first follower ]
 *   followers:  [ id | count ]                                 a row's best first, the rest by id
 *
 * Mixing is a bijection, so the bucket and the other bits are the whole key. The verdict of a row
 * on its own is worked out when the cache is built. The file holds these bytes, little-endian. */
#pragma once
#include "lookup/rules.h"

#define PACKED_MAGIC "WBNGRAM\xFF" /* its second int32 is negative, as no token of llama.cpp's is */
#define PACKED_VERSION 1

typedef struct {
    char magic[8];
    uint64_t checksum; /* of all that follows; Python sets and tests it */
    uint32_t version;
    uint8_t id_bits, count_bits, bucket_bits, filter_bits;
    uint32_t rows, followers;
} packed_header;

/* One field of an array of bit-packed records. It has at most 57 bits, so one load reads it. */
typedef struct {
    char *start;
    uint64_t mask;
    uint32_t offset, stride;
} column;

static inline uint64_t get(column field, size_t index) {
    size_t bit = index * field.stride + field.offset;
    uint64_t word;
    memcpy(&word, field.start + bit / 8, sizeof word);
    return word >> bit % 8 & field.mask;
}

typedef struct {
    packed_header shape;
    size_t size;
    uint64_t multiplier, key_mask, foreign_bits;
    column filter, first_row, remainder, passes_alone, first_follower, id, count;
} static_cache;

static inline int bits_for(uint64_t largest) { return 64 - __builtin_clzll(largest | 1); }
static inline uint64_t low_bits(int count) { return (1ull << count) - 1; }
static inline int remainder_bits(const packed_header *shape) {
    return 2 * shape->id_bits - shape->bucket_bits;
}

/* The arrays follow each other. With `start` NULL, this only works out the size. */
static static_cache lay_out(packed_header shape, char *start) {
    int key_bits = 2 * shape.id_bits;
    token largest = low_bits(shape.id_bits);
    static_cache made = {shape, sizeof shape, GOLDEN >> (64 - key_bits) | 1, low_bits(key_bits),
                         .foreign_bits = ~bigram_of(largest, largest)};
    struct {
        size_t length;
        column *fields[3];
        int bits[3];
    } arrays[] = {
        {1ull << shape.filter_bits, {&made.filter}, {1}},
        {(1ull << shape.bucket_bits) + 1, {&made.first_row}, {bits_for(shape.rows)}},
        {shape.rows + 1ull, {&made.remainder, &made.passes_alone, &made.first_follower},
         {remainder_bits(&shape), 1, bits_for(shape.followers)}},
        {shape.followers, {&made.id, &made.count}, {shape.id_bits, shape.count_bits}},
    };
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) {
        int *bits = arrays[i].bits, stride = bits[0] + bits[1] + bits[2];
        for (int field = 0, offset = 0; field < 3 && arrays[i].fields[field];
             offset += bits[field++])
            *arrays[i].fields[field] =
                (column){start ? start + made.size : NULL, low_bits(bits[field]), offset, stride};
        made.size += (arrays[i].length * stride + 7) / 8;
    }
    made.size += sizeof(uint64_t); /* the last field's load */
    return made;
}

static outcome open_static(static_cache *corpus, block bytes) {
    packed_header shape;
    if (bytes.size < sizeof shape) return CUT_SHORT;
    memcpy(&shape, bytes.start, sizeof shape);
    if (shape.version != PACKED_VERSION || shape.id_bits < 8 || shape.id_bits > 31 ||
        shape.count_bits > 31 || shape.bucket_bits < 5 || shape.bucket_bits > 32 ||
        remainder_bits(&shape) < 0 || shape.filter_bits > 2 * shape.id_bits ||
        shape.filter_bits > 40)
        return BAD_HEADER;
    if (lay_out(shape, NULL).size != bytes.size) return CUT_SHORT;
    *corpus = lay_out(shape, bytes.start);
    return SOUND;
}

static size_t static_bytes(const static_cache *corpus) { return corpus->size; }
static void release_static(static_cache *corpus) { (void)corpus; }

static inline uint64_t mixed(const static_cache *corpus, uint64_t bigram) {
    return ((bigram >> 32 << corpus->shape.id_bits | (uint32_t)bigram) * corpus->multiplier) &
           corpus->key_mask;
}

static inline size_t filter_bit(const static_cache *corpus, uint64_t key) {
    return key >> (2 * corpus->shape.id_bits - corpus->shape.filter_bits);
}

typedef struct {
    const static_cache *corpus;
    size_t first, end; /* its followers */
    bool passes_alone;
} weights;

/* Indexes are clamped as they are read, so no file can lead a look-up out of bounds. */
static inline weights row_at(const static_cache *corpus, size_t row) {
    size_t end = MIN(get(corpus->first_follower, row + 1), corpus->shape.followers);
    return (weights){corpus, MIN(get(corpus->first_follower, row), end), end,
                     get(corpus->passes_alone, row)};
}

static inline size_t bucket_end(const static_cache *corpus, size_t bucket) {
    return MIN(get(corpus->first_row, bucket + 1), corpus->shape.rows);
}

static inline weights find_weights(const static_cache *corpus, uint64_t bigram) {
    if (!corpus->shape.rows || bigram & corpus->foreign_bits) return (weights){0};
    uint64_t key = mixed(corpus, bigram), bucket = key >> remainder_bits(&corpus->shape);
    for (size_t row = get(corpus->first_row, bucket), end = bucket_end(corpus, bucket); row < end;
         row++)
        if (get(corpus->remainder, row) == (key & corpus->remainder.mask))
            return row_at(corpus, row);
    return (weights){0};
}

/* Weights change nothing if there are none, or if they favour the follower that already leads. */
static inline bool cannot_overturn(const weights *row, token leader) {
    return row->first == row->end || (token)get(row->corpus->id, row->first) == leader;
}

/* The row is not empty. */
static inline uint32_t weight_count(const weights *row, token id) {
    column ids = row->corpus->id;
    size_t at = row->first; /* the search never looks at its first item, so the best can be there */
    for (size_t size = row->end - at; size > 1; size -= size / 2)
        at += (token)get(ids, at + size / 2) <= id ? size / 2 : 0;
    at = (token)get(ids, at) == id ? at : row->first;
    return (token)get(ids, at) == id ? get(row->corpus->count, at) : 0;
}

static inline token static_verdict(const static_cache *corpus, uint64_t bigram) {
    if (!corpus->shape.rows || !get(corpus->filter, filter_bit(corpus, mixed(corpus, bigram))))
        return NO_TOKEN;
    weights row = find_weights(corpus, bigram);
    return row.passes_alone && row.first < row.end ? (token)get(corpus->id, row.first) : NO_TOKEN;
}

#include "lookup/tuned/pack.h"
