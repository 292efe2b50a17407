/* cache.h: remember the ids of short segments, since text repeats its words.
 *
 *   entry: [ key: 16 symbols | up to 7 ids | count ]      one cache line; direct mapped
 *
 * Three loops, none of which branches on a hit: hash and prefetch every segment; compare, and
 * join the misses into one batch for the search; merge hits and misses in order. The whole key
 * is compared, so ids never depend on what was encoded before. Needs a `search_batch`. */
#pragma once
#include "unigram/symbols/uncached.h"

#define CACHE_BITS 16
#define KEY_SYMBOLS 16
#define ENTRY_IDS 7
#define CHUNK 1024 /* segments that are hashed ahead */

typedef struct {
    uint32_t ids[ENTRY_IDS], count;
} short_ids;

/* Counts that send the merge elsewhere. */
enum { IN_BATCH = ENTRY_IDS + 1, UNDECIDED };

typedef struct {
    _Alignas(CACHE_LINE) uint64_t key[KEY_SYMBOLS / 4];
    short_ids value;
} cache_entry;

typedef struct word_cache {
    cache_entry entries[1 << CACHE_BITS];
    short_ids results[CHUNK];
    uint32_t places[CHUNK];    /* the entry of each segment */
    uint32_t missed[CHUNK + 1]; /* the segment of each miss */
    symbol misses[BATCH + KEY_SYMBOLS + 2 * LANES];
} word_cache;

/* A mask of 32 bytes that keeps the first `length` symbols. */
static inline const void *key_mask(size_t length) {
    static const uint64_t ones_then_zeros[8] __attribute__((aligned(64))) = {~0ull, ~0ull, ~0ull, ~0ull};
    return (const char *)ones_then_zeros + sizeof(symbol) * (KEY_SYMBOLS - MIN(length, KEY_SYMBOLS));
}

HOT void read_key(uint64_t *key, const symbol *segment, size_t length) {
    uint64_t mask[4], read[4];
    memcpy(read, segment, 32), memcpy(mask, key_mask(length), 32);
    for (int i = 0; i < 4; i++) key[i] = read[i] & mask[i];
}

HOT uint32_t place_of(const symbol *segment, size_t length) {
    static const uint64_t odd[4] = {0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93,
                                    0xFF51AFD7ED558CCD};
    uint64_t hash = 0;
    for (int i = 0; i < 4; i++) {
        uint64_t part, mask;
        memcpy(&part, segment + 4 * i, 8), memcpy(&mask, (const char *)key_mask(length) + 8 * i, 8);
        hash += (part & mask) * odd[i];
        __asm__("" : "+r"(hash)); /* scalar multiplies beat the vector ones */
    }
    return hash >> (64 - CACHE_BITS);
}

HOT void remember(cache_entry *entry, const symbol *segment, size_t length, const short_ids *value) {
    read_key(entry->key, segment, length);
    entry->value = *value;
}

typedef struct {
    size_t segments, misses, symbols;
} probed;

/* Look segments up until all are done or the batch of misses is full. */
static inline probed probe(word_cache *restrict cache, const symbol *text, const uint32_t *cuts,
                           const uint32_t *places, size_t count) {
    probed done = {0};
    for (; done.segments < count; done.segments++) {
        size_t i = done.segments, length = cuts[i + 1] - cuts[i];
        const symbol *segment = text + cuts[i];
        if (unlikely(done.symbols + length > BATCH)) break;
        const cache_entry *entry = &cache->entries[places[i]];
        size_t miss = !masked_equal(segment, key_mask(length), entry->key);
        cache->results[i] = entry->value;
        memcpy(cache->misses + done.symbols, segment, sizeof entry->key);
        if (unlikely(length > KEY_SYMBOLS)) {
            miss = true;
            memcpy(cache->misses + done.symbols, segment, length * sizeof(symbol));
        }
        cache->missed[done.misses] = i;
        done.misses += miss;
        done.symbols += length & -miss;
    }
    cache->misses[done.symbols] = CUT;
    return done;
}

