/* pack.h: build a packed static cache, by sorting. A hash table would miss the CPU's caches for
 * every token of a large corpus. One pass splits the triples into parts by their hash's top bits,
 * and each part is then small enough to radix-sort in the cache.
 *
 * Needs `summarize_row`, which verdicts.c defines. Gives `pack_triples` and `pack_static`. */
#pragma once
#include "lookup/cache_file.h"
#include "lookup/tuned/packed_static.h"
#include "lookup/tuned/table_memory.h"

typedef struct {
    uint64_t hash; /* of the 2-gram */
    follower next;
} triple;

typedef struct {
    size_t end, best;
    bool passes_alone;
} row_summary;

/* Of the row that starts at `first`, among `size` sorted triples. */
static inline row_summary summarize_row(const triple *all, size_t first, size_t size);

#define DIGIT_BITS 11
#define DIGITS (1 << DIGIT_BITS)

/* Where triples come from: the 2-grams of a file, or else a sequence of tokens. */
typedef struct {
    const cache_file *file;
    const token *tokens;
    size_t length;
} triple_source;

/* Runs a statement with each triple's `bigram` and `next`. */
#define EACH_TRIPLE(source, ...)                                                               \
    do {                                                                                       \
        uint64_t bigram;                                                                       \
        UNUSED follower next;                                                                  \
        for (size_t i = 2; i < (source).length; i++) {                                         \
            bigram = bigram_of((source).tokens[i - 2], (source).tokens[i - 1]);                \
            next = (follower){(source).tokens[i], 1};                                          \
            __VA_ARGS__;                                                                       \
        }                                                                                      \
        if ((source).file) EACH_RECORD(at, (source).file)                                      \
            for (int32_t i = 0; i < at->size && ngram_length(at->key) == 2; i++) {             \
                bigram = bigram_of(at->key.tokens[0], at->key.tokens[1]);                      \
                next = at->followers[i];                                                       \
                __VA_ARGS__;                                                                   \
            }                                                                                  \
    } while (0)

static inline void counts_to_starts(size_t *counts, size_t size) {
    size_t start = 0;
    for (size_t i = 0; i < size; i++) {
        size_t count = counts[i];
        counts[i] = start;
        start += count;
    }
}

/* Puts a triple at `*end`, and moves that on. */
static inline void append_triple(triple *all, size_t *end, triple item) {
    size_t at = *end;
    *end = at + 1;
    all[at] = item;
}

/* A digit of the number that has the hash above the id. */
static inline size_t digit_of(triple item, int id_bits, int shift) {
    if (shift >= id_bits) return (item.hash >> (shift - id_bits)) % DIGITS;
    return ((item.hash << id_bits | (uint32_t)item.next.id) >> shift) % DIGITS;
}

/* Sorts by the lowest `bits` of hash and id together. Returns whichever array holds the result. */
static triple *radix_sort(triple *items, triple *spare, size_t size, int id_bits, int bits) {
    for (int shift = 0; shift < bits && size > 1; shift += DIGIT_BITS) {
        size_t starts[DIGITS] = {0};
        for (size_t i = 0; i < size; i++) starts[digit_of(items[i], id_bits, shift)]++;
        counts_to_starts(starts, DIGITS);
        for (size_t i = 0; i < size; i++)
            append_triple(spare, &starts[digit_of(items[i], id_bits, shift)], items[i]);
        triple *sorted = spare;
        spare = items;
        items = sorted;
    }
    return items;
}

/* Appends sorted triples to the `kept` first of `all`, adding up equal ones. */
static size_t add_up(triple *all, size_t kept, const triple *sorted, size_t size) {
    for (size_t i = 0; i < size; i++) {
        triple item = sorted[i];
        if (kept && all[kept - 1].hash == item.hash && all[kept - 1].next.id == item.next.id)
            all[kept - 1].next.count = saturating_add(all[kept - 1].next.count, item.next.count);
        else append_triple(all, &kept, item);
    }
    return kept;
}

/* Fills `all` with the distinct triples in order, and returns how many; SIZE_MAX without memory. */
static size_t sort_triples(triple_source source, const static_cache *hasher, triple *all,
                           size_t size) {
    int id_bits = hasher->header.id_bits, part_bits = MIN(bits_for(size >> 14), 12);
    int shift = 2 * id_bits - part_bits;
    size_t parts = (size_t)1 << part_bits, ends[1 << 12] = {0}, largest = 0, kept = 0;
    EACH_TRIPLE(source, ends[hash_bigram(hasher, bigram) >> shift]++);
    for (size_t part = 0; part < parts; part++) largest = MAX(largest, ends[part]);
    counts_to_starts(ends, parts);
    EACH_TRIPLE(source, {
        uint64_t hash = hash_bigram(hasher, bigram);
        append_triple(all, &ends[hash >> shift], (triple){hash, next});
    });

    triple *spare = malloc((largest + 1) * sizeof *spare);
    if (!spare) return SIZE_MAX;
    for (size_t part = 0; part < parts; part++) {
        size_t start = part ? ends[part - 1] : 0, length = ends[part] - start;
        const triple *sorted = radix_sort(all + start, spare, length, id_bits, shift + id_bits);
        kept = add_up(all, kept, sorted, length);
    }
    free(spare);
    return kept;
}

