/* library.h: gives the library `encode_enough`, which reads no more of a text than truncation
 * keeps. Needs a `fast` stage before it, and the family's offsets.h after. */
#pragma once
#include "tokenizer/symbols/offsets.h"

static inline bool is_one_symbol(char_info info) { return info & SYMBOL_MASK && !(info & EXPANDS); }

/* Whether neither the normalizer nor the model looks across `at`. */
static inline bool can_restart_at(const tables *built, text_view text, size_t at) {
    const symbol_tables *symbols = &built->symbols;
    char_info before = info_at(symbols, text, at - 1), info = info_at(symbols, text, at);
    size_t margin = symbols->margin, end = MIN(at + 4 * margin + 2, text.length);
    if (!is_one_symbol(before) || !is_one_symbol(info)) return false;
    bool restarts = built->model->pipeline.splitter.steps_size
                        ? splits_afresh(built, before, info)
                        : is_restart_point(built, before, info);
    return restarts && at > margin && next_safe_split(symbols, text, at - margin - 1, end) == at &&
           !may_touch_token(built, char_at(text, at - 1), char_at(text, at));
}

/* A place to restart, from `at` on, that is surely inside a span, or 0. */
static inline size_t resume_place(const tables *built, text_view text, size_t at) {
    const added_tokens *tokens = &built->model->pipeline.raw_tokens;
    if (!built->symbols.map_size) return 0;
    while (at < text.length &&
           (is_whitespace(char_at(text, at - 1)) || !can_restart_at(built, text, at)))
        at++;
    if (at == text.length) return 0;
    /* A token could reach this far, or swallow whitespace back to here. */
    size_t end = at;
    while (end < text.length && is_whitespace(char_at(text, end))) end++;
    for (size_t from = at - MIN(at, tokens->longest); from <= end; from++)
        if (longest_token(tokens, text, from) != NO_TOKEN) return 0;
    return at;
}

/* `encode_part`, with `offsets` unless they are NULL. False if the text needs the plain way. */
static inline bool encode_from(const tables *built, workspace *work, text_view text, size_t from,
                               u32_buffer *ids, u32_buffer *offsets, size_t enough) {
    if (offsets) return encode_traced(built, work, text, from, ids, offsets, enough);
    encode_part(built, work, text, from, ids, enough);
    return true;
}

/* Append all the ids of `text`, or more than `wanted` from its start or its end. Unless `offsets`
 * is NULL, it holds a start and an end for each of `ids`. */
static void encode_enough(const tables *built, workspace *work, text_view text, u32_buffer *ids,
                          u32_buffer *offsets, size_t wanted, bool from_end) {
    size_t first = ids->count;
    bool wants_all = wanted >= MAX_ITEMS;
    if (wants_all && !offsets) {
        encode_text(built, work, text, ids);
        return;
    }
    size_t size = wants_all ? text.length : 4 * wanted + 64;
    for (; from_end && size < text.length / 2; size *= 2) {
        size_t from = resume_place(built, text, text.length - size);
        if (!from) continue;
        bool is_done = encode_from(built, work, text, from, ids, offsets, SIZE_MAX);
        if (is_done && ids->count - first > wanted) return;
        ids->count = first;
        if (!is_done) break;
    }
    size_t enough = wants_all || from_end ? SIZE_MAX : first + wanted;
    if (encode_from(built, work, text, 0, ids, offsets, enough)) return;
    ids->count = first;
    find_offsets_plainly(built, work, text, ids, offsets);
}
