/* cache.h: remember the ids of short segments, since text repeats its words.
 *
 *   index: hash -> number of an entry                       256 KB, so it stays in L2
 *   entry: [ key: 16 symbols | up to 7 ids | count ]        one cache line, in a ring
 *
 * New entries are written one after the other, so a new word costs no cache miss of its own.
 * Each step is a loop over a whole chunk of text, and none branches on a hit. The whole key is
 * compared, so ids never depend on what was encoded before. What is too long for an entry goes to
 * long_words.h.
 *
 * Gives the steps `hash_segments`, `find_misses`, `look_up_whole_words` and `search_and_append`;
 * and `encode_in_chunks`, an `encode_segments`. Needs what batches.h needs, and after it an
 * `encode_chunk` that takes those steps. */
#pragma once
#include "tokenizer/symbols/batches.h"
#include "tokenizer/symbols/long_words.h"
#include "tokenizer/symbols/whole_words.h"

#define INDEX_BITS 17
#define ENTRIES 65536
#define ENTRY_IDS 7
#define RING_LEAD 128  /* entries */
#define CHUNK 4608     /* symbols: a block, and what waited from the one before */
#define LOOK_AHEAD 24  /* segments */

/* Counts that say that an entry does not hold its ids. */
enum { IN_BATCH = ENTRY_IDS + 1, IN_LONG_WORD, NEEDS_EXACT_SEARCH };

/* After the ring come an entry that stays empty, and one for each long word. */
enum { NO_ENTRY = ENTRIES, FIRST_LONG_ENTRY };

typedef struct {
    _Alignas(CACHE_LINE) segment_key key;
    uint32_t ids[ENTRY_IDS], count;
} cache_entry;

typedef struct word_cache {
    cache_entry entries[FIRST_LONG_ENTRY + LONG_WORDS];
    long_words long_words;
    uint16_t index[1 << INDEX_BITS];
    uint16_t next_entry;

    /* For each segment of the chunk. */
    uint32_t starts[CHUNK + 2 * LANES], hashes[CHUNK + 2 * LANES];
    uint32_t entry_of[CHUNK + LOOK_AHEAD + LANES], key_lengths[CHUNK + LANES];

    uint16_t missed[CHUNK + 1];   /* the segment of each miss */
    uint16_t searched[BATCH + 1]; /* the length of each segment of `batch` */
    symbol batch[BATCH + KEY_SYMBOLS + 2 * LANES];
} word_cache;

/* List the cuts among the lanes `inside`, each with the sum of all that comes before it. */
HOT size_t hash_vector(word_cache *restrict cache, size_t count, const symbol *text, size_t at,
                       lane_bits inside, lanes *before) {
    lanes here = widen_shorts(text + at), next = widen_shorts(text + at + 1);
    lanes mixed = mix_symbols(here, next), sums = running_sums(mixed);
    lane_bits cuts = inside & lanes_equal(here & CUT, all_lanes(CUT));
    append_lanes(cache->hashes, count, *before + sums - mixed, cuts);
    *before += spread_last(sums);
    return append_lanes(cache->starts, count, lane_numbers() + (uint32_t)at, cuts);
}

/* Find the segments, and return how many. A segment's hash is a sum over its pairs of symbols, so
 * it is the difference of two running sums, and no loop depends on a segment's length. */
static inline size_t hash_segments(word_cache *restrict cache, const symbol *text, size_t length) {
    size_t count = 0;
    lanes before = all_lanes(0);
    size_t at = 0;
    for (; at + LANES <= length; at += LANES)
        count = hash_vector(cache, count, text, at, first_lanes(LANES), &before);
    count = hash_vector(cache, count, text, at, first_lanes(length + 1 - at), &before);
    for (size_t i = 0; i < count; i += LANES) {
        lanes sum = load_lanes(cache->hashes + i + 1) - load_lanes(cache->hashes + i);
        store_lanes(cache->hashes + i, finish_hash(sum));
    }
    return count - 1;
}

HOT uint16_t *index_of(word_cache *cache, size_t segment) {
    return &cache->index[cache->hashes[segment] >> (32 - INDEX_BITS)];
}

/* Take each segment's entry from the index, unless this chunk could overwrite it. */
HOT void read_index(word_cache *restrict cache, size_t count) {
    uint32_t next_entry = cache->next_entry;
    for (size_t i = 0; i < count; i += LANES) {
        lanes lengths = load_lanes(cache->starts + i + 1) - load_lanes(cache->starts + i);
        store_lanes(cache->key_lengths + i, lanes_min(lengths, all_lanes(KEY_SYMBOLS)));
        store_lanes(cache->entry_of + i, load_lanes(cache->hashes + i) >> (32 - INDEX_BITS));
    }
    for (size_t i = 0; i < count; i += LANES) {
        lanes entry = gather(cache->index, cache->entry_of + i, sizeof *cache->index) & 0xFFFF;
        lanes until_evicted = (entry - next_entry) & 0xFFFF;
        store_lanes(cache->entry_of + i,
                    if_below(until_evicted, all_lanes(CHUNK + 1), all_lanes(NO_ENTRY), entry));
    }
}

