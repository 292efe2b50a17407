/* parsed_static.h: the static cache is a cache like the others, rebuilt from llama.cpp's file. */
#pragma once
#include "lookup/published/cache.h"
#include "lookup/published/ngram.h"

typedef cache static_cache;

static outcome pack_static(const cache_file *file, block *packed) {
    *packed = (block){must(malloc(file->bytes.size + 1)), file->bytes.size};
    memcpy(packed->start, file->bytes.start, packed->size);
    return SOUND;
}

static outcome open_static(static_cache *map, block bytes) {
    cache_file file = {.bytes = bytes};
    outcome found = check_cache_file(&file);
    return found == SOUND ? load_cache(map, &file) : found;
}

static inline row static_row(const static_cache *map, uint64_t bigram) {
    const row *found = find_row(map, (ngram){{bigram >> 32, (token)bigram, NO_TOKEN, NO_TOKEN}});
    return found ? *found : (row){0};
}

static size_t static_bytes(const static_cache *map) {
    size_t bytes = entry_bytes(map);
    EACH_ENTRY(at, map) bytes += row_bytes(&at->counts);
    return bytes;
}

static void release_static(static_cache *map) { release_cache(map); }
