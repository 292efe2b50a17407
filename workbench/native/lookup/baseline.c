/* baseline.c: llama.cpp's design. A hash map of hash maps, each with an allocation per entry.
 *
 * In C++, `auto part = it->second;` copies the whole inner map, and nothing in the line says so.
 * C has to spell that copy out. A step makes one for every row that it finds.
 * Expect an allocation for each follower, and so a time that grows with the caches. */
#include "lookup/published/hashed_row.h"

static inline row read_row(row counts) {
    row copy = {0};
    if (counts.size) set_buckets(&copy, counts.bucket_count, hash_follower);
    EACH_FOLLOWER(at, &counts) add_new_follower(&copy, *at);
    return copy;
}

static inline void done_reading(row *copy) { release_row(copy); }