HOT const whole_word *whole_word_line(const symbol_tables *tables, uint32_t hash) {
    return (const whole_word *)tables->whole_words + line_of(hash, tables->whole_word_lines);
}

/* Point each segment at its entry, list those that have none, and return how many.
 * `tables` is NULL, unless the misses will go to `look_up_whole_words`. */
HOT size_t find_misses(word_cache *restrict cache, const symbol *text, size_t count,
                       const symbol_tables *tables) {
    /* A few words have no others to wait with, so they ask at once for all that they may need. */
    if (tables && count <= LOOK_AHEAD)
        for (size_t i = 0; i < count; i++)
            __builtin_prefetch(whole_word_line(tables, cache->hashes[i]));
    read_index(cache, count);
    size_t misses = 0;
    SCALAR_LOOP(i, count) {
        __builtin_prefetch(&cache->entries[cache->entry_of[i + LOOK_AHEAD]]);
        bool hit = masked_equal(text + cache->starts[i], short_key_mask(cache->key_lengths[i]),
                                &cache->entries[cache->entry_of[i]].key);
        cache->missed[misses] = i;
        misses += !hit;
        if (tables) /* a miss will want its line of whole words; a hit asks for the first */
            __builtin_prefetch(whole_word_line(tables, cache->hashes[i] & (hit - 1u)));
    }
    return misses;
}

/* Give an entry to each miss that is one token, and return how many misses remain. */
static inline size_t look_up_whole_words(word_cache *restrict cache, const symbol_tables *symbols,
                                         const symbol *text, size_t misses) {
    segment_key key;
    size_t remaining = 0;
    uint16_t next_entry = cache->next_entry;
    for (size_t miss = 0; miss < misses; miss++) {
        size_t i = cache->missed[miss], start = cache->starts[i];
        copy_masked(&key, text + start, short_key_mask(cache->key_lengths[i]));
        const whole_word *line = whole_word_line(symbols, cache->hashes[i]);
        bool is_second = has_key(line + 1, &key);
        bool found = is_second | has_key(line, &key);
        /* Written either way, and kept only if the word was found. */
        cache_entry *entry = &cache->entries[next_entry];
        entry->key = key;
        entry->ids[0] = line[is_second].id;
        entry->count = 1;
        entry->key.quarters[0] &= -(uint64_t)found;
        uint16_t *place = index_of(cache, i);
        cache->entry_of[i] = next_entry;
        *place = found ? next_entry : *place;
        cache->missed[remaining] = i;
        next_entry += found;
        remaining += !found;
    }
    cache->next_entry = next_entry;
    return remaining;
}

/* The same for the misses that are long words. */
static inline size_t look_up_long_words(word_cache *restrict cache, const symbol *text,
                                        size_t misses) {
    size_t remaining = 0;
    cache->long_words.chunk++;
    for (size_t miss = 0; miss < misses; miss++) {
        size_t i = cache->missed[miss], start = cache->starts[i];
        uint32_t hash = cache->hashes[i];
        if (find_long_word(&cache->long_words, hash, text + start, cache->starts[i + 1] - start)) {
            cache->entry_of[i] = FIRST_LONG_ENTRY + long_word_slot(hash);
            continue;
        }
        cache->missed[remaining] = i;
        remaining++;
    }
    return remaining;
}

typedef struct {
    size_t misses, searched, symbols;
} gathered;

/* Give misses an entry and join them, until the batch is full. A word that came earlier in the
 * same batch shares that one's entry. */
static inline gathered gather_misses(word_cache *restrict cache, const symbol *text,
                                     const uint16_t *missed, size_t count) {
    gathered done = {0};
    uint16_t first = cache->next_entry;
    for (; done.misses < count; done.misses++) {
        size_t i = missed[done.misses], length = cache->starts[i + 1] - cache->starts[i];
        const symbol *segment = text + cache->starts[i];
        if (unlikely(done.symbols + length > BATCH)) break;
        uint16_t *place = index_of(cache, i), entry = first + done.searched;
        if ((uint16_t)(*place - first) < done.searched && length < KEY_SYMBOLS &&
            masked_equal(segment, key_mask(length), &cache->entries[*place].key)) {
            cache->entry_of[i] = *place;
            continue;
        }
        *place = entry;
        cache->entry_of[i] = entry;
        copy_masked(&cache->entries[entry].key, segment, key_mask(length));
        memcpy(cache->batch + done.symbols, segment, KEY_SYMBOLS * sizeof(symbol));
        if (unlikely(length > KEY_SYMBOLS))
            memcpy(cache->batch + done.symbols, segment, length * sizeof(symbol));
        cache->searched[done.searched] = length;
        done.searched++;
        done.symbols += length;
    }
    cache->batch[done.symbols] = CUT;
    return done;
}

