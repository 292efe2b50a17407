/* follower_lists.h: the followers of all rows that have several. They share one hash table, keyed
 * by (list, id), so no row allocates. Each names the one before it in its list.
 *
 * Needs nothing. Gives `follower_lists`, `reserve_nodes`, `new_list`, `add_to_list` and
 * EACH_IN_LIST. */
#pragma once
#include "lookup/tuned/table_memory.h"

typedef struct {
    uint32_t list; /* 0 if the slot is empty */
    follower value;
    token previous;
} list_node;

typedef struct {
    list_node *slots;
    size_t slot_count, size, capacity;
    token_buffer newest; /* of each list; that of list 1 comes first */
} follower_lists;

static inline list_node *home_node(const follower_lists *lists, uint32_t list, token id) {
    uint64_t hash = multiply_and_fold(bigram_of(list, id), GOLDEN_RATIO);
    return &lists->slots[hash & (lists->slot_count - 1)];
}

/* The follower's node, or the empty one where it belongs. */
static inline list_node *find_node(const follower_lists *lists, uint32_t list, token id) {
    for (size_t at = home_node(lists, list, id) - lists->slots;; at++) {
        list_node *here = &lists->slots[at & (lists->slot_count - 1)];
        if ((here->list == 0) | ((here->list == list) & (here->value.id == id))) return here;
    }
}

#define EACH_IN_LIST(at, lists, number)                                                       \
    for (const list_node *at = find_node(lists, number, (lists)->newest.items[(number) - 1]); \
         at; at = at->previous == NO_TOKEN ? NULL : find_node(lists, at->list, at->previous))

__attribute__((noinline)) static void grow_lists(follower_lists *lists, size_t size) {
    follower_lists old = *lists;
    size_t slots = slots_for(size, sizeof(list_node));
    lists->slots = allocate_zeroed(slots * sizeof(list_node));
    lists->slot_count = slots;
    lists->capacity = capacity_of(slots, sizeof(list_node));
    for (size_t i = 0; i < old.slot_count; i++)
        if (old.slots[i].list)
            *find_node(lists, old.slots[i].list, old.slots[i].value.id) = old.slots[i];
    free_zeroed(old.slots, old.slot_count * sizeof(list_node));
}

static inline void reserve_nodes(follower_lists *lists, size_t more) {
    if (unlikely(lists->size + more > lists->capacity)) grow_lists(lists, lists->size + more);
}

static inline uint32_t new_list(follower_lists *lists) {
    push(&lists->newest, NO_TOKEN);
    return lists->newest.count;
}

/* Returns the follower with its new count. */
static inline follower add_to_list(follower_lists *lists, uint32_t list, follower added) {
    list_node *here = find_node(lists, list, added.id);
    token *newest = &lists->newest.items[list - 1];
    /* Whether the follower is new is a coin toss, so select and do not branch. */
    bool is_new = !here->list;
    token previous = is_new ? *newest : here->previous;
    *newest = is_new ? added.id : *newest;
    lists->size += is_new;
    *here = (list_node){list, {added.id, saturating_add(here->value.count, added.count)}, previous};
    return here->value;
}
