/* cache.h: what works on either kind of cache.
 *
 * Needs a row and a cache (see drafter.h). Gives `find_or_add_row`, `load_cache` and
 * `release_cache`. */
#pragma once
#include "lookup/cache_file.h"

static inline row *find_or_add_row(cache *map, ngram key) {
    row *found = find_row(map, key);
    return found ? found : add_row(map, key);
}

static status load_cache(cache *map, const cache_file *file) {
    EACH_RECORD(at, file) {
        if (find_row(map, at->key)) return DUPLICATE;
        fill_row(add_row(map, at->key), at->followers, at->size);
    }
    return OK;
}

static void release_cache(cache *map) {
    EACH_ENTRY(at, map) release_row(&at->counts);
    release_entries(map);
}
