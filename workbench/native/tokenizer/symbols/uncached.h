/* uncached.h: search every segment, a batch at a time. */
#pragma once
#include "tokenizer/symbols/workspace.h"

static inline batch_result *search_afresh(workspace *work, const symbol *text, size_t length) {
    if (unlikely(!work->found)) work->found = allocate_scratch(work, sizeof(batch_result));
    batch_result *found = work->found;
    if (unlikely(found->any_doubted)) memset(found->doubted, 0, sizeof found->doubted);
    found->any_doubted = false;
    search_batch(work, text, length, found);
    return found;
}

static inline size_t segment_end(const symbol *text, size_t start) {
    while (!(text[++start] & CUT)) {}
    return start;
}

static inline void append_batch(workspace *work, const symbol *text, size_t length) {
    const batch_result *found = search_afresh(work, text, length);
    size_t taken = 0;
    for (size_t segment = 0, start = 0, end; found->any_doubted && start < length;
         segment++, start = end) {
        end = segment_end(text, start);
        if (!found->doubted[segment]) continue;
        append(work->ids, found->ids + taken, found->bounds[segment] - taken);
        append_exactly(work, text + start, end - start);
        taken = found->bounds[segment + 1];
    }
    append(work->ids, found->ids + taken, found->bounds[found->segments] - taken);
}

/* Where the segments that fit `size` symbols from `start` end. */
static inline size_t fitting_end(const symbol *text, size_t start, size_t length, size_t size) {
    size_t end = MIN(start + size, length);
    while (!(text[end] & CUT)) end--;
    return end;
}

/* `text` is `length` symbols of whole segments, then a CUT. */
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
