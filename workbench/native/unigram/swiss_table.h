/* swiss_table.h: a hash map of the kind that Rust's standard library has, for tables that are
 * filled once. One control byte per bucket holds seven bits of the key's hash, and a look-up
 * compares a group of eight at once before it touches a bucket.
 * Gives `new_swiss_table`, `claim_bucket` and `find_bucket`.
 *
 *   [ buckets, last first | control bytes | copy of the first group ]
 *                         ^ control                                    */
#pragma once
#include "memory/pages.h"

typedef struct {
    uint8_t *control; /* NULL if the map is empty */
    size_t mask;      /* buckets - 1 */
} swiss_table;

#define GROUP 8
#define EMPTY_BUCKET 0x80
#define EACH_BYTE(byte) (0x0101010101010101ull * (byte))

static inline uint64_t mix_hash(uint64_t value) {
    __uint128_t product = (__uint128_t)(value ^ 0x243F6A8885A308D3) * 0x9E3779B97F4A7C15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline void *bucket_at(swiss_table map, size_t index, size_t bucket_size) {
    return map.control - (index + 1) * bucket_size;
}

static inline swiss_table new_swiss_table(arena *memory, size_t keys, size_t bucket_size) {
    if (!keys) return (swiss_table){0};
    size_t buckets = 4;
    while (keys >= buckets || keys > buckets * 7 / 8) buckets *= 2;
    uint8_t *control = allocate_object(memory, buckets * (bucket_size + 1) + GROUP);
    control += buckets * bucket_size;
    memset(control, EMPTY_BUCKET, buckets + GROUP);
    return (swiss_table){control, buckets - 1};
}

/* The bucket for a key that is not in the map yet. */
static inline void *claim_bucket(swiss_table map, uint64_t hash, size_t bucket_size) {
    size_t index = hash & map.mask;
    while (map.control[index] != EMPTY_BUCKET) index = (index + 1) & map.mask;
    for (size_t at = index; at <= map.mask + GROUP; at += map.mask + 1)
        map.control[at] = hash >> 57;
    return bucket_at(map, index, bucket_size);
}

/* The bucket for which `holds(bucket, key)`, or NULL. */
static inline void *find_bucket(swiss_table map, uint64_t hash, size_t bucket_size,
                                bool (*holds)(const void *bucket, const void *key),
                                const void *key) {
    if (!map.control) return NULL;
    for (size_t at = hash & map.mask;; at = (at + GROUP) & map.mask) {
        uint64_t group;
        memcpy(&group, map.control + at, GROUP);
        uint64_t difference = group ^ EACH_BYTE(hash >> 57);
        uint64_t matches = (difference - EACH_BYTE(1)) & ~difference & EACH_BYTE(0x80);
        for (; matches; matches &= matches - 1) {
            void *bucket =
                bucket_at(map, (at + __builtin_ctzll(matches) / 8) & map.mask, bucket_size);
            if (holds(bucket, key)) return bucket;
        }
        if (group & EACH_BYTE(EMPTY_BUCKET)) return NULL;
    }
}

/* For maps whose buckets start with a one-byte key. */
static inline bool holds_byte(const void *bucket, const void *byte) {
    return *(const uint8_t *)bucket == *(const uint8_t *)byte;
}
