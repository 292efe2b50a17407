/* interface.h: the types that Python sees. cffi parses this file, so it holds declarations only. */
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef int32_t token;

typedef struct {
    char *start;
    size_t size;
} byte_span;

typedef enum {
    OK,
    NO_MEMORY,
    TRUNCATED,
    BAD_NGRAM,
    BAD_FOLLOWER,
    NO_FOLLOWERS,
    DUPLICATE,
    BAD_HEADER
} status;

/* A cache file in llama.cpp's format. `check_cache_file` fills in all but the bytes. */
typedef struct {
    byte_span bytes;
    size_t records, followers;
    size_t error_offset; /* where the first bad record starts */
} cache_file;
