/* placed.h: gives `layout`, `build` and `piece_at` for tables that numpy made. Only `step` is left.
 * Each table is a member of `layout`. The records of a structured table NAME are `NAME_record`. */
#pragma once
#include "layouts/data.h"

#ifndef EACH_TABLE
#error "this layout needs a placement: give --place, or put NAME.py beside NAME.c"
#else

typedef struct {
#define MEMBER(type, name, bytes) type *name;
    EACH_TABLE(MEMBER)
#undef MEMBER
} layout;

static void build(layout *trie, const piece_trie *pieces, arena *memory) {
#define LOAD(type, name, bytes)                 \
    trie->name = allocate_table(memory, bytes); \
    memcpy(trie->name, data_file(pieces, LAYOUT_DATA "/table-" #name, bytes), bytes);
    EACH_TABLE(LOAD)
#undef LOAD
}

static inline piece piece_at(const layout *trie, node_id at) {
    return (piece){trie->PIECE_TABLE[at].id, trie->PIECE_TABLE[at].score};
}
#endif
