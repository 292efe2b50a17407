/* offsets.h: gives two ways to find where in the text each token came from. Needs what library.h
 * needs.
 *
 * `encode_traced` finds the ids as ever, word cache and all, while map.h notes the origin of each
 * normalized character. A token's length then says which of those it covers:
 *
 *   text      C a f é   x          origins   0 1 2 3 4 5      tokens   ca   ##fe   x
 *                                                             lengths  2    2      1
 *
 * Where lengths cannot tell, as when a model drops a character, `find_offsets_plainly` does. */
#pragma once
#include "tokenizer/symbols/by_table.h"

typedef struct {
    workspace *work;
    text_view text;
    u32_buffer *offsets;
    size_t first;    /* where this text's offsets start */
    bool prefixed;   /* whether the span that is being traced gets a prefix space */
    bool misaligned; /* whether lengths have failed to tell some offsets */
} offset_writer;

/* Some post-processors leave the spaces at a token's ends out of its offsets. */
HOT void trim_spaces(const offset_writer *writer, uint32_t *pair, uint32_t leading,
                     uint32_t trailing) {
    uint32_t start = pair[0], end = pair[1];
    bool is_first = start == 0 || pair == writer->offsets->items + writer->first;
    if (unlikely(is_first) && writer->work->tables->model->pipeline.keeps_first_space &&
        leading == 1)
        leading = 0;
    start = MIN(start + leading, end);
    pair[0] = start;
    pair[1] = end >= trailing ? MAX(end - trailing, start) : end;
}

static inline void push_offsets(offset_writer *writer, size_t start, size_t end, size_t leading,
                                size_t trailing) {
    uint32_t *pair = reserve(writer->offsets, 2);
    pair[0] = start;
    pair[1] = end;
    if (writer->work->tables->model->pipeline.trim_offsets)
        trim_spaces(writer, pair, leading, trailing);
    writer->offsets->count += 2;
}

/* The offsets of a token that came of marked[start..end]. */
static inline void add_offsets(offset_writer *writer, const code_buffer *marked, size_t start,
                               size_t end, size_t leading, size_t trailing) {
    const uint32_t *origins = marked->origins.items;
    push_offsets(writer, origin_start(origins[start]), origin_end(origins[end - 1]), leading,
                 trailing);
}

static void added_token_offsets(void *self, uint32_t id, size_t start, size_t end) {
    offset_writer *writer = self;
    size_t first = start, last = end;
    while (first < end && is_whitespace(char_at(writer->text, first))) first++;
    while (last > start && is_whitespace(char_at(writer->text, last - 1))) last--;
    push(writer->work->ids, id);
    push_offsets(writer, start, end, first - start, end - last);
}

/* The family's: append the ids of prepared text, and call `add_offsets` for each. */
static void text_offsets(void *self, const code_buffer *marked);

/* The family's: whether tokens' lengths can tell their offsets. Of a span that is cut short,
 * `align_tokens` cannot check that they add up, so they must be sure to. */
static inline bool can_align(const family_model *model, bool cut_short);

/* The family's: finish the ids from `first` on, and append their offsets, or return false.
 * `work->trace` holds the span, or at least as much as they cover if it `is_cut_short`.
 * Its first character is only a place for the prefix, and after its last comes NO_SYMBOL. */
static inline bool align_tokens(offset_writer *writer, size_t first, bool prefixed,
                                bool is_cut_short);

static inline offset_writer start_offsets(const tables *built, workspace *work, text_view text,
                                          u32_buffer *ids, u32_buffer *offsets) {
    work->tables = built;
    work->ids = ids;
    offsets->count = 2 * ids->count;
    return (offset_writer){work, text, offsets, .first = offsets->count};
}

/* Append the ids of `text`, and to `offsets` the start and end of each. */
static void find_offsets_plainly(const tables *built, workspace *work, text_view text,
                                 u32_buffer *ids, u32_buffer *offsets) {
    offset_writer writer = start_offsets(built, work, text, ids, offsets);
    prepare(&built->model->pipeline, &work->normalizer, text,
            (text_sink){text_offsets, added_token_offsets, &writer, true});
}

/* Where the span that holds position `at` starts. */
static size_t start_of_span(const added_tokens *tokens, text_view text, size_t at) {
    text_span span = span_from(0);
    while (span.next < at) {
        span = span_from(span.next);
        extend_span(tokens, text, &span, at);
    }
    return span.start;
}

/* If a character map deletes a span's first character, the oracle's offsets lag to its end. */
static inline bool may_lag(const tables *built, text_view text, size_t at, bool resumed) {
    const text_pipeline *pipeline = &built->model->pipeline;
    bool has_charsmap = false;
    for (size_t i = 0; i < pipeline->steps_size; i++)
        has_charsmap |= pipeline->steps[i].kind == CHARSMAP;
    if (!has_charsmap) return false;
    if (resumed) at = start_of_span(&pipeline->raw_tokens, text, at);
    char_info info = info_at(&built->symbols, text, at);
    char_info next = at + 1 < text.length ? info_at(&built->symbols, text, at + 1) : NO_SYMBOL;
    return !(info & SYMBOL_MASK) || needs_context(info, next) ||
           (built->symbols.has_edge_steps && is_whitespace(char_at(text, at)));
}

static inline void start_trace(offset_writer *writer, bool prefixed) {
    writer->prefixed = prefixed;
    set_trace_count(&writer->work->trace, 0);
    trace_one(&writer->work->trace, writer->work->tables->symbols.space, 0);
}

static void finish_trace(offset_writer *writer, bool is_cut_short) {
    workspace *work = writer->work;
    work->trace.infos.items[work->trace.infos.count] = NO_SYMBOL;
    if (!align_tokens(writer, work->unfinished, writer->prefixed, is_cut_short))
        writer->misaligned = true;
}

static void take_normalized_token(void *self, uint32_t id, size_t start, size_t end) {
    offset_writer *writer = self;
    finish_trace(writer, false);
    added_token_offsets(writer, id, start, end);
    start_trace(writer, wants_prefix(&writer->work->tables->model->pipeline, false));
}

/* `encode_part`, with offsets. False if `find_offsets_plainly` must find them instead. */
static bool encode_traced(const tables *built, workspace *work, text_view text, size_t from,
                          u32_buffer *ids, u32_buffer *offsets, size_t enough) {
    if (!built->symbols.map_size || !can_align(built->model, false)) return false;
    if (!can_align(built->model, true)) enough = SIZE_MAX;
    offset_writer writer = start_offsets(built, work, text, ids, offsets);
    work->trace.is_on = true;
    work->trace.take_token = take_normalized_token;
    work->trace.writer = &writer;
    for (text_span span = span_from(from); span.next < text.length && ids->count <= enough;) {
        span = span_from(span.next);
        bool resumed = from && span.start == from;
        if (may_lag(built, text, span.start, resumed)) return false;
        start_trace(&writer, !resumed && wants_prefix(&built->model->pipeline, span.start == 0));
        bool ends = encode_span(work, text, &span, resumed, enough);
        finish_trace(&writer, !ends);
        if (writer.misaligned) return false;
        if (!ends) break;
        if (span.token != NO_TOKEN) added_token_offsets(&writer, span.token, span.end, span.next);
    }
    return true;
}
