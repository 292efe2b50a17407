/* trace.h: where in the text each of `fast`'s tokens came from. */
#pragma once
#include "tokenizer/symbols/library.h"

/* `work->entries` has the entry of each of the `marked` characters. */
static inline void trace_word(tracer *t, const codes *marked, size_t start, size_t length) {
    workspace *work = t->work;
    symbol *text = reserve(&work->symbols, length);
    for (size_t i = 0; i < length; i++) text[i] = work->entries.items[start + i];
    uint32_t *ids = reserve(work->ids, length), *ends = reserve(&work->own.ends, length);
    size_t count = match_word(work->tables, text, length, ids, ends);
    work->ids->count += count;
    for (size_t i = 0; i < count; i++)
        trace_token(t, marked, start + (i ? ends[i - 1] : 0), start + ends[i], 0, 0);
}

static void trace_marked(void *self, const codes *marked) {
    workspace *work = ((tracer *)self)->work;
    work->entries.count = work->symbols.count = 0;
    map_normalized(work, marked);
    const uint32_t *entries = work->entries.items;
    u32_buffer *words = &work->normalizer.spans;
    find_words(&work->tables->model->pipeline, marked, words);
    for (size_t i = 0; i < words->count; i += 2)
        for (size_t start = words->items[i], last = words->items[i + 1], end; start < last;
             start = end) {
            end = start + 1;
            while (end < last && !starts_afresh(work->tables, entries[end - 1], entries[end]))
                end++;
            if (class_of(entries[start]) != BLANK_CLASS)
                trace_word(self, marked, start, end - start);
        }
}
