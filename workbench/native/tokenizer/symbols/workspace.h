/* workspace.h: gives `tables`, which all threads share, and `workspace`, which each has for itself.
 * Needs a model family's `family_model`, `family_scratch`, `release_scratch` and IDS_PER_SYMBOL
 * before it, and the functions that are declared at the end after it. */
#pragma once
#include "memory/pages.h"
#include "tokenizer/phases.h"
#include "tokenizer/symbols/trace.h"
#include "tokenizer/text/prepare.h"

typedef struct {
    const family_model *model;
    symbol_tables symbols;
} tables;

/* The passes take this many symbols at a time, so that their lists stay in the nearest caches. */
#define BATCH 1024

/* What a search makes of a batch of whole segments. */
typedef struct {
    uint32_t ids[IDS_PER_SYMBOL * BATCH + 2 * LANES];
    uint32_t bounds[1 + BATCH + LANES]; /* segment i has ids[bounds[i]..bounds[i + 1]] */
    size_t segments;
    bool needs_exact_search[BATCH];     /* these ids may be wrong */
    bool any_needs_exact_search;
} batch_result;

/* How far the splitter's automata have come in a span. */
typedef struct {
    size_t first;       /* the first of `infos` that they have not read */
    size_t undecided;   /* this many from there depend on text that is yet to come */
    size_t state;       /* of the forward automaton */
    u32_buffer waiting; /* infos that are kept from the family for now */
} split_progress;

typedef struct {
    const tables *tables;
    u32_buffer *ids;
    size_t unfinished; /* the first of them that `finish_ids` has not seen */

    normalizer_scratch normalizer;
    u32_buffer looked_up;     /* the char_info of each character of one block */
    u32_buffer infos;         /* the same, normalized */
    BUFFER(symbol) symbols;   /* the same, less spaces that do not count, and with cuts marked */
    size_t spaceless_symbols; /* how many of those are of a script that has no spaces */
    char_trace trace;
    code_buffer unsearched;   /* normalized text in which an added token may yet start */
    split_progress split;
    family_scratch family;

    /* Large and of fixed size, so on huge pages. Each is allocated when it is first needed. */
    arena memory;
    batch_result *found;
    struct word_cache *cache;
} workspace;

static void build_tables(tables *built, const family_model *model, const void *prebuilt,
                         arena *memory UNUSED) {
    *built = (tables){model, *(const symbol_tables *)prebuilt};
}

/* Give back the buffers, which have grown to fit the longest word so far. The cache stays. */
static void release_buffers(workspace *work) {
    release_normalizer(&work->normalizer);
    release_scratch(&work->family);
    release(&work->looked_up);
    release(&work->infos);
    release(&work->split.waiting);
    release_codes(&work->unsearched);
    release(&work->symbols);
    release_trace(&work->trace);
}

static void release_workspace(workspace *work) {
    release_buffers(work);
    release_arena(&work->memory);
}

/* Never from the reserved pool: a forked child that writes there dies if the pool is empty. */
static inline void *allocate_scratch(workspace *work, size_t size) {
    return allocate_on(&work->memory, size, CACHE_LINE, TRANSPARENT_HUGE_PAGES);
}

/* The family defines the rest. A segment is a run of symbols that can be encoded by itself: a word,
 * or a part of one. A span is the text between two added tokens. */

/* A span starts. `infos` holds one empty info, as context, and then the prefix space if any. */
static inline void start_span(workspace *work);

/* Move infos to `symbols`, with a CUT on the first of each segment. Some may have to wait. */
static inline void cut_segments(workspace *work, bool span_ends);

/* Whether the ids from `info` on are the same whatever came `before`, and up to it. */
static inline bool is_restart_point(const tables *built, char_info before, char_info info);

/* Write the ids of one segment of a batch, and return how many. */
static inline size_t search_segment(workspace *work, const symbol *text, size_t length,
                                    uint32_t *ids);

/* Append the ids of the segment that comes next, however long it is. Returns whether it has the
 * same ids wherever it stands. */
static bool append_exactly(workspace *work, const symbol *text, size_t length);

/* Whether two neighbouring ids may yet become one, in `finish_ids`. */
static inline bool may_fuse(const workspace *work, uint32_t before, uint32_t id);

/* A span is done, and its ids start at `first`. */
static inline void finish_ids(workspace *work, size_t first);