/* Put the search's ids into the new entries. One that cannot hold them loses its key. */
static inline void fill_entries(word_cache *restrict cache, const batch_result *found) {
    for (size_t i = 0; i < found->segments; i++) {
        cache_entry *entry = &cache->entries[cache->next_entry];
        cache->next_entry++;
        uint32_t first = found->bounds[i], count = found->bounds[i + 1] - first;
        memcpy(entry->ids, found->ids + first, sizeof entry->ids + sizeof entry->count);
        entry->count = count;
        if (unlikely(found->needs_exact_search[i] | (count > ENTRY_IDS) |
                     (cache->searched[i] >= KEY_SYMBOLS))) {
            if (count > ENTRY_IDS || cache->searched[i] >= KEY_SYMBOLS) entry->key.quarters[0] = 0;
            entry->ids[0] = first;
            entry->ids[1] = count;
            entry->count = found->needs_exact_search[i] ? NEEDS_EXACT_SEARCH : IN_BATCH;
        }
    }
}

/* Append the ids of segment i, which its entry does not hold, and keep them for the next time. */
__attribute__((noinline)) static void append_rare(workspace *work, cache_entry *entry,
                                                  const symbol *text, size_t i) {
    word_cache *cache = work->cache;
    size_t slot = long_word_slot(cache->hashes[i]), first = work->ids->count;
    if (entry->count == IN_LONG_WORD) {
        const long_word *word = &cache->long_words.words[slot];
        append(work->ids, word->ids, word->count);
        return;
    }
    const symbol *segment = text + cache->starts[i];
    size_t length = cache->starts[i + 1] - cache->starts[i];
    bool holds_anywhere = true;
    if (entry->count == IN_BATCH)
        append(work->ids, work->found->ids + entry->ids[0], entry->ids[1]);
    else holds_anywhere = append_exactly(work, segment, length);
    enter_phase(PHASE_CACHE);
    if (!holds_anywhere) return;

    const uint32_t *ids = work->ids->items + first;
    size_t count = work->ids->count - first;
    if (length >= KEY_SYMBOLS || count > ENTRY_IDS) {
        if (!claim_long_word(&cache->long_words, cache->hashes[i], segment, length, ids, count))
            return;
        entry = &cache->entries[FIRST_LONG_ENTRY + slot];
    }
    memcpy(entry->ids, ids, sizeof entry->ids);
    entry->count = count > ENTRY_IDS ? IN_LONG_WORD : count;
}

/* Append the ids of segments from..to. */
static inline void append_ids(workspace *work, const symbol *text, size_t from, size_t to) {
    word_cache *restrict cache = work->cache;
    u32_buffer *ids = work->ids;
    uint32_t *out =
        reserve(ids, (size_t)IDS_PER_SYMBOL * (cache->starts[to] - cache->starts[from]));
    for (size_t i = from; i < to; i++) {
        cache_entry *entry = &cache->entries[cache->entry_of[i]];
        size_t count = entry->count;
        if (unlikely(count > ENTRY_IDS)) {
            ids->count = out - ids->items;
            append_rare(work, entry, text, i);
            out = ids->items + ids->count;
            continue;
        }
        memcpy(out, entry->ids, sizeof entry->ids + sizeof entry->count);
        out += count;
    }
    ids->count = out - ids->items;
}

/* Search the misses, a batch at a time, and append the ids of all `count` segments in order. */
HOT void search_and_append(workspace *work, const symbol *text, size_t count, size_t misses) {
    word_cache *cache = work->cache;
    misses = look_up_long_words(cache, text, misses);
    cache->missed[misses] = count;
    for (size_t miss = 0, appended = 0; appended < count;) {
        gathered done = gather_misses(cache, text, cache->missed + miss, misses - miss);
        if (done.searched) {
            const batch_result *found = run_search(work, cache->batch, done.symbols);
            enter_phase(PHASE_CACHE);
            fill_entries(cache, found);
        }
        miss += done.misses;
        size_t ready = cache->missed[miss];
        append_ids(work, text, appended, ready);
        appended = ready;
        if (miss < misses && !done.misses) { /* one segment that fills more than a batch */
            append_exactly(work, text + cache->starts[ready],
                           cache->starts[ready + 1] - cache->starts[ready]);
            miss++;
            appended++;
        }
    }
}

/* In both, `text` is `length` symbols of whole segments, then a CUT. */
static inline void encode_chunk(workspace *work, const symbol *text, size_t length);

static inline void encode_in_chunks(workspace *work, const symbol *text, size_t length) {
    enter_phase(PHASE_CACHE);
    if (unlikely(!work->cache)) work->cache = allocate_scratch(work, sizeof(word_cache));
    word_cache *cache = work->cache;
    for (size_t start = 0, end; start < length; start = end) {
        end = fitting_end(text, start, length, CHUNK);
        if (end == start) { /* one segment that fills more than a chunk */
            end = segment_end(text, start);
            append_exactly(work, text + start, end - start);
            continue;
        }
        uint16_t first_new = cache->next_entry;
        encode_chunk(work, text + start, end - start);
        /* The ring's next lines arrive while the next chunk is being prepared. */
        for (uint16_t entry = first_new; entry != cache->next_entry; entry++)
            __builtin_prefetch(&cache->entries[(uint16_t)(entry + RING_LEAD)], 1);
    }
}
