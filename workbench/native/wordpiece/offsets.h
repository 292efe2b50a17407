/* offsets.h: gives `text_offsets`: where in the text each token came from. Needs fast.c. */
#pragma once
#include "tokenizer/symbols/library.h"

/* `work->infos` has the info of each of the `marked` characters. */
static inline void word_offsets(offset_writer *writer, const code_buffer *marked, size_t start,
                                size_t length) {
    workspace *work = writer->work;
    symbol *text = reserve(&work->symbols, length);
    for (size_t i = 0; i < length; i++) text[i] = work->infos.items[start + i];
    uint32_t *ids = reserve(work->ids, length), *ends = reserve(&work->family.ends, length);
    size_t count = match_word(work->tables, text, length, ids, ends);
    work->ids->count += count;
    for (size_t i = 0; i < count; i++)
        add_offsets(writer, marked, start + (i ? ends[i - 1] : 0), start + ends[i], 0, 0);
}

static void text_offsets(void *self, const code_buffer *marked) {
    workspace *work = ((offset_writer *)self)->work;
    work->infos.count = 0;
    work->symbols.count = 0;
    map_normalized(work, marked);
    const uint32_t *infos = work->infos.items;
    u32_buffer *words = &work->normalizer.matches;
    find_words(&work->tables->model->pipeline, marked, words);
    for (size_t i = 0; i < words->count; i += 2)
        for (size_t start = words->items[i], last = words->items[i + 1], end; start < last;
             start = end) {
            end = start + 1;
            while (end < last && !is_restart_point(work->tables, infos[end - 1], infos[end]))
                end++;
            if (class_of(infos[start]) != BLANK_CLASS)
                word_offsets(self, marked, start, end - start);
        }
}
