/* cache_file.h: llama.cpp's cache files, which are records of int32 up to the end of the file.
 *
 *   [ n-gram, oldest token first, padded to four with -1 | m | m x (token, count) ]
 *
 * Needs nothing. Gives `ngram`, `record`, EACH_RECORD and `check_cache_file`. */
#pragma once
#include "lookup/rules.h"

typedef struct {
    token tokens[NGRAM_MAX];
} ngram;

typedef struct {
    ngram key;
    int32_t size;
    follower followers[];
} record;

static inline record *next_record(const record *at) { return (record *)(at->followers + at->size); }

#define EACH_RECORD(at, file)                              \
    for (const record *at = (record *)(file)->bytes.start; \
         (char *)at < (file)->bytes.start + (file)->bytes.size; at = next_record(at))

static inline int ngram_length(ngram key) {
    int length = 0;
    while (length < NGRAM_MAX && key.tokens[length] >= 0) length++;
    return length;
}

static status check_record(const record *at, size_t bytes_left) {
    if (bytes_left < sizeof *at) return TRUNCATED;
    int length = ngram_length(at->key);
    if (!length) return BAD_NGRAM;
    for (int i = length; i < NGRAM_MAX; i++)
        if (at->key.tokens[i] != NO_TOKEN) return BAD_NGRAM;
    if (at->size <= 0) return NO_FOLLOWERS;
    if ((size_t)at->size > (bytes_left - sizeof *at) / sizeof(follower)) return TRUNCATED;
    for (int32_t i = 0; i < at->size; i++)
        if (at->followers[i].id < 0 || (int32_t)at->followers[i].count <= 0) return BAD_FOLLOWER;
    return OK;
}

/* Everything else that takes a `cache_file` relies on this having passed. */
static status check_cache_file(cache_file *file) {
    EACH_RECORD(at, file) {
        file->error_offset = (char *)at - file->bytes.start;
        status result = check_record(at, file->bytes.size - file->error_offset);
        if (result != OK) return result;
        file->records++;
        file->followers += at->size;
    }
    return OK;
}
