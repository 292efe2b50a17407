/* constmap.c: the static cache never changes, so build it once and use its file's bytes as they
 * are. Compare published/parsed_static.h.
 *
 *   [ header | cells | the followers of all rows ]
 *
 * The cells are a binary fuse filter that stores values (Graf and Lemire, 2022). A 2-gram hashes
 * to three cells in neighbouring segments, and their XOR is its key and where its row lies.
 * Expect far faster loading and half the memory, and drafting as before. */
#include <math.h>

#include "lookup/innervector.c"
#define REPLACES_STATIC_CACHE
#define STATIC_FORMAT "constmap"

typedef struct {
    uint64_t hash; /* of the key, to refuse absent ones */
    uint64_t span; /* of the row's followers: their offset above their number */
} cell;

typedef struct {
    uint64_t seed, segment_size, segments;
    cell cells[];
} constmap;

typedef byte_span static_cache;

static inline cell xor_cells(cell a, cell b) { return (cell){a.hash ^ b.hash, a.span ^ b.span}; }

static inline size_t cell_count(const constmap *map) {
    return (map->segments + 2) * map->segment_size;
}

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

static inline size_t cell_index(const constmap *map, uint64_t hash, int which) {
    size_t first = (unsigned __int128)hash * (map->segments * map->segment_size) >> 64;
    size_t shuffle = which ? hash >> (18 * (2 - which)) & (map->segment_size - 1) : 0;
    return (first + which * map->segment_size) ^ shuffle;
}

static inline cell xor_of_three(const constmap *map, uint64_t hash) {
    cell sum = {0};
    for (int which = 0; which < 3; which++)
        sum = xor_cells(sum, map->cells[cell_index(map, hash, which)]);
    return sum;
}

static inline row static_row(const static_cache *file, uint64_t bigram) {
    const constmap *map = (constmap *)file->start;
    if (!map) return (row){0};
    uint64_t hash = hash_bigram(map, bigram);
    cell found = xor_of_three(map, hash);
    if (found.hash != hash) return (row){0};
    return (row){followers_of(map) + (found.span >> 32), (uint32_t)found.span, 0};
}

static status open_static(static_cache *file, byte_span bytes) {
    *file = bytes;
    return OK;
}

static inline size_t static_bytes(const static_cache *file) { return file->size; }
static void release_static(UNUSED static_cache *file) {}

/* Building. A cell that one key alone uses can be set last to suit that key. Peel such keys off
 * until none is left, then set their cells in reverse order. */

typedef struct {
    cell keys; /* the XOR of those that use the cell */
    uint32_t key_count;
    uint32_t peeled; /* uses[i].peeled is the cell that was peeled i-th */
} cell_use;

static inline void toggle_key(const constmap *map, cell_use *uses, cell key, int change) {
    for (int which = 0; which < 3; which++) {
        cell_use *use = &uses[cell_index(map, key.hash, which)];
        use->keys = xor_cells(use->keys, key);
        use->key_count += change;
    }
}

/* Returns how many keys came off. */
static size_t peel(const constmap *map, cell_use *uses) {
    size_t peeled = 0, revisited = 0;
    for (size_t next = 0; next < cell_count(map) || revisited < 3 * peeled;) {
        size_t at = next;
        if (revisited < 3 * peeled) { /* peeling a key may have freed its other cells */
            at = cell_index(map, uses[uses[revisited / 3].peeled].keys.hash, revisited % 3);
            revisited++;
        } else {
            next++;
        }
        if (uses[at].key_count != 1) continue;
        cell key = uses[at].keys;
        toggle_key(map, uses, key, -1);
        uses[at].keys = key;
        uses[peeled].peeled = at;
        peeled++;
    }
    return peeled;
}

static bool fill_cells(constmap *map, const cache_file *file) {
    cell_use *uses = or_fail(calloc(cell_count(map), sizeof *uses));
    size_t keys = 0, offset = 0;
    EACH_RECORD(at, file) {
        if (ngram_length(at->key) == 2) {
            uint64_t hash = hash_bigram(map, bigram_of(at->key.tokens[0], at->key.tokens[1]));
            toggle_key(map, uses, (cell){hash, offset << 32 | at->size}, 1);
            keys++;
        }
        offset += at->size;
    }
    bool all_peeled = peel(map, uses) == keys;
    for (size_t left = keys; all_peeled && left > 0; left--) {
        size_t at = uses[left - 1].peeled;
        map->cells[at] = xor_cells(uses[at].keys, xor_of_three(map, uses[at].keys.hash));
    }
    free(uses);
    return all_peeled;
}

static status pack_static(const cache_file *file, byte_span *packed) {
    /* The paper's sizes, with which peeling nearly always succeeds. */
    double keys = MAX(file->records, 2);
    double cells_per_key = MAX(1.125, 0.875 + 0.25 * log(1e6) / log(keys));
    constmap header = {.segment_size = 1ull << MIN((int)(log(keys) / log(3.33) + 2.25), 18)};
    header.segments = MAX(ceil(keys * cells_per_key / header.segment_size) - 2, 1);
    packed->size =
        sizeof header + cell_count(&header) * sizeof(cell) + file->followers * sizeof(follower);
    packed->start = or_fail(calloc(packed->size, 1));
    constmap *map = (constmap *)packed->start;
    *map = header;
    follower *followers = followers_of(map);
    EACH_RECORD(at, file) {
        copy_sorted(followers, at->followers, at->size);
        followers += at->size;
    }
    for (int tries = 0; tries < 100; tries++) {
        map->seed += GOLDEN_RATIO;
        if (fill_cells(map, file)) return OK;
    }
    return DUPLICATE; /* two equal keys can never be peeled */
}
