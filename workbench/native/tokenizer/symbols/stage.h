/* stage.h: a whole encoder from the passes, a block of text at a time.
 *
 *   map.h -> the family's `cut_entries` -> the stage's `encode_segments` -> `finish_ids`
 *   entries  symbols                       ids */
#pragma once
#include "tokenizer/symbols/map.h"

#define BLOCK 4096 /* characters */

static inline void open_gap(workspace *work, bool prefixed) {
    work->entries.count = work->symbols.count = work->seldom_repeated = 0;
    push(&work->entries, NO_SYMBOL);
    if (prefixed) push(&work->entries, work->tables->symbols.space);
    start_gap(work);
}

/* Encode the segments that are complete. An open one waits for the next block. */
static inline void encode_entries(workspace *work, bool gap_ends) {
    size_t waiting = work->symbols.count;
    cut_entries(work, gap_ends);
    size_t count = work->symbols.count, whole = count;
    if (!count) return;
    symbol *text = work->symbols.items;
    text[0] |= CUT, text[count] = CUT;
    if (!gap_ends)
        do {
            if (--whole + 1 <= MAX(waiting, 1)) return; /* no new cut, and the old have none */
        } while (!(text[whole] & CUT));
    encode_segments(work, text, whole);
    enter_phase(PHASE_PREPARE);
    memmove(text, text + whole, (count - whole) * sizeof *text);
    work->symbols.count = count - whole, work->seldom_repeated = 0;
}

/* Text from the plain preparation, to ids that are not yet finished. */
static inline void encode_marked(workspace *work, const codes *marked) {
    u32_buffer *words = &work->normalizer.spans;
    find_words(&work->tables->model->pipeline, marked, words);
    open_gap(work, false);
    for (size_t i = 0, mapped = 0; i < words->count; i += 2)
        for (size_t at = words->items[i], end = words->items[i + 1]; at < end; at += BLOCK) {
            size_t first = work->entries.count, count = MIN(BLOCK, end - at);
            map_normalized(work, &(codes){.items = marked->items + at, .count = count});
            if (i && at == words->items[i]) work->entries.items[first] |= CUT;
            if ((mapped += count) >= BLOCK) encode_entries(work, false), mapped = 0;
        }
    encode_entries(work, true);
}

static void take_marked(void *self, const codes *marked) {
    workspace *work = self;
    size_t first = work->ids->count;
    encode_marked(work, marked);
    finish_ids(work, first);
}

static void take_added_token(void *self, uint32_t id, size_t start, size_t end) {
    (void)start, (void)end;
    push(((workspace *)self)->ids, id);
}

/* Encode the gap, or only until `ids` holds more than `enough`. Returns whether it got to the end.
 * A gap that is `resumed` really started earlier, and g->start is a place that `starts_afresh`. */
static inline bool encode_gap(workspace *work, text_view text, gap *g, bool resumed,
                              size_t enough) {
    const text_pipeline *pipeline = &work->tables->model->pipeline;
    size_t first = work->ids->count, settled = first, counted = first;
    open_gap(work, !resumed && wants_prefix(pipeline, g->start == 0));
    bool ends = false;
    for (size_t start = g->start, end; !ends && settled <= enough; start = end) {
        /* Near the limit, a block is about as long as the ids that are missing. */
        size_t size = MIN(BLOCK, 4 * MIN(enough - settled, BLOCK) + 16);
        for (size_t reach = size + 64;; reach *= 2) {
            extend_gap(&pipeline->raw_tokens, text, g, start + reach);
            end = g->end <= start + size + 32
                      ? g->end
                      : next_calm(&work->tables->symbols, text, start + size, g->end);
            if (end < g->end || g->closed) break;
        }
        ends = end == g->end;
        int edges = (start == g->start && !resumed ? AT_START : 0) | (ends ? AT_END : 0);
        if (end > start) map_block(work, (block){slice(text, start, end), edges, 0});
        encode_entries(work, ends);
        for (; !ends && enough != SIZE_MAX && counted < work->ids->count; counted++)
            settled += counted == first ||
                       !may_fuse(work, work->ids->items[counted - 1], work->ids->items[counted]);
    }
    finish_ids(work, first);
    return ends;
}

/* Append the ids of `text`, without special tokens. It may stop once `ids` holds more than
 * `enough`, of which the first `enough` are then right. `from` is 0, or a place to resume at. */
static void encode_part(const tables *built, workspace *work, text_view text, size_t from,
                        u32_buffer *ids, size_t enough) {
    const text_pipeline *pipeline = &built->model->pipeline;
    work->tables = built, work->ids = ids;
    enter_phase(PHASE_PREPARE);
    if (!built->symbols.map_size)
        return prepare(pipeline, &work->normalizer, text,
                       (receiver){take_marked, take_added_token, work, false});
    for (gap g = gap_from(from); g.next < text.length && ids->count <= enough;) {
        g = gap_from(g.next);
        if (!encode_gap(work, text, &g, from && g.start == from, enough)) return;
        if (g.token != NO_TOKEN) push(ids, g.token);
    }
}

static inline void encode_text(const tables *built, workspace *work, text_view text,
                               u32_buffer *ids) {
    encode_part(built, work, text, 0, ids, SIZE_MAX);
}
