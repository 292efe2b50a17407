/* constmap_static.h: a static cache that is used straight from its file's bytes.
 *
 *   [ header | cells | the followers of all rows ]
 *
 * The cells are a binary fuse filter that stores values (Graf and Lemire, 2022). A 2-gram hashes
 * to three cells in neighbouring segments, and their XOR is its key and where its row lies. */
#pragma once
#include <math.h>

#include "lookup/cache_file.h"
#include "lookup/published/sorted_row.h"

typedef struct {
    uint64_t check, place; /* the key's hash, to refuse absent keys; offset above length */
} cell;

typedef struct {
    uint64_t seed, segment, segments;
    cell cells[];
} constmap;

typedef block static_cache;

static inline size_t cell_count(const constmap *map) { return (map->segments + 2) * map->segment; }
static inline follower *followers_of(const constmap *map) {
    return (follower *)(map->cells + cell_count(map));
}

/* MurmurHash3's finalizer. It is a bijection, so equal hashes mean equal keys. */
static inline uint64_t hash_bigram(const constmap *map, uint64_t bigram) {
    uint64_t hash = bigram + map->seed;
    hash = (hash ^ hash >> 33) * 0xFF51AFD7ED558CCD;
    hash = (hash ^ hash >> 33) * 0xC4CEB9FE1A85EC53;
    return hash ^ hash >> 33;
}

static inline size_t cell_of(const constmap *map, uint64_t hash, int which) {
    size_t first = (unsigned __int128)hash * (map->segments * map->segment) >> 64;
    size_t shuffle = which ? hash >> (18 * (2 - which)) & (map->segment - 1) : 0;
    return (first + which * map->segment) ^ shuffle;
}

static inline cell three_cells(const constmap *map, uint64_t hash) {
    cell sum = {0};
    for (int which = 0; which < 3; which++) {
        cell one = map->cells[cell_of(map, hash, which)];
        sum.check ^= one.check, sum.place ^= one.place;
    }
    return sum;
}

static inline row static_row(const static_cache *file, uint64_t bigram) {
    const constmap *map = (constmap *)file->start;
    if (!map) return (row){0};
    uint64_t hash = hash_bigram(map, bigram);
    cell found = three_cells(map, hash);
    if (found.check != hash) return (row){0};
    return (row){followers_of(map) + (found.place >> 32), (uint32_t)found.place, 0};
}

static outcome open_static(static_cache *file, block bytes) { return *file = bytes, SOUND; }
static size_t static_bytes(const static_cache *file) { return file->size; }
static void release_static(static_cache *file) { (void)file; }

/* Building. A cell that one key alone uses can be set last to suit that key. Peel such keys off
 * until none is left, then set their cells in reverse order. */

typedef struct {
    cell keys; /* the XOR of those that use it */
    uint32_t users;
    uint32_t peeled; /* the list of peeled cells is kept in this field */
} pile;

static inline void toggle(const constmap *map, pile *piles, cell key, int change) {
    for (int which = 0; which < 3; which++) {
        pile *at = &piles[cell_of(map, key.check, which)];
        at->keys.check ^= key.check, at->keys.place ^= key.place, at->users += change;
    }
}

static size_t peel(const constmap *map, pile *piles) {
    size_t peeled = 0, visited = 0;
    for (size_t next = 0; next < cell_count(map) || visited < 3 * peeled;) {
        /* Peeling a key may free its other cells, so look at those first. */
        size_t at = next;
        if (visited == 3 * peeled) next++;
        else at = cell_of(map, piles[piles[visited / 3].peeled].keys.check, visited % 3), visited++;
        if (piles[at].users != 1) continue;
        cell key = piles[at].keys;
        toggle(map, piles, key, -1);
        piles[at].keys = key, piles[peeled++].peeled = at;
    }
    return peeled;
}

static bool fill_cells(constmap *map, const cache_file *file) {
    pile *piles = must(calloc(cell_count(map), sizeof *piles));
    size_t keys = 0, offset = 0;
    EACH_RECORD(at, file) {
        uint64_t hash = hash_bigram(map, bigram_of(at->key.tokens[0], at->key.tokens[1]));
        if (length_of(at->key) == 2)
            toggle(map, piles, (cell){hash, offset << 32 | at->size}, 1), keys++;
        offset += at->size;
    }
    bool is_whole = peel(map, piles) == keys;
    while (is_whole && keys--) {
        size_t at = piles[keys].peeled;
        cell key = piles[at].keys, others = three_cells(map, key.check);
        map->cells[at] = (cell){key.check ^ others.check, key.place ^ others.place};
    }
    free(piles);
    return is_whole;
}

static outcome pack_static(const cache_file *file, block *packed) {
    /* The paper's sizes, with which peeling nearly always succeeds. */
    double keys = MAX(file->records, 2), spare = MAX(1.125, 0.875 + 0.25 * log(1e6) / log(keys));
    constmap shape = {.segment = 1ull << MIN((int)(log(keys) / log(3.33) + 2.25), 18)};
    shape.segments = MAX(ceil(keys * spare / shape.segment) - 2, 1);
    packed->size =
        sizeof shape + cell_count(&shape) * sizeof(cell) + file->followers * sizeof(follower);
    constmap *map = (constmap *)(packed->start = must(calloc(packed->size, 1)));
    *map = shape;
    follower *followers = followers_of(map);
    EACH_RECORD(at, file) {
        qsort(memcpy(followers, at->followers, at->size * sizeof(follower)), at->size,
              sizeof(follower), by_id);
        followers += at->size;
    }
    for (int tries = 0; tries < 100; tries++) {
        map->seed += GOLDEN;
        if (fill_cells(map, file)) return SOUND;
    }
    return REPEATS; /* two equal keys can never be peeled */
}
