/* cache_file.h: llama.cpp's cache files, which are records of int32 up to the end of the file.
 *
 *   [ n-gram, oldest token first, padded to four with -1 | m | m x (token, count) ]          */
#pragma once
#include "lookup/rules.h"

typedef struct {
    token tokens[LONGEST];
} ngram;

typedef struct {
    ngram key;
    int32_t size;
    follower followers[];
} record;

static inline record *after(const record *at) { return (record *)(at->followers + at->size); }

#define EACH_RECORD(at, file)                             \
    for (const record *at = (record *)(file)->bytes.start; \
         (char *)at < (file)->bytes.start + (file)->bytes.size; at = after(at))

static inline int length_of(ngram key) {
    int length = 0;
    while (length < LONGEST && key.tokens[length] >= 0) length++;
    return length;
}

static outcome check_record(const record *at, size_t bytes_left) {
    if (bytes_left < sizeof *at) return CUT_SHORT;
    int length = length_of(at->key);
    if (!length) return BAD_NGRAM;
    for (int i = length; i < LONGEST; i++)
        if (at->key.tokens[i] != NO_TOKEN) return BAD_NGRAM;
    if (at->size <= 0) return NO_FOLLOWERS;
    if ((size_t)at->size > (bytes_left - sizeof *at) / sizeof(follower)) return CUT_SHORT;
    for (int32_t i = 0; i < at->size; i++)
        if (at->followers[i].id < 0 || (int32_t)at->followers[i].count <= 0) return BAD_FOLLOWER;
    return SOUND;
}

/* Everything else that takes a `cache_file` relies on this having passed. */
static outcome check_cache_file(cache_file *file) {
    EACH_RECORD(at, file) {
        file->sound_bytes = (char *)at - file->bytes.start;
        outcome found = check_record(at, file->bytes.size - file->sound_bytes);
        if (found != SOUND) return found;
        file->records++, file->followers += at->size;
    }
    return SOUND;
}
