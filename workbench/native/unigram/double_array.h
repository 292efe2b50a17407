/* double_array.h: give each trie node a slot, so that child = base[parent] + label (Aoe, 1989).
 * First fit, depth first, so a word's path tends to stay within a few cache lines. No two
 * parents share a base: a slot's label is then enough to tell whose child it is.
 * Gives `place_nodes`, which fills a `placement`, and `release_placement`. */
#pragma once
#include "unigram/piece_trie.h"

typedef struct {
    u32_buffer slots, bases; /* of each piece_trie node; a leaf's base is 0, which no parent has */
    size_t size;             /* slots to allocate, so that base + any label stays inside */
    BUFFER(uint64_t) taken_slots, taken_bases;
    size_t search_from[2];   /* for only children, and for siblings: before it, all is crowded */
} placement;

static inline void release_placement(placement *placed) {
    release(&placed->slots);
    release(&placed->bases);
    release(&placed->taken_slots);
    release(&placed->taken_bases);
}

/* The 64 bits from bit `at` on. */
static inline uint64_t bits_from(const uint64_t *bits, size_t at) {
    return bits[at / 64] >> at % 64 | bits[at / 64 + 1] << 1 << (63 - at % 64);
}

/* Try 64 bases at once: a base fits if it is free, and so is the slot of every child. */
static inline size_t find_base(placement *placed, const piece_node *children, size_t count,
                               size_t labels) {
    size_t *from = &placed->search_from[count > 1], first = *from - MIN(*from, children[0].label);
    for (size_t base = first;; base += 64) {
        while (placed->taken_slots.count < (base + labels) / 64 + 3) {
            push(&placed->taken_slots, 0);
            push(&placed->taken_bases, 0);
        }
        uint64_t unfit = bits_from(placed->taken_bases.items, base);
        for (size_t i = 0; i < count && ~unfit; i++)
            unfit |= bits_from(placed->taken_slots.items, base + children[i].label);
        if (!~unfit) continue;
        /* After a long search, give up on the holes at its start: that keeps the build linear. */
        if (base - first > (count > 1 ? 8 : 1) * labels) *from += 64;
        return base + __builtin_ctzll(~unfit);
    }
}

static inline void place_children(placement *placed, const piece_trie *trie, size_t node,
                                  size_t labels) {
    size_t first = trie->items[node].first_child, count = trie->items[node].child_count;
    size_t base = count ? find_base(placed, trie->items + first, count, labels) : 0;
    placed->bases.items[node] = base;
    placed->taken_bases.items[base / 64] |= 1ull << base % 64;
    placed->size = MAX(placed->size, base + labels);
    for (size_t child = first; child < first + count; child++) {
        size_t slot = base + trie->items[child].label;
        placed->slots.items[child] = slot;
        placed->taken_slots.items[slot / 64] |= 1ull << slot % 64;
    }
}

static inline void place_subtrie(placement *placed, const piece_trie *trie, size_t node,
                                 size_t labels) {
    size_t first = trie->items[node].first_child, count = trie->items[node].child_count;
    place_children(placed, trie, node, labels);
    for (size_t child = first; child < first + count; child++)
        place_subtrie(placed, trie, child, labels);
}

/* The root gets slot 0. */
static inline void start_placement(placement *placed, const piece_trie *trie) {
    reserve(&placed->slots, trie->count)[0] = 0;
    (void)reserve(&placed->bases, trie->count);
    push(&placed->taken_slots, 1);
    push(&placed->taken_bases, 1);
}

/* Labels must be below `labels`. */
static inline void place_nodes(placement *placed, const piece_trie *trie, size_t labels) {
    start_placement(placed, trie);
    place_subtrie(placed, trie, 0, labels);
}
