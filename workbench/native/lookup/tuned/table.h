/* table.h: n-gram -> tally, by linear probing over slots of half a cache line.
 *
 *   [ last two tokens | the two before | total | best id, its count | list ]     32 bytes
 *
 * The last four tokens roll through two words, and a shorter key is those words with the older
 * tokens overwritten by NO_TOKEN. Keys are whole, so any vocabulary is exact.
 *
 * Needs tally.c. Gives `window`, `table` and the functions on them. */
#pragma once
#include "lookup/cache_file.h"
#include "lookup/tuned/follower_lists.h"

typedef struct {
    uint64_t newer, older; /* the newest token is in the low half of `newer` */
} window;

/* Stands before a sequence's first token, so that no n-gram needs a test for its length. */
#define BEFORE_START (-2)

static inline window shift_in(window last, token next) {
    return (window){last.newer << 32 | (uint32_t)next, last.older << 32 | last.newer >> 32};
}

static inline window window_before(const token *end) {
    return (window){bigram_of(end[-2], end[-1]), bigram_of(end[-4], end[-3])};
}

static inline window key_of(window last, int length) {
    const uint64_t high_half = ~0ull << 32;
    uint64_t unused = length <= 2 ? ~0ull : length == 3 ? high_half : 0;
    return (window){last.newer | (length == 1 ? high_half : 0), last.older | unused};
}

static inline uint64_t hash_key(window key) {
    /* No token equals a half of either constant, so neither factor is ever zero. */
    return multiply_and_fold(key.newer ^ 0xA0761D64B8BD642F, key.older ^ 0xE7037ED1A0B428DB);
}

typedef struct {
    window key;
    tally row; /* the slot is empty while its total is 0 */
} slot;

typedef struct {
    slot *slots;
    size_t slot_count, size, capacity;
    follower_lists lists;
} table;

static inline slot *home_slot(const table *rows, window key) {
    return &rows->slots[hash_key(key) & (rows->slot_count - 1)];
}

/* The key's slot, or the empty one where it belongs. */
static inline slot *find_slot(const table *rows, window key) {
    for (size_t at = hash_key(key);; at++) {
        slot *here = &rows->slots[at & (rows->slot_count - 1)];
        uint64_t difference = (here->key.newer ^ key.newer) | (here->key.older ^ key.older);
        if (!MIN(difference, here->row.total)) return here; /* either is 0, in one branch */
    }
}

/* The row of the last `n` tokens. Its total is 0 if there is none. */
static inline const tally *row_of(const table *rows, window last, int n) {
    return &find_slot(rows, key_of(last, n))->row;
}

/* The key's row. If it is new, the caller must give it a follower at once. */
static inline tally *find_or_add_row(table *rows, window key) {
    slot *here = find_slot(rows, key);
    here->key = key;
    rows->size += !here->row.total;
    return &here->row;
}

#define EACH_SLOT(at, rows)                                                                   \
    for (const slot *at = (rows)->slots; at && at < (rows)->slots + (rows)->slot_count; at++) \
        if (at->row.total)

__attribute__((noinline)) static void grow_table(table *rows, size_t size) {
    table old = *rows;
    size_t slots = slots_for(size, sizeof(slot));
    rows->slots = allocate_zeroed(slots * sizeof(slot));
    rows->slot_count = slots;
    rows->capacity = capacity_of(slots, sizeof(slot));
    EACH_SLOT(at, &old) *find_slot(rows, at->key) = *at;
    free_zeroed(old.slots, old.slot_count * sizeof(slot));
}

static inline void reserve_rows(table *rows, size_t more) {
    if (unlikely(rows->size + more > rows->capacity)) grow_table(rows, rows->size + more);
}

static void release_table(table *rows) {
    free_zeroed(rows->slots, rows->slot_count * sizeof(slot));
    free_zeroed(rows->lists.slots, rows->lists.slot_count * sizeof(list_node));
    release(&rows->lists.newest);
    *rows = (table){0};
}

/* Keeps the memory, unless a much longer sequence left it. */
static void clear_table(table *rows) {
    if (rows->size <= rows->capacity / 16) {
        release_table(rows);
        return;
    }
    memset(rows->slots, 0, rows->slot_count * sizeof(slot));
    if (rows->lists.size) memset(rows->lists.slots, 0, rows->lists.slot_count * sizeof(list_node));
    rows->size = 0;
    rows->lists.size = 0;
    rows->lists.newest.count = 0;
}

static inline int key_length(window key) {
    return 1 + ((token)(key.newer >> 32) != NO_TOKEN) + ((token)key.older != NO_TOKEN) +
           ((token)(key.older >> 32) != NO_TOKEN);
}

static status load_table(table *empty, const cache_file *file) {
    /* Reserve all first: records in hash order would pile up in a table that is still small. */
    reserve_rows(empty, file->records);
    EACH_RECORD(at, file) {
        window key = {~0ull, ~0ull};
        for (int i = 0; i < ngram_length(at->key); i++) key = shift_in(key, at->key.tokens[i]);
        tally *row = find_or_add_row(empty, key);
        if (row->total) return DUPLICATE;
        for (int32_t i = 0; i < at->size; i++) {
            size_t nodes_before = empty->lists.size;
            add_to_tally(&empty->lists, row, at->followers[i]);
            if (i && empty->lists.size == nodes_before) return DUPLICATE;
        }
    }
    return OK;
}