/* Give each miss its result, and remember those that fit an entry. */
static inline void fill(word_cache *restrict cache, const batch_result *found, const symbol *text,
                        const uint32_t *cuts, const uint32_t *places) {
    for (size_t miss = 0; miss < found->segments; miss++) {
        size_t i = cache->missed[miss], length = cuts[i + 1] - cuts[i];
        uint32_t first = found->bounds[miss], count = found->bounds[miss + 1] - first;
        short_ids *result = &cache->results[i];
        if (unlikely(found->doubted[miss] | (count > ENTRY_IDS) | (length > KEY_SYMBOLS))) {
            *result = (short_ids){{first, count}, found->doubted[miss] ? UNDECIDED : IN_BATCH};
            continue;
        }
        cache_entry *entry = &cache->entries[places[i]];
        read_key(entry->key, text + cuts[i], length);
        memcpy(result, found->ids + first, sizeof *result);
        memcpy(&entry->value, found->ids + first, sizeof *result);
        result->count = entry->value.count = count;
    }
}

__attribute__((noinline)) static void merge_rare(workspace *work, short_ids result,
                                                 const symbol *segment, size_t length) {
    if (result.count == IN_BATCH) {
        append(work->ids, work->found->ids + result.ids[0], result.ids[1]);
        return;
    }
    size_t first = work->ids->count;
    append_exactly(work, segment, length);
    enter_phase(PHASE_CACHE);
    result.count = work->ids->count - first;
    if (!starts_word(work, segment[0]) || length > KEY_SYMBOLS || result.count > ENTRY_IDS) return;
    memcpy(result.ids, work->ids->items + first, sizeof result.ids);
    remember(&work->cache->entries[place_of(segment, length)], segment, length, &result);
}

static inline void merge(workspace *work, const symbol *text, const uint32_t *cuts, size_t count) {
    const short_ids *results = work->cache->results;
    u32_buffer *ids = work->ids;
    uint32_t *out = reserve(ids, cuts[count] - cuts[0]); /* enough for all: an id per symbol */
    for (size_t i = 0; i < count; i++) {
        if (unlikely(results[i].count > ENTRY_IDS)) {
            ids->count = out - ids->items;
            merge_rare(work, results[i], text + cuts[i], cuts[i + 1] - cuts[i]);
            out = ids->items + ids->count;
            continue;
        }
        memcpy(out, &results[i], sizeof results[i]);
        out += results[i].count;
    }
    ids->count = out - ids->items;
}

static inline void encode_chunk(workspace *work, const symbol *text, const uint32_t *cuts, size_t count) {
    word_cache *cache = work->cache;
    for (size_t i = 0; i < count; i++) {
        cache->places[i] = place_of(text + cuts[i], cuts[i + 1] - cuts[i]);
        __builtin_prefetch(&cache->entries[cache->places[i]]);
    }
    for (size_t i = 0; i < count;) {
        probed done = probe(cache, text, cuts + i, cache->places + i, count - i);
        if (done.misses) {
            const batch_result *found = search_afresh(work, cache->misses, done.symbols);
            enter_phase(PHASE_CACHE);
            fill(cache, found, text, cuts + i, cache->places + i);
        }
        if (!done.segments) cache->results[done.segments++].count = UNDECIDED; /* over a batch long */
        merge(work, text, cuts + i, done.segments);
        i += done.segments;
    }
}

/* `text` is `length` symbols of whole segments, then a CUT. */
static inline void encode_cached(workspace *work, const symbol *text, size_t length) {
    /* Without spaces, segments are phrases, which seldom come again. */
    if (2 * work->spaceless > length) return encode_uncached(work, text, length);
    enter_phase(PHASE_CACHE);
    if (unlikely(!work->cache)) work->cache = allocate_scratch(work, sizeof(word_cache));
    uint32_t *cuts = reserve(&work->cuts, length + 1);
    size_t count = 0;
    for (size_t at = 0; at < length; at += LANES) {
        lane_bits found = first_lanes(length - at) & lanes_sharing(widen_shorts(text + at), all_lanes(CUT));
        count = append_lanes(cuts, count, lane_numbers() + (uint32_t)at, found);
    }
    cuts[count] = length;
    for (size_t i = 0; i < count; i += CHUNK) encode_chunk(work, text, cuts + i, MIN(CHUNK, count - i));
}
