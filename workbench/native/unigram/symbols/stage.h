/* stage.h: a whole encoder from the passes, a block of text at a time.
 *
 *   map.h -> cut.h -> the stage's `encode_segments` -> unknowns.h
 *   entries  symbols  ids and stand-ins                ids */
#pragma once
#include "unigram/symbols/cut.h"
#include "unigram/symbols/map.h"
#include "unigram/symbols/unknowns.h"

#define BLOCK 4096 /* characters */

static inline void open_gap(workspace *work, bool prefixed) {
    work->entries.count = work->symbols.count = work->spaceless = 0;
    work->summed_ids = work->ids->count, work->word_score = 0;
    push(&work->entries, NO_SYMBOL);
    if (prefixed) push(&work->entries, work->tables->symbols.space);
}

/* Encode the segments that are complete. An open one waits for the next block. */
static inline void encode_entries(workspace *work, bool gap_ends) {
    size_t waiting = work->symbols.count;
    if (gap_ends) push(&work->entries, NO_SYMBOL);
    cut_entries(work);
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
    work->symbols.count = count - whole, work->spaceless = 0;
}

/* Text from the plain preparation, to ids and stand-ins. */
static inline void encode_marked(workspace *work, const codes *marked) {
    open_gap(work, false);
    for (size_t at = 0; at < marked->count; at += BLOCK) {
        map_normalized(work, &(codes){.items = marked->items + at, .count = MIN(BLOCK, marked->count - at)});
        encode_entries(work, at + BLOCK >= marked->count);
    }
}

static void take_marked(void *self, const codes *marked) {
    workspace *work = self;
    size_t first = work->ids->count;
    encode_marked(work, marked);
    resolve_unknowns(work, first);
}

static void take_added_token(void *self, uint32_t id, size_t start, size_t end) {
    (void)start, (void)end;
    push(((workspace *)self)->ids, id);
}

/* Encode the gap, or only until `ids` holds more than `enough`. Returns whether it got to the end.
 * A gap that is `resumed` really started earlier, and g->start is a calm place within it. */
static inline bool encode_gap(workspace *work, text_view text, gap *g, bool resumed, size_t enough) {
    const text_pipeline *pipeline = &work->tables->model->pipeline;
    size_t first = work->ids->count, settled = first, counted = first;
    open_gap(work, !resumed && wants_prefix(pipeline, g->start == 0));
    bool ends = false;
    for (size_t start = g->start, end; !ends && settled <= enough; start = end) {
        /* Near the limit, a block is about as long as the ids that are missing. */
        size_t size = MIN(BLOCK, 4 * MIN(enough - settled, BLOCK) + 16);
        for (size_t reach = size + 64;; reach *= 2) {
            extend_gap(&pipeline->raw_tokens, text, g, start + reach);
            end = g->end <= start + size + 32 ? g->end : next_calm(&work->tables->symbols, text, start + size, g->end);
            if (end < g->end || g->closed) break;
        }
        ends = end == g->end;
        int edges = (start == g->start && !resumed ? AT_START : 0) | (ends ? AT_END : 0);
        if (end > start) map_block(work, (block){slice(text, start, end), edges, 0});
        encode_entries(work, ends);
        /* Stand-ins may fuse, so only the first of a run is sure to leave an id. */
        for (; !ends && enough != SIZE_MAX && counted < work->ids->count; counted++)
            settled += counted == first || !is_stand_in(work, work->ids->items[counted]) ||
                       !is_stand_in(work, work->ids->items[counted - 1]);
    }
    resolve_unknowns(work, first);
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
        return prepare(pipeline, &work->normalizer, text, (receiver){take_marked, take_added_token, work, false});
    for (gap g = gap_from(from); g.next < text.length && ids->count <= enough;) {
        g = gap_from(g.next);
        if (!encode_gap(work, text, &g, from && g.start == from, enough)) return;
        if (g.token != NO_TOKEN) push(ids, g.token);
    }
}

static inline void encode_text(const tables *built, workspace *work, text_view text, u32_buffer *ids) {
    encode_part(built, work, text, 0, ids, SIZE_MAX);
}
