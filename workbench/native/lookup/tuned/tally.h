/* tally.h: a row that knows its total and its best follower, so that the pre-check reads nothing
 * else. Counts only grow, so a raised follower need only be held against the best.
 *
 * Most rows have one follower and end there. The followers of all the other rows share one hash
 * table, keyed by (list, id), so no row allocates. Each names the one before it in its row. */
#pragma once
#include "lookup/tuned/zeroed.h"

typedef struct {
    uint32_t total; /* stops at 2^32 - 1, where no count passes, as with the true total */
    follower best;
    uint32_t list; /* 0 while there is one follower */
} tally;

typedef struct {
    uint32_t list; /* 0 if the slot is empty */
    follower value;
    token previous;
} listed;

typedef struct {
    listed *slots;
    size_t slot_count, size, room;
    token_buffer newest; /* of each list; that of list 1 comes first */
} follower_lists;

static inline listed *home_listed(const follower_lists *lists, uint32_t list, token id) {
    return &lists->slots[folded_product(bigram_of(list, id), GOLDEN) & (lists->slot_count - 1)];
}

static inline listed *find_listed(const follower_lists *lists, uint32_t list, token id) {
    for (size_t at = home_listed(lists, list, id) - lists->slots;; at++) {
        listed *slot = &lists->slots[at & (lists->slot_count - 1)];
        if ((slot->list == 0) | ((slot->list == list) & (slot->value.id == id))) return slot;
    }
}

#define EACH_LISTED(at, lists, row)                                                   \
    for (const listed *at =                                                           \
             find_listed(lists, (row)->list, (lists)->newest.items[(row)->list - 1]); \
         at; at = at->previous == NO_TOKEN ? NULL : find_listed(lists, at->list, at->previous))

__attribute__((noinline)) static void grow_lists(follower_lists *lists, size_t size) {
    follower_lists old = *lists;
    size_t slots = slots_for(size, sizeof(listed));
    lists->slots = allocate_zeroed(slots * sizeof(listed));
    lists->slot_count = slots, lists->room = room_in(slots, sizeof(listed));
    for (size_t i = 0; i < old.slot_count; i++)
        if (old.slots[i].list)
            *find_listed(lists, old.slots[i].list, old.slots[i].value.id) = old.slots[i];
    free_zeroed(old.slots, old.slot_count * sizeof(listed));
}

static inline follower add_listed(follower_lists *lists, uint32_t list, follower added) {
    listed *slot = find_listed(lists, list, added.id);
    token *newest = &lists->newest.items[list - 1];
    /* Whether the follower is new is a coin toss, so select and do not branch. */
    bool is_new = !slot->list;
    token previous = is_new ? *newest : slot->previous;
    *newest = is_new ? added.id : *newest;
    lists->size += is_new;
    *slot = (listed){list, {added.id, raised(slot->value.count, added.count)}, previous};
    return slot->value;
}

static inline void add_to_tally(follower_lists *lists, tally *row, follower added) {
    if ((row->list == 0) & ((row->total == 0) | (row->best.id == added.id))) {
        row->total = raised(row->total, added.count);
        row->best = (follower){added.id, row->total};
        return;
    }
    if (unlikely(lists->size + 2 > lists->room)) grow_lists(lists, lists->size + 2);
    if (!row->list) {
        push(&lists->newest, NO_TOKEN);
        add_listed(lists, row->list = lists->newest.count, row->best);
    }
    follower now = add_listed(lists, row->list, added);
    row->total = MIN((uint64_t)row->total + added.count, UINT32_MAX);
    row->best = outnumbers(now, row->best) ? now : row->best;
}

static inline bool may_pass(const tally *row, limit least) {
    return passes(row->best.count, row->total, least);
}
