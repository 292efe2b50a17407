/* table.h: n-gram -> tally, by linear probing over slots of half a cache line.
 *
 *   [ last two tokens | the two before | total | best id, its count | list ]     32 bytes
 *
 * The last four tokens roll through two words, and a shorter key is those words with the older
 * tokens overwritten by NO_TOKEN. Keys are whole, so any vocabulary is exact. */
#pragma once
#include "lookup/cache_file.h"
#include "lookup/tuned/tally.h"

typedef struct {
    uint64_t near, far; /* the newest token is in the low half of `near` */
} window;

/* Stands before a sequence's first token, so that no n-gram needs a test for its length. */
#define BEFORE_START (-2)

static inline window rolled(window last, token next) {
    return (window){last.near << 32 | (uint32_t)next, last.far << 32 | last.near >> 32};
}

static inline window window_before(const token *end) {
    return (window){bigram_of(end[-2], end[-1]), bigram_of(end[-4], end[-3])};
}

static inline window key_of(window last, int length) {
    const uint64_t older = ~0ull << 32;
    uint64_t unused = length <= 2 ? ~0ull : length == 3 ? older : 0;
    return (window){last.near | (length == 1 ? older : 0), last.far | unused};
}

static inline uint64_t hash_key(window key) {
    /* No token equals a half of either constant, so neither factor is ever zero. */
    return folded_product(key.near ^ 0xA0761D64B8BD642F, key.far ^ 0xE7037ED1A0B428DB);
}

typedef struct {
    window key;
    tally row; /* the slot is empty while its total is 0 */
} slot;

typedef struct {
    slot *slots;
    size_t slot_count, size, room;
    follower_lists lists;
} table;

static inline slot *home_slot(const table *rows, window key) {
    return &rows->slots[hash_key(key) & (rows->slot_count - 1)];
}

/* The key's slot, or the empty one where it belongs. */
static inline slot *find_slot(const table *rows, window key) {
    for (size_t at = hash_key(key);; at++) {
        slot *here = &rows->slots[at & (rows->slot_count - 1)];
        uint64_t difference = (here->key.near ^ key.near) | (here->key.far ^ key.far);
        if (!MIN(difference, here->row.total)) return here;
    }
}

/* The key's row. If it is new, the caller must give it a follower at once. */
static inline tally *claim_row(table *rows, window key) {
    slot *here = find_slot(rows, key);
    here->key = key;
    rows->size += !here->row.total;
    return &here->row;
}

#define EACH_SLOT(at, rows)                                                        \
    for (const slot *at = (rows)->slots; at && at < (rows)->slots + (rows)->slot_count; at++) \
        if (at->row.total)

__attribute__((noinline)) static void grow_table(table *rows, size_t size) {
    table old = *rows;
    size_t slots = slots_for(size, sizeof(slot));
    rows->slots = allocate_zeroed(slots * sizeof(slot));
    rows->slot_count = slots, rows->room = room_in(slots, sizeof(slot));
    EACH_SLOT(at, &old) *find_slot(rows, at->key) = *at;
    free_zeroed(old.slots, old.slot_count * sizeof(slot));
}

static inline void make_room(table *rows, size_t more) {
    if (unlikely(rows->size + more > rows->room)) grow_table(rows, rows->size + more);
}

static void release_table(table *rows) {
    free_zeroed(rows->slots, rows->slot_count * sizeof(slot));
    free_zeroed(rows->lists.slots, rows->lists.slot_count * sizeof(listed));
    release(&rows->lists.newest);
    *rows = (table){0};
}

/* Keeps the memory, unless a much longer sequence left it. */
static void clear_table(table *rows) {
    if (rows->size <= rows->room / 16) return release_table(rows);
    memset(rows->slots, 0, rows->slot_count * sizeof(slot));
    if (rows->lists.size) memset(rows->lists.slots, 0, rows->lists.slot_count * sizeof(listed));
    rows->size = rows->lists.size = rows->lists.newest.count = 0;
}

static inline int key_length(window key) {
    return 1 + ((token)(key.near >> 32) != NO_TOKEN) + ((token)key.far != NO_TOKEN) +
           ((token)(key.far >> 32) != NO_TOKEN);
}

static outcome load_table(table *empty, const cache_file *file) {
    /* Room for all first: records in hash order would pile up in a table that is still small. */
    make_room(empty, file->records);
    EACH_RECORD(at, file) {
        window key = {~0ull, ~0ull};
        for (int i = 0; i < length_of(at->key); i++) key = rolled(key, at->key.tokens[i]);
        tally *row = claim_row(empty, key);
        if (row->total) return REPEATS;
        for (int32_t i = 0; i < at->size; i++) {
            size_t listed_before = empty->lists.size;
            add_to_tally(&empty->lists, row, at->followers[i]);
            if (i && empty->lists.size == listed_before) return REPEATS;
        }
    }
    return SOUND;
}
