/* parsed_static.h: the static cache is a cache like the others, rebuilt from llama.cpp's file.
 * Needs a row and a cache, and gives a static cache (see drafter.h). */
#pragma once
#include "lookup/published/cache.h"
#include "lookup/published/ngram.h"
#define STATIC_FORMAT "llama.cpp"

typedef cache static_cache;

static status pack_static(const cache_file *file, byte_span *packed) {
    *packed = (byte_span){or_fail(malloc(file->bytes.size + 1)), file->bytes.size};
    memcpy(packed->start, file->bytes.start, packed->size);
    return OK;
}

static status open_static(static_cache *map, byte_span bytes) {
    cache_file file = {.bytes = bytes};
    status result = check_cache_file(&file);
    return result == OK ? load_cache(map, &file) : result;
}

static inline row static_row(const static_cache *map, uint64_t bigram) {
    const row *found = find_row(map, (ngram){{bigram >> 32, (token)bigram, NO_TOKEN, NO_TOKEN}});
    return found ? *found : (row){0};
}

static inline size_t static_bytes(const static_cache *map) {
    size_t bytes = entry_bytes(map);
    EACH_ENTRY(at, map) bytes += row_bytes(&at->counts);
    return bytes;
}

static void release_static(static_cache *map) { release_cache(map); }
