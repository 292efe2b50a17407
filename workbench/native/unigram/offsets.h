/* offsets.h: gives what tokenizer/symbols/offsets.h needs of the family. Needs fast.c. */
#pragma once
#include "tokenizer/symbols/library.h"

/* How many characters an id or a placeholder covers. The bytes of a character count as one. */
static inline size_t characters_in(const unigram_model *model, uint32_t id) {
    size_t byte = id - model->scores_size - FIRST_BYTE;
    return byte < 256 ? (byte & 0xC0) != 0x80 : model->lengths[id] & ~STARTS_WORD;
}

/* Finish the ids from `first` on. `origins` has one for each character that they cover. */
static inline void finish_with_offsets(offset_writer *writer, size_t first,
                                       const uint32_t *origins) {
    workspace *work = writer->work;
    const unigram_model *model = work->tables->model;
    size_t count = work->ids->count - first, position = 0, known = 0;
    const uint32_t *ids = reserve(work->ids, 0) - count;
    uint32_t *out = reserve(writer->offsets, 2 * count);
    for (; known < count && !is_placeholder(work, ids[known]); known++) {
        out[2 * known] = origin_start(origins[position]);
        position += model->lengths[ids[known]] & ~STARTS_WORD;
        out[2 * known + 1] = origin_end(origins[position - 1]);
    }
    writer->offsets->count += 2 * known;

    set_aside(work, first + known);
    ids = work->family.unresolved.items;
    for (size_t at = 0, end; at < work->family.unresolved.count; at = end) {
        end = token_end(work, ids, at, work->family.unresolved.count);
        size_t start = position, before = work->ids->count;
        for (size_t i = at; i < end; i++) position += characters_in(model, ids[i]);
        append_token(work, ids + at, end - at);
        for (; before < work->ids->count; before++) {
            push(writer->offsets, origin_start(origins[start]));
            push(writer->offsets, origin_end(origins[position - 1]));
        }
    }
}

static void text_offsets(void *self, const code_buffer *marked) {
    offset_writer *writer = self;
    size_t first = writer->work->ids->count;
    encode_marked(writer->work, marked);
    finish_with_offsets(writer, first, marked->origins.items);
}

static inline bool can_align(const unigram_model *model UNUSED, bool cut_short UNUSED) {
    return true;
}

/* A space that becomes a word's mark has the origin of the character after it. */
static inline bool align_tokens(offset_writer *writer, size_t first, bool prefixed,
                                bool is_cut_short UNUSED) {
    char_trace *trace = &writer->work->trace;
    const char_info *infos = trace->infos.items;
    const uint32_t *origins = trace->origins.items;
    size_t total = trace->infos.count, count = 0;
    uint32_t *kept_origins = reserve(&trace->kept_origins, total);
    for (size_t at = !prefixed; at < total; at += LANES) {
        lanes current = load_lanes(infos + at) & SYMBOL_MASK;
        lanes origin = if_below(current, all_lanes(SPACE + 1), load_lanes(origins + at + 1),
                                load_lanes(origins + at));
        lane_bits kept = first_lanes(total - at) & ~idle_spaces(infos + at);
        count = append_lanes(kept_origins, count, origin, kept);
    }
    finish_with_offsets(writer, first, kept_origins);
    return true;
}
