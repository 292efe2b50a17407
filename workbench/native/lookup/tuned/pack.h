/* pack.h: build a packed static cache, by sorting. A hash table would miss the CPU's caches for
 * every token of a large corpus. One pass deals the triples into parts by their key's top bits,
 * and each part is then small enough to radix-sort in the cache. */
#pragma once
#include "lookup/cache_file.h"
#include "lookup/tuned/packed_static.h"
#include "lookup/tuned/zeroed.h"

typedef struct {
    uint64_t key; /* the mixed 2-gram */
    follower next;
} triple;

#define DIGIT_BITS 11
#define DIGITS (1 << DIGIT_BITS)

/* Where triples come from: the 2-grams of a file, or else a sequence of tokens. */
typedef struct {
    const cache_file *file;
    const token *tokens;
    size_t length;
} triple_source;

/* Runs `statement` with each triple's `bigram` and `next`. */
#define EACH_TRIPLE(source, statement)                                                         \
    do {                                                                                       \
        uint64_t bigram;                                                                       \
        follower next;                                                                         \
        for (size_t i = 2; i < (source).length; i++) {                                         \
            bigram = bigram_of((source).tokens[i - 2], (source).tokens[i - 1]);                \
            next = (follower){(source).tokens[i], 1};                                          \
            statement;                                                                         \
        }                                                                                      \
        if ((source).file) EACH_RECORD(at, (source).file)                                      \
            for (int32_t i = 0; i < at->size && length_of(at->key) == 2; i++) {                \
                bigram = bigram_of(at->key.tokens[0], at->key.tokens[1]);                      \
                next = at->followers[i];                                                       \
                statement;                                                                     \
            }                                                                                  \
    } while (0)

static inline void counts_to_starts(size_t *counts, size_t size) {
    for (size_t i = 0, start = 0; i < size; i++) start += counts[i], counts[i] = start - counts[i];
}

static inline size_t digit_of(triple item, int id_bits, int shift) {
    return ((unsigned __int128)item.key << id_bits | (uint32_t)item.next.id) >> shift &
           (DIGITS - 1);
}

/* Sorts by the lowest `bits` of key and id together. Returns whichever array holds the result. */
static triple *radix_sort(triple *items, triple *spare, size_t size, int id_bits, int bits) {
    for (int shift = 0; shift < bits && size > 1; shift += DIGIT_BITS) {
        size_t starts[DIGITS] = {0};
        for (size_t i = 0; i < size; i++) starts[digit_of(items[i], id_bits, shift)]++;
        counts_to_starts(starts, DIGITS);
        for (size_t i = 0; i < size; i++)
            spare[starts[digit_of(items[i], id_bits, shift)]++] = items[i];
        triple *sorted = spare;
        spare = items, items = sorted;
    }
    return items;
}

/* Appends sorted triples to the `kept` first of `all`, adding up equal ones. */
static size_t add_up(triple *all, size_t kept, const triple *sorted, size_t size) {
    for (size_t i = 0; i < size; i++) {
        triple item = sorted[i];
        if (kept && all[kept - 1].key == item.key && all[kept - 1].next.id == item.next.id)
            all[kept - 1].next.count = raised(all[kept - 1].next.count, item.next.count);
        else all[kept++] = item;
    }
    return kept;
}

/* Fills `all` with the distinct triples in order, and returns how many; SIZE_MAX without memory. */
static size_t sort_triples(triple_source source, const static_cache *keys, triple *all,
                           size_t size) {
    int id_bits = keys->shape.id_bits, part_bits = MIN(bits_for(size >> 14), 12);
    int shift = 2 * id_bits - part_bits;
    size_t parts = (size_t)1 << part_bits, ends[1 << 12] = {0}, largest = 0, kept = 0;
    EACH_TRIPLE(source, ((void)next, ends[mixed(keys, bigram) >> shift]++));
    for (size_t part = 0; part < parts; part++) largest = MAX(largest, ends[part]);
    counts_to_starts(ends, parts);
    EACH_TRIPLE(source,
                all[ends[mixed(keys, bigram) >> shift]++] = ((triple){mixed(keys, bigram), next}));

    triple *spare = malloc((largest + 1) * sizeof *spare);
    if (!spare) return SIZE_MAX;
    for (size_t part = 0, start = 0; part < parts; start = ends[part++]) {
        size_t length = ends[part] - start;
        kept = add_up(all, kept, radix_sort(all + start, spare, length, id_bits, shift + id_bits),
                      length);
    }
    free(spare);
    return kept;
}