/* Byte by byte: a wide load just after a store that half overlaps it would stall. */
static inline void put_bits(bit_field field, size_t index, uint64_t value) {
    size_t bit = index * field.stride + field.offset;
    char *at = field.start + bit / 8;
    for (value <<= bit % 8; value; value >>= 8) {
        *at |= value;
        at++;
    }
}

static packed_header header_for(const triple *all, size_t size, int id_bits) {
    packed_header header = {.version = PACKED_VERSION, .id_bits = id_bits, .followers = size};
    memcpy(header.magic, PACKED_MAGIC, sizeof header.magic);
    size_t passing = 0, largest = 0;
    for (size_t first = 0; first < size; header.rows++) {
        row_summary row = summarize_row(all, first, size);
        passing += row.passes_alone;
        largest = MAX(largest, all[row.best].next.count);
        first = row.end;
    }
    header.count_bits = bits_for(largest);
    header.bucket_bits = MAX(bits_for(header.rows) - 1, 5);
    header.filter_bits = MIN(bits_for(12 * passing), 2 * id_bits);
    return header;
}

static void write_rows(const static_cache *corpus, const triple *all, size_t size) {
    size_t bucket = 0, row = 0, written = 0;
    for (; written < size; row++) {
        size_t first = written;
        row_summary found = summarize_row(all, first, size);
        uint64_t hash = all[first].hash;
        for (; bucket <= hash >> remainder_bits(&corpus->header); bucket++)
            put_bits(corpus->first_row, bucket, row);
        put_bits(corpus->filter, filter_bit(corpus, hash), found.passes_alone);
        put_bits(corpus->remainder, row, hash & corpus->remainder.mask);
        put_bits(corpus->passes_alone, row, found.passes_alone);
        put_bits(corpus->first_follower, row, first);
        for (; written < found.end; written++) {
            /* The best goes first, which moves those before it up by one. */
            size_t from = written == first ? found.best : written - (written <= found.best);
            follower next = all[from].next;
            put_bits(corpus->id, written, next.id);
            put_bits(corpus->count, written, next.count);
        }
    }
    for (; bucket <= 1ull << corpus->header.bucket_bits; bucket++)
        put_bits(corpus->first_row, bucket, row);
    put_bits(corpus->first_follower, row, size);
}

static status pack_triples(triple_source source, byte_span *packed, size_t *triples) {
    uint64_t ids = 255;
    size_t size = 0;
    EACH_TRIPLE(source, {
        ids |= bigram | next.id;
        size++;
    });
    *triples = size;
    if (size > INT32_MAX) return NO_MEMORY;
    int id_bits = bits_for((uint32_t)(ids | ids >> 32));
    static_cache hasher = lay_out((packed_header){.id_bits = id_bits, .bucket_bits = 5}, NULL);
    size_t bytes = round_up((size + 1) * sizeof(triple), HUGE_PAGE);
    triple *all = or_fail(map_advised(bytes, TRANSPARENT_HUGE_PAGES));
    size_t distinct = sort_triples(source, &hasher, all, size);
    if (distinct != SIZE_MAX) {
        packed_header header = header_for(all, distinct, id_bits);
        packed->size = lay_out(header, NULL).size;
        packed->start = calloc(packed->size, 1);
        if (packed->start) {
            memcpy(packed->start, &header, sizeof header);
            static_cache corpus = lay_out(header, packed->start);
            write_rows(&corpus, all, distinct);
        }
    }
    munmap(all, bytes);
    return packed->start ? OK : NO_MEMORY;
}

/* Like llama.cpp, a static cache uses only the 2-grams of its file. */
static status pack_static(const cache_file *file, byte_span *packed) {
    size_t triples, rows = 0;
    status result = pack_triples((triple_source){.file = file}, packed, &triples);
    if (result != OK) return result;
    EACH_RECORD(at, file) rows += ngram_length(at->key) == 2;
    const packed_header *header = (packed_header *)packed->start;
    return header->rows == rows && header->followers == triples ? OK : DUPLICATE;
}
