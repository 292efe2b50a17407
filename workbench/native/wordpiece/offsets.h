/* offsets.h: gives what tokenizer/symbols/offsets.h needs of the family. Needs fast.c. */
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
    find_words(&work->tables->model->pipeline.splitter, &work->normalizer.patterns, marked, words);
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

static inline bool can_align(const wordpiece_model *model, bool cut_short UNUSED) {
    return model->lengths != NULL;
}

#define STARTS_WORD (1u << 31) /* on an origin */

/* Keep the origins of all but blanks, mark those that start a word, and return how many. */
static inline size_t origins_of_words(char_trace *trace) {
    const char_info *infos = trace->infos.items;
    const uint32_t *origins = trace->origins.items;
    size_t total = trace->infos.count, count = 0;
    uint32_t *out = reserve(&trace->kept_origins, total);
    for (size_t at = 1; at < total; at += LANES) {
        lanes cut = word_starts(infos + at) & STARTS_WORD;
        lane_bits kept = first_lanes(total - at) & ~blanks(infos + at);
        count = append_lanes(out, count, load_lanes(origins + at) | cut, kept);
    }
    out[count] = STARTS_WORD;
    return count;
}

static inline bool align_tokens(offset_writer *writer, size_t first, bool prefixed UNUSED,
                                bool is_cut_short) {
    workspace *work = writer->work;
    const wordpiece_model *model = work->tables->model;
    const uint16_t *lengths = model->lengths;
    size_t total = origins_of_words(&work->trace), count = work->ids->count - first, at = 0;
    const uint32_t *origins = work->trace.kept_origins.items, *ids = reserve(work->ids, 0) - count;
    uint32_t *out = reserve(writer->offsets, 2 * count);
    uint32_t unknown = model->unknown_id, prefix_length = model->prefix_length;
    for (size_t i = 0; i < count; i++) {
        uint32_t id = ids[i], origin = origins[at];
        if (unlikely(id == unknown)) {
            do at++;
            while (!(origins[at] & STARTS_WORD));
        } else {
            at += lengths[id];
            at -= prefix_length & ((origin >> 31) - 1); /* inside a word, "##" covers nothing */
        }
        out[2 * i] = origin & ~STARTS_WORD;
        out[2 * i + 1] = (origins[at - 1] & ~STARTS_WORD) + 1;
    }
    writer->offsets->count += 2 * count;
    return is_cut_short || at == total;
}
