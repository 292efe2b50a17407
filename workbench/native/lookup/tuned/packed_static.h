/* packed_static.h: a static cache in which every field has just the bits that it needs.
 *
 *   filter:     a bit per hash, set for the rows that pass on their own
 *   buckets:    [ first row ]                                  by the top bits of the 2-gram's hash
 *   rows:       [ the remainder of the hash | passes | first follower ]
 *   followers:  [ id | count ]                                 a row's best first, the rest by id
 *
 * The hash is a bijection, so the bucket and the remainder say exactly which 2-gram a row is for.
 * The file holds these bytes, little-endian. It is a released format.
 *
 * Needs nothing. Gives the reading half of a static cache (see drafter.h); pack.h builds one. */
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
} bit_field;

static inline uint64_t get_bits(bit_field field, size_t index) {
    size_t bit = index * field.stride + field.offset;
    uint64_t word;
    memcpy(&word, field.start + bit / 8, sizeof word);
    return word >> bit % 8 & field.mask;
}

typedef struct {
    packed_header header;
    size_t size;
    uint64_t multiplier, hash_mask;
    uint64_t too_large_bits; /* a 2-gram with any of these has an id that does not fit */
    bit_field filter, first_row, remainder, passes_alone, first_follower, id, count;
} static_cache;

static inline int bits_for(uint64_t largest) { return 64 - __builtin_clzll(largest | 1); }
static inline uint64_t low_bits(int count) { return (1ull << count) - 1; }
static inline int remainder_bits(const packed_header *header) {
    return 2 * header->id_bits - header->bucket_bits;
}

/* The next array has `length` records of `stride` bits. Returns its first field. */
static bit_field add_array(static_cache *corpus, char *file, size_t length, int bits, int stride) {
    bit_field first = {file ? file + corpus->size : NULL, low_bits(bits), 0, stride};
    corpus->size += (length * stride + 7) / 8;
    return first;
}

static bit_field field_after(bit_field previous, int bits) {
    uint32_t offset = previous.offset + __builtin_popcountll(previous.mask);
    return (bit_field){previous.start, low_bits(bits), offset, previous.stride};
}

/* The arrays follow each other. With `file` NULL, this only works out the size. */
static static_cache lay_out(packed_header header, char *file) {
    int id = header.id_bits, remainder = remainder_bits(&header); /* widths in bits */
    int row = bits_for(header.rows), first = bits_for(header.followers);
    static_cache corpus = {header, sizeof header, .multiplier = GOLDEN_RATIO >> (64 - 2 * id) | 1,
                           .hash_mask = low_bits(2 * id),
                           .too_large_bits = ~bigram_of(low_bits(id), low_bits(id))};
    corpus.filter = add_array(&corpus, file, 1ull << header.filter_bits, 1, 1);
    corpus.first_row = add_array(&corpus, file, (1ull << header.bucket_bits) + 1, row, row);
    corpus.remainder =
        add_array(&corpus, file, header.rows + 1ull, remainder, remainder + 1 + first);
    corpus.passes_alone = field_after(corpus.remainder, 1);
    corpus.first_follower = field_after(corpus.passes_alone, first);
    corpus.id = add_array(&corpus, file, header.followers, id, id + header.count_bits);
    corpus.count = field_after(corpus.id, header.count_bits);
    corpus.size += sizeof(uint64_t); /* the last field's load */
    return corpus;
}

static status open_static(static_cache *corpus, byte_span bytes) {
    packed_header header;
    if (bytes.size < sizeof header) return TRUNCATED;
    memcpy(&header, bytes.start, sizeof header);
    if (header.version != PACKED_VERSION || header.id_bits < 8 || header.id_bits > 31 ||
        header.count_bits > 31 || header.bucket_bits < 5 || header.bucket_bits > 32 ||
        remainder_bits(&header) < 0 || header.filter_bits > 2 * header.id_bits ||
        header.filter_bits > 40)
        return BAD_HEADER;
    if (lay_out(header, NULL).size != bytes.size) return TRUNCATED;
    *corpus = lay_out(header, bytes.start);
    return OK;
}

static inline size_t static_bytes(const static_cache *corpus) { return corpus->size; }
static void release_static(UNUSED static_cache *corpus) {}

static inline uint64_t hash_bigram(const static_cache *corpus, uint64_t bigram) {
    return ((bigram >> 32 << corpus->header.id_bits | (uint32_t)bigram) * corpus->multiplier) &
           corpus->hash_mask;
}

static inline size_t filter_bit(const static_cache *corpus, uint64_t hash) {
    return hash >> (2 * corpus->header.id_bits - corpus->header.filter_bits);
}

typedef struct {
    const static_cache *corpus;
    size_t first, end; /* its followers */
    bool passes_alone;
} weights;

/* Indexes are clamped as they are read, so no file can lead a look-up out of bounds. */
static inline weights row_at(const static_cache *corpus, size_t row) {
    size_t end = MIN(get_bits(corpus->first_follower, row + 1), corpus->header.followers);
    return (weights){corpus, MIN(get_bits(corpus->first_follower, row), end), end,
                     get_bits(corpus->passes_alone, row)};
}

static inline size_t bucket_end(const static_cache *corpus, size_t bucket) {
    return MIN(get_bits(corpus->first_row, bucket + 1), corpus->header.rows);
}

static inline weights find_weights(const static_cache *corpus, uint64_t bigram) {
    if (!corpus->header.rows || bigram & corpus->too_large_bits) return (weights){0};
    uint64_t hash = hash_bigram(corpus, bigram), bucket = hash >> remainder_bits(&corpus->header);
    size_t end = bucket_end(corpus, bucket);
    for (size_t row = get_bits(corpus->first_row, bucket); row < end; row++)
        if (get_bits(corpus->remainder, row) == (hash & corpus->remainder.mask))
            return row_at(corpus, row);
    return (weights){0};
}

/* innervector.c's search. The row is not empty. */
static inline uint32_t static_count(const weights *row, token id) {
    bit_field ids = row->corpus->id;
    size_t at = row->first; /* the search never looks at its first item, so the best can be there */
    for (size_t size = row->end - at; size > 1; size -= size / 2)
        at += (token)get_bits(ids, at + size / 2) <= id ? size / 2 : 0;
    at = (token)get_bits(ids, at) == id ? at : row->first;
    return (token)get_bits(ids, at) == id ? get_bits(row->corpus->count, at) : 0;
}
