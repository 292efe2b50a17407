/* piece_hash.c: no trie at all, but a hash table of whole pieces. It plugs in at the search.
 *
 *   bucket: [ hash: 4 | id: 4 | score: 8 ]      open addressing; the text stays in the model
 *
 * From each start, look up every run of whole characters, up to the longest piece that begins with
 * the same two bytes. No look-up waits for the one before, so their cache misses overlap. But a
 * trie knows when to stop and a hash does not: expect many more look-ups, most of them in vain. */
#include "unigram/layout.h"

#ifndef SPREAD
#define SPREAD 4 /* at least this many buckets for each piece */
#endif
_Static_assert(SPREAD >= 2, "a look-up ends at an empty bucket");

typedef struct {
    uint32_t hash; /* never 0, which marks an empty bucket */
    uint32_t id;
    double score;
} bucket;

typedef struct {
    bucket *buckets;
    size_t mask;
    uint16_t *longest; /* of the pieces that begin with each pair of bytes */
} layout;

static inline uint64_t hash_more(uint64_t hash, uint8_t byte) {
    return (hash + byte + 1) * 0x9E3779B97F4A7C15;
}
static inline size_t home_of(const layout *trie, uint64_t hash) { return hash >> 32 & trie->mask; }
static inline uint32_t tag_of(uint64_t hash) { return (uint32_t)hash | 1; }

static void build(layout *trie, const piece_trie *pieces, arena *memory) {
    const unigram_model *model = pieces->model;
    size_t count = 2;
    while (count < SPREAD * model->sorted_size) count *= 2;
    trie->buckets = allocate_table(memory, count * sizeof(bucket));
    trie->mask = count - 1;
    trie->longest = allocate_table(memory, 65536 * sizeof(uint16_t));
    for (size_t i = 0; i < model->sorted_size; i++) {
        uint32_t id = model->sorted[i];
        const uint8_t *text = model->text + model->starts[id];
        size_t size = piece_size(model, id);
        uint64_t hash = 0;
        for (size_t at = 0; at < size; at++) hash = hash_more(hash, text[at]);
        size_t slot = home_of(trie, hash);
        while (trie->buckets[slot].hash) slot = (slot + 1) & trie->mask;
        trie->buckets[slot] = (bucket){tag_of(hash), id, model->scores[id]};
        if (size > 1) {
            int pair = text[0] << 8 | text[1];
            trie->longest[pair] = MAX(trie->longest[pair], size);
        }
    }
}

/* Equal hashes are not enough: the ids must be exact, so the text is compared too. */
static inline const bucket *find(const layout *trie, const unigram_model *model, uint64_t hash,
                                 const uint8_t *text, size_t size) {
    for (size_t slot = home_of(trie, hash); trie->buckets[slot].hash;
         slot = (slot + 1) & trie->mask) {
        const bucket *held = &trie->buckets[slot];
        if (held->hash == tag_of(hash) && piece_size(model, held->id) == size &&
            !memcmp(model->text + model->starts[held->id], text, size))
            return held;
    }
    return NULL;
}

static inline void search(const layout *trie, search_scratch *scratch, const uint8_t *word,
                          size_t size, u32_buffer *ids) {
    const unigram_model *model = scratch->model;
    path_end *best = start_lattice(scratch, size, 0);
    for (size_t start = 0, next; start < size; start = next) {
        next = start + utf8_size(word[start]);
        size_t longest = start + 1 < size ? trie->longest[word[start] << 8 | word[start + 1]] : 0;
        size_t last = MIN(MAX(start + longest, next), size);
        bool known = false; /* whether this character is a piece by itself */
        uint64_t hash = 0;
        for (size_t end = start + 1; end <= last; end++) {
            hash = hash_more(hash, word[end - 1]);
            if (end < size && (word[end] & 0xC0) == 0x80) continue; /* inside a character */
            const bucket *found = find(trie, model, hash, word + start, end - start);
            if (!found) continue;
            offer(best, start, end, found->id, found->score);
            known |= end == next;
        }
        if (!known) offer(best, start, next, model->unknown_id, model->unknown_score);
    }
    backtrack(scratch, word, size, ids);
}

#include "unigram/plain_stage.h"
