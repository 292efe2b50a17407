/* types.h: what Python sees of a stage. cffi parses this file, so it holds declarations only. */
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef int32_t token;

typedef struct {
    char *start;
    size_t size;
} block;

typedef enum {
    SOUND,
    NO_MEMORY,
    CUT_SHORT,
    BAD_NGRAM,
    BAD_FOLLOWER,
    NO_FOLLOWERS,
    REPEATS,
    BAD_HEADER
} outcome;

/* A cache file in llama.cpp's format. `check_cache_file` fills in all but the bytes. */
typedef struct {
    block bytes;
    size_t records, followers;
    size_t sound_bytes; /* where the first bad record starts */
} cache_file;

typedef struct {
    uint64_t drafted, accepted;
    uint64_t draft_ns, merge_ns;
} replay_totals;
