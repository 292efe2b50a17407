/* by_table.h: gives `encode_by_table`, an `encode_text` that reads the string where it lies and
 * normalizes it with map.h; and `encode_part`, which can stop early. Needs what stage.h needs. */
#pragma once
#include "tokenizer/symbols/normalized_tokens.h"

/* Encode the span, or only until `ids` holds more than `enough`. Returns whether it got to the end.
 * A span that is `resumed` really started earlier, and span->start `is_restart_point`.
 * The ids from `work->unfinished` on are not yet final: see `finish_ids`. */
static inline bool encode_span(workspace *work, text_view text, text_span *span, bool resumed,
                               size_t enough) {
    const text_pipeline *pipeline = &work->tables->model->pipeline;
    size_t settled = work->ids->count, counted = settled;
    bool has_tokens = pipeline->normalized_tokens.ids_size;
    work->unfinished = settled;
    work->unsearched.count = 0;
    work->unsearched.origins.count = 0;
    if (has_tokens) push(&work->unsearched, ' ');
    if (has_tokens && work->trace.is_on) push(&work->unsearched.origins, 0);
    open_span(work, !resumed && wants_prefix(pipeline, span->start == 0));
    bool ends = false;
    for (size_t start = span->start, end; !ends && settled <= enough; start = end) {
        /* Near the limit, a block is about as long as the ids that are missing. */
        size_t size = MIN(BLOCK, 4 * MIN(enough - settled, BLOCK) + 16);
        for (size_t reach = size + 64;; reach *= 2) {
            extend_span(&pipeline->raw_tokens, text, span, start + reach);
            end = span->end <= start + size + 32
                      ? span->end
                      : next_safe_split(&work->tables->symbols, text, start + size, span->end);
            if (end < span->end || span->closed) break;
        }
        ends = end == span->end;
        int edges = (start == span->start && !resumed ? AT_START : 0) | (ends ? AT_END : 0);
        work->trace.block_start = start;
        block b = {slice(text, start, end), edges, 0};
        if (has_tokens) {
            encode_around_tokens(work, b);
        } else {
            if (end > start) map_block(work, b);
            split_and_encode(work, ends);
        }
        if (counted < work->unfinished) {
            counted = work->unfinished;
            settled = counted;
        }
        for (; !ends && enough != SIZE_MAX && counted < work->ids->count; counted++)
            settled += counted == work->unfinished ||
                       !may_fuse(work, work->ids->items[counted - 1], work->ids->items[counted]);
    }
    return ends;
}

/* Append the ids of `text`, without special tokens. It may stop once `ids` holds more than
 * `enough`, of which the first `enough` are then right. `from` is 0, or a place to resume at. */
static void encode_part(const tables *built, workspace *work, text_view text, size_t from,
                        u32_buffer *ids, size_t enough) {
    if (!built->symbols.map_size) { /* no table can describe this model's normalizer */
        encode_plainly(built, work, text, ids);
        return;
    }
    work->tables = built;
    work->ids = ids;
    work->trace.is_on = false;
    enter_phase(PHASE_PREPARE);
    for (text_span span = span_from(from); span.next < text.length && ids->count <= enough;) {
        span = span_from(span.next);
        bool ends = encode_span(work, text, &span, from && span.start == from, enough);
        finish_ids(work, work->unfinished);
        if (!ends) return;
        if (span.token != NO_TOKEN) push(ids, span.token);
    }
}

static inline void encode_by_table(const tables *built, workspace *work, text_view text,
                                   u32_buffer *ids) {
    encode_part(built, work, text, 0, ids, SIZE_MAX);
}
