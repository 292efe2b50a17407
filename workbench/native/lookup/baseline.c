/* baseline.c: llama.cpp's design. A hash map of hash maps, each with an allocation per entry.
 *
 * In C++, `auto part = it->second;` copies the whole inner map, and nothing in the line says so.
 * C has to spell that copy out. A step makes one for every row that it finds. */
#include "lookup/published/hashed_row.h"
#include "lookup/published/node_cache.h"
#include "lookup/published/parsed_static.h"
#include "lookup/published/no_precheck.h"

static inline row borrow(row counts) {
    row copy = {0};
    if (counts.size) set_buckets(&copy, counts.bucket_count, hash_follower);
    EACH_FOLLOWER(at, &counts) add_new_follower(&copy, *at);
    return copy;
}

static inline void give_back(row *copy) { release_row(copy); }

#include "lookup/published/drafter.h"
