/* normalized_tokens.h: gives `encode_around_tokens`, for added tokens that are found in normalized
 * text, and `may_touch_token`. Needs what stage.h needs.
 *
 * Symbols do not tell all characters apart, so a block is normalized to code points first, by a
 * table with the context bits of map.h. Its end waits for the next block: a token may start there. */
#pragma once
#include "tokenizer/symbols/map.h"

#define CODE_MASK 0x1FFFFF
#define NOT_ONE_CODE (1u << 21) /* in `code_map`: it becomes none or several, or needs context */
#define PIECE 96                /* characters that take the plain normalizer if one of them must */

/* Append what the table makes of the text, unless the table cannot tell. */
static inline bool normalize_by_table(workspace *work, text_view text, size_t start_in_block,
                                      code_buffer *out) {
    uint32_t *codes = reserve(out, text.length), *end = codes + text.length;
    look_up_all(work->tables->symbols.code_map, text, codes);
    store_lanes(end, all_lanes(0));
    lanes stops = all_lanes(0);
    for (uint32_t *at = codes; at < end; at += LANES) {
        lanes here = load_lanes(at), after = load_lanes(at + 1);
        stops |= (here & NOT_ONE_CODE) | (here >> RIGHT_TO_LEFT & after & LEFT_BITS);
        store_lanes(at, here & CODE_MASK);
    }
    if (lanes_sharing(stops, stops)) return false;
    out->count += text.length;
    if (!work->trace.is_on) return true;
    uint32_t *origins = reserve(&out->origins, text.length);
    uint32_t start = work->trace.block_start + start_in_block;
    for (size_t i = 0; i < text.length; i++) origins[i] = start + i;
    out->origins.count += text.length;
    return true;
}

static inline void normalize_to_codes(workspace *work, block b, code_buffer *out) {
    const symbol_tables *symbols = &work->tables->symbols;
    int edges = symbols->has_edge_steps ? b.edges : 0;
    if (!edges && normalize_by_table(work, b.text, 0, out)) return;
    for (size_t start = 0, end, length = b.text.length; start < length; start = end) {
        end = start + PIECE < length ? next_safe_split(symbols, b.text, start + PIECE, length)
                                     : length;
        int touched = edges & ((start == 0 ? AT_START : 0) | (end == length ? AT_END : 0));
        if (!touched && normalize_by_table(work, slice(b.text, start, end), start, out)) continue;
        read_codes(&work->normalizer.text, b.text, start, end, work->trace.is_on);
        normalize(&work->tables->model->pipeline, &work->normalizer, touched);
        append(out, work->normalizer.text.items, work->normalizer.text.count);
        const u32_buffer *origins = &work->normalizer.text.origins;
        for (size_t i = 0; i < origins->count; i++)
            push(&out->origins, work->trace.block_start + origins->items[i]);
    }
}

/* Tokens that start before this place end before the last character that is not whitespace, and
 * none that starts later can swallow what is before it. */
static inline size_t searchable_length(const added_tokens *tokens, const code_buffer *codes) {
    size_t end = codes->count;
    while (end && is_whitespace(codes->items[end - 1])) end--;
    end -= MIN(end, tokens->longest);
    while (end && is_whitespace(codes->items[end - 1])) end--;
    return end;
}

/* Map the span's codes, and trace them if offsets are wanted. */
static inline void map_span(workspace *work, const code_buffer *codes, text_span span) {
    size_t count = span.end - span.start, first = work->infos.count;
    map_normalized(work, &(code_buffer){.items = codes->items + span.start, .count = count});
    char_trace *trace = &work->trace;
    if (!trace->is_on) return;
    append(&trace->origins, codes->origins.items + span.start, count);
    if (work->infos.count - first == count) {
        append(&trace->infos, work->infos.items + first, count);
        return;
    }
    for (size_t at = span.start; at < span.end; at++) /* some became several bytes */
        push(&trace->infos, look_up(work->tables->symbols.normalized, codes->items[at]));
}

/* Encode a block of a span. */
__attribute__((noinline)) static void encode_around_tokens(workspace *work, block b) {
    const text_pipeline *pipeline = &work->tables->model->pipeline;
    const added_tokens *tokens = &pipeline->normalized_tokens;
    code_buffer *codes = &work->unsearched;
    bool ends = b.edges & AT_END;
    size_t earlier = codes->count;
    normalize_to_codes(work, b, codes);
    size_t wanted = SIZE_MAX;
    if (!ends) { /* look at the new ones alone, so that waiting takes linear time */
        wanted = searchable_length(tokens, &(code_buffer){.items = codes->items + earlier,
                                                          .count = codes->count - earlier});
        if (!wanted) return;
        wanted += earlier;
    }
    text_span span = span_from(1); /* the first is only context, for `single_word` */
    while (true) {
        extend_span(tokens, view_of(codes), &span, wanted);
        map_span(work, codes, span);
        split_and_encode(work, span.closed);
        if (span.token == NO_TOKEN) break;
        if (work->trace.is_on) {
            work->trace.take_token(work->trace.writer, span.token, codes->origins.items[span.end],
                                   codes->origins.items[span.next - 1] + 1);
        } else {
            finish_ids(work, work->unfinished);
            push(work->ids, span.token);
        }
        work->unfinished = work->ids->count;
        open_span(work, wants_prefix(pipeline, false));
        span = span_from(span.next);
    }
    codes->count -= span.end - 1;
    memmove(codes->items, codes->items + span.end - 1, codes->count * sizeof *codes->items);
    if (!work->trace.is_on) return;
    uint32_t *origins = codes->origins.items;
    codes->origins.count = codes->count;
    memmove(origins, origins + span.end - 1, codes->count * sizeof *origins);
}

/* Whether the place between two characters of the input could lie in a token, or matter to one. */
static inline bool may_touch_token(const tables *built, uint32_t first, uint32_t second) {
    const text_pipeline *pipeline = &built->model->pipeline;
    const added_tokens *tokens = &pipeline->normalized_tokens;
    if (!tokens->ids_size) return false;
    uint32_t before = built->symbols.code_map[MIN(first, MAP_LIMIT)] & CODE_MASK;
    uint32_t after = built->symbols.code_map[MIN(second, MAP_LIMIT)] & CODE_MASK;
    bool touches = !before || !after || is_whitespace(before);
    for (size_t i = 0; i < tokens->ids_size && !touches; i++) {
        const uint32_t *code = tokens->codes + tokens->starts[i];
        size_t last = token_length(tokens, i) - 1;
        bool looks_around = tokens->flags[i] || pipeline->prefix != PREFIX_NEVER;
        touches = looks_around && (code[last] == before || code[0] == after);
        for (size_t at = 0; at < last; at++) touches |= code[at] == before && code[at + 1] == after;
    }
    return touches;
}
