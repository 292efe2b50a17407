/* cached.c: merge each word only once. Compare bitstream.c.
 *
 *   entry: [ key: up to 31 bytes, then their count | up to 7 ids | count ]      one cache line
 *
 * Words come in batches, so that their entries can be fetched together. Expect a gain where words
 * repeat, and a loss where they do not: a miss pays for the look-up and the store as well.
 * The cache, 4 MB that are read at random, is on 2 MB pages from the start. */
#define encode_words encode_cached_words
#include "bpe/bitstream.c"

#define ENTRY_BITS 16
#define KEY_BYTES 32
#define ENTRY_IDS 7
#define WORDS_PER_BATCH 64

typedef struct {
    uint64_t quarters[KEY_BYTES / 8];
} word_key;

typedef struct {
    _Alignas(CACHE_LINE) word_key key;
    uint32_t ids[ENTRY_IDS], count;
} cache_entry;

/* A word too long for a key gets one that is never stored. */
static inline word_key key_of(const uint8_t *word, size_t size) {
    static const uint64_t ones_then_zeros[8] = {~0ull, ~0ull, ~0ull, ~0ull};
    word_key key;
    size = MIN(size, KEY_BYTES);
    copy_masked(&key, word, (const char *)ones_then_zeros + KEY_BYTES - MIN(size, KEY_BYTES - 1));
    key.quarters[3] |= (uint64_t)size << 56;
    return key;
}

HOT uint64_t multiply_hash(uint64_t value) { return value * 0x9E3779B97F4A7C15; }

static inline size_t place_of(word_key key) {
    const uint64_t *q = key.quarters;
    uint64_t mixed = multiply_hash(q[0]) ^ q[1] ^ multiply_hash(q[2] + q[3]) >> 7;
    return multiply_hash(mixed ^ mixed >> 32) >> (64 - ENTRY_BITS);
}

static inline void encode_missed(const bpe_model *model, merge_scratch *scratch,
                                 const uint8_t *word, size_t size, u32_buffer *ids,
                                 cache_entry *entry) {
    size_t first = ids->count;
    enter_phase(PHASE_SEARCH);
    encode_word(model, scratch, word, size, ids);
    enter_phase(PHASE_CACHE);
    if (size >= KEY_BYTES || ids->count - first > ENTRY_IDS) return;
    entry->key = key_of(word, size);
    entry->count = ids->count - first;
    memcpy(entry->ids, ids->items + first, sizeof entry->ids);
}

static inline void encode_cached_words(const bpe_model *model, merge_scratch *scratch,
                                       arena *memory, const uint8_t *bytes, const u32_buffer *words,
                                       u32_buffer *ids) {
    enter_phase(PHASE_CACHE);
    if (!memory->mappings)
        allocate_on(memory, sizeof(cache_entry) << ENTRY_BITS, CACHE_LINE, TRANSPARENT_HUGE_PAGES);
    cache_entry *cache = (cache_entry *)memory->mappings->start, *entries[WORDS_PER_BATCH];
    word_key keys[WORDS_PER_BATCH];
    for (size_t done = 0; done < words->count; done += 2 * WORDS_PER_BATCH) {
        const uint32_t *batch = words->items + done;
        size_t count = MIN((words->count - done) / 2, WORDS_PER_BATCH);
        for (size_t i = 0; i < count; i++) {
            keys[i] = key_of(bytes + batch[2 * i], batch[2 * i + 1] - batch[2 * i]);
            entries[i] = cache + place_of(keys[i]);
            __builtin_prefetch(entries[i]);
        }
        for (size_t i = 0; i < count; i++) {
            if (memcmp(&keys[i], &entries[i]->key, KEY_BYTES)) {
                encode_missed(model, scratch, bytes + batch[2 * i], batch[2 * i + 1] - batch[2 * i],
                              ids, entries[i]);
                continue;
            }
            memcpy(reserve(ids, ENTRY_IDS), entries[i]->ids, sizeof entries[i]->ids);
            ids->count += entries[i]->count;
        }
    }
}
