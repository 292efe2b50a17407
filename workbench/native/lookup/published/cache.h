/* cache.h: what works on either kind of cache and either kind of row. Include those first. */
#pragma once
#include "lookup/cache_file.h"

static inline row *row_for(cache *map, ngram key) {
    row *found = find_row(map, key);
    return found ? found : add_row(map, key);
}

static outcome load_cache(cache *map, const cache_file *file) {
    EACH_RECORD(at, file) {
        if (find_row(map, at->key)) return REPEATS;
        fill_row(add_row(map, at->key), at->followers, at->size);
    }
    return SOUND;
}

static void release_cache(cache *map) {
    EACH_ENTRY(at, map) release_row(&at->counts);
    release_entries(map);
}
