/* batches.h: gives `encode_uncached`, which searches every segment, a batch at a time.
 * Needs what workspace.h needs. A stage may replace `search_batch`.
 * In every function here, `text` is `length` symbols of whole segments, then a CUT. */
#pragma once
#include "tokenizer/symbols/workspace.h"

#ifndef search_batch
#define search_batch search_one_by_one
#endif
static inline void search_batch(workspace *work, const symbol *text, size_t length,
                                batch_result *found);

static inline size_t segment_end(const symbol *text, size_t start) {
    size_t end = start + 1;
    while (!(text[end] & CUT)) end++;
    return end;
}

static inline void search_one_by_one(workspace *work, const symbol *text, size_t length,
                                     batch_result *found) {
    enter_phase(PHASE_SEARCH);
    found->segments = 0;
    for (size_t start = 0, end, count = 0; start < length; start = end) {
        end = segment_end(text, start);
        count += search_segment(work, text + start, end - start, found->ids + count);
        found->segments++;
        found->bounds[found->segments] = count;
    }
}

static inline batch_result *run_search(workspace *work, const symbol *text, size_t length) {
    if (unlikely(!work->found)) work->found = allocate_scratch(work, sizeof(batch_result));
    batch_result *found = work->found;
    if (unlikely(found->any_needs_exact_search))
        memset(found->needs_exact_search, 0, sizeof found->needs_exact_search);
    found->any_needs_exact_search = false;
    search_batch(work, text, length, found);
    return found;
}

static inline void append_batch(workspace *work, const symbol *text, size_t length) {
    const batch_result *found = run_search(work, text, length);
    size_t taken = 0, start = 0;
    for (size_t segment = 0; found->any_needs_exact_search && start < length; segment++) {
        size_t end = segment_end(text, start);
        if (found->needs_exact_search[segment]) {
            append(work->ids, found->ids + taken, found->bounds[segment] - taken);
            append_exactly(work, text + start, end - start);
            taken = found->bounds[segment + 1];
        }
        start = end;
    }
    append(work->ids, found->ids + taken, found->bounds[found->segments] - taken);
}

/* Where the segments that fit `size` symbols from `start` end. */
static inline size_t fitting_end(const symbol *text, size_t start, size_t length, size_t size) {
    size_t end = MIN(start + size, length);
    while (!(text[end] & CUT)) end--;
    return end;
}

static inline void encode_uncached(workspace *work, const symbol *text, size_t length) {
    for (size_t start = 0, end; start < length; start = end) {
        end = fitting_end(text, start, length, BATCH);
        if (end > start) {
            append_batch(work, text + start, end - start);
        } else { /* one segment that fills more than a batch */
            end = segment_end(text, start);
            append_exactly(work, text + start, end - start);
        }
    }
}