typedef struct {
    size_t end, best;
    bool passes_alone;
} row_summary;

static inline row_summary summarize_row(const triple *all, size_t first, size_t size) {
    row_summary row = {first, first, false};
    uint64_t total = 0;
    for (; row.end < size && all[row.end].key == all[first].key; row.end++) {
        total += all[row.end].next.count;
        if (outnumbers(all[row.end].next, all[row.best].next)) row.best = row.end;
    }
    row.passes_alone = passes(all[row.best].next.count, total, STATIC_ALONE);
    return row;
}

/* Byte by byte: a wide load just after a store that half overlaps it would stall. */
static inline void put(column field, size_t index, uint64_t value) {
    size_t bit = index * field.stride + field.offset;
    char *at = field.start + bit / 8;
    for (value <<= bit % 8; value; value >>= 8) *at++ |= value;
}

static packed_header shape_of(const triple *all, size_t size, int id_bits) {
    packed_header shape = {.version = PACKED_VERSION, .id_bits = id_bits, .followers = size};
    memcpy(shape.magic, PACKED_MAGIC, sizeof shape.magic);
    size_t passing = 0, largest = 0;
    for (size_t first = 0; first < size; shape.rows++) {
        row_summary row = summarize_row(all, first, size);
        passing += row.passes_alone, largest = MAX(largest, all[row.best].next.count);
        first = row.end;
    }
    shape.count_bits = bits_for(largest);
    shape.bucket_bits = MAX(bits_for(shape.rows) - 1, 5);
    shape.filter_bits = MIN(bits_for(12 * passing), 2 * id_bits);
    return shape;
}

static void write_rows(const static_cache *made, const triple *all, size_t size) {
    size_t bucket = 0, row = 0, written = 0;
    for (; written < size; row++) {
        size_t first = written;
        row_summary found = summarize_row(all, first, size);
        uint64_t key = all[first].key;
        while (bucket <= key >> remainder_bits(&made->shape)) put(made->first_row, bucket++, row);
        put(made->filter, filter_bit(made, key), found.passes_alone);
        put(made->remainder, row, key & made->remainder.mask);
        put(made->passes_alone, row, found.passes_alone);
        put(made->first_follower, row, first);
        for (; written < found.end; written++) {
            follower next =
                all[written == first ? found.best : written - (written <= found.best)].next;
            put(made->id, written, next.id), put(made->count, written, next.count);
        }
    }
    while (bucket <= 1ull << made->shape.bucket_bits) put(made->first_row, bucket++, row);
    put(made->first_follower, row, size);
}

static outcome pack_triples(triple_source source, block *packed, size_t *triples) {
    uint64_t ids = 255;
    size_t size = 0;
    EACH_TRIPLE(source, (ids |= bigram | next.id, size++));
    if (size > INT32_MAX) return NO_MEMORY;
    int id_bits = bits_for((uint32_t)(ids | ids >> 32));
    static_cache keys = lay_out((packed_header){.id_bits = id_bits, .bucket_bits = 5}, NULL);
    size_t bytes = round_up((size + 1) * sizeof(triple), HUGE_PAGE);
    triple *all = must(map_advised(bytes, TRANSPARENT_HUGE_PAGES));
    size_t distinct = sort_triples(source, &keys, all, *triples = size);
    if (distinct != SIZE_MAX) {
        packed_header shape = shape_of(all, distinct, id_bits);
        packed->size = lay_out(shape, NULL).size;
        if ((packed->start = calloc(packed->size, 1))) {
            static_cache made = lay_out(shape, memcpy(packed->start, &shape, sizeof shape));
            write_rows(&made, all, distinct);
        }
    }
    munmap(all, bytes);
    return packed->start ? SOUND : NO_MEMORY;
}

/* Like llama.cpp, a static cache uses only the 2-grams of its file. */
static outcome pack_static(const cache_file *file, block *packed) {
    size_t triples, rows = 0;
    outcome found = pack_triples((triple_source){.file = file}, packed, &triples);
    if (found != SOUND) return found;
    EACH_RECORD(at, file) rows += length_of(at->key) == 2;
    const packed_header *shape = (packed_header *)packed->start;
    return shape->rows == rows && shape->followers == triples ? SOUND : REPEATS;
}
