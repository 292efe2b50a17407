/* data.h: gives `data_file`, which reads what Python worked out for this layout and model.
 * Needs layout_data.h, which the workbench writes beside those files. */
#pragma once
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "unigram/layout.h"

#if __has_include("layout_data.h")
#include "layout_data.h"
#else
#error "this layout is trained or placed in Python: give it to `workbench try` or %%layout"
#define LAYOUT_DATA ""
#define TRIE_NODES 0
#define TRAINING_BYTES 0
#endif

/* Read-only, and there until the process ends. */
static inline const void *data_file(const piece_trie *pieces, const char *path, size_t bytes) {
    if (pieces->count != TRIE_NODES) {
        fputs("This layout was trained or placed for another model.\n", stderr);
        abort();
    }
    int file = open(path, O_RDONLY);
    void *data = mmap(NULL, MAX(bytes, 1), PROT_READ, MAP_PRIVATE, file, 0);
    if (data == MAP_FAILED) {
        perror(path);
        abort();
    }
    close(file);
    return data;
}
