/* workspace.h: the tables that all threads share, and the memory that each has for itself. */
#pragma once
#include "memory/pages.h"
#include "text/prepare.h"
#include "unigram/lattice.h"
#include "unigram/symbols/entries.h"

typedef struct {
    const unigram_model *model;
    symbol_tables symbols;
} tables;

/* The passes take this many symbols at a time, so that their lists stay in the nearest caches. */
#define BATCH 1024

/* What a search makes of a batch of whole segments. */
typedef struct {
    uint32_t ids[BATCH + 2 * LANES];
    uint32_t bounds[1 + BATCH + LANES]; /* segment i has ids[bounds[i]..bounds[i + 1]] */
    size_t segments;
    bool doubted[BATCH];                /* these ids may be wrong: search it again, exactly */
    bool any_doubted;
} batch_result;

typedef struct {
    const tables *tables;
    u32_buffer *ids;

    normalizer_scratch normalizer;
    u32_buffer looked_up;   /* the entry of each character of one block */
    u32_buffer entries;     /* the same, normalized */
    BUFFER(symbol) symbols; /* the same, with spaces collapsed and cuts marked */
    size_t spaceless;       /* how many of those are of SPACELESS_CLASS */

    search_scratch exact;
    size_t summed_ids;      /* `word_score` is the score of the current word up to this id */
    double word_score;

    u32_buffer unresolved;
    byte_buffer unknown_run;

    /* Large and of fixed size, so on huge pages. Each is allocated when it is first needed. */
    arena memory;
    batch_result *found;
    struct word_cache *cache;
    struct lane_search *lanes;
} workspace;

static void build_tables(tables *built, const unigram_model *model, const void *prebuilt, arena *memory) {
    (void)memory;
    *built = (tables){model, *(const symbol_tables *)prebuilt};
}

/* Give back the buffers, which have grown to fit the longest word so far. The cache stays. */
static void release_buffers(workspace *work) {
    release_normalizer(&work->normalizer);
    release(&work->looked_up), release(&work->entries), release(&work->symbols);
    release(&work->exact.best), release(&work->unresolved), release(&work->unknown_run);
}

static void release_workspace(workspace *work) { release_buffers(work), release_arena(&work->memory); }

/* Never from the reserved pool: a forked child that writes there dies if the pool is empty. */
static inline void *allocate_scratch(workspace *work, size_t size) {
    return allocate_on(&work->memory, size, CACHE_LINE, TRANSPARENT_HUGE_PAGES);
}
