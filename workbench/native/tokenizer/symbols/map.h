/* map.h: pass 1. Normalize by one table look-up per character.
 *
 * The table holds what the plain normalizer makes of each character alone. That is the answer
 * unless the character NEEDS_CONTEXT, or its `left` bits meet the `right` bits of the one before
 * (a letter that changes, then an accent). Around such trouble the plain normalizer runs on a
 * short span. A span starts and ends at an anchor, a character that ignores what precedes it.
 * Each step can carry trouble one anchor further, so a span keeps `margin` anchors clear. */
#pragma once
#include "tokenizer/text/utf8.h"
#include "tokenizer/symbols/workspace.h"

static inline uint32_t entry_at(const symbol_tables *symbols, text_view text, size_t at) {
    return symbols->map[MIN(char_at(text, at), MAP_LIMIT)];
}

static inline bool is_trouble(uint32_t before, uint32_t entry) {
    return (entry & 0xFFFF) == NEEDS_CONTEXT || before >> RIGHT_TO_LEFT & entry & LEFT_BITS;
}

/* The first position after `from` where the text can be split without changing how it
 * normalizes, or `end` if there is none before. */
static inline size_t next_calm(const symbol_tables *symbols, text_view text, size_t from,
                               size_t end) {
    size_t anchors = 0, middle = end;
    uint32_t before = entry_at(symbols, text, from);
    for (size_t at = from + 1; at < end; at++) {
        uint32_t entry = entry_at(symbols, text, at);
        if (is_trouble(before, entry)) anchors = 0;
        else if (entry & ANCHOR && ++anchors == symbols->margin + 1) middle = at;
        if (anchors > 2 * symbols->margin) return middle;
        before = entry;
    }
    return end;
}

/* Append the entries of characters that need no more normalizing. */
static inline void map_normalized(workspace *work, const codes *text) {
    const symbol_tables *symbols = &work->tables->symbols;
    bool byte_fallback = symbols->byte_fallback;
    for (size_t at = 0; at < text->count; at++) {
        uint32_t entry = look_up(symbols->normalized, text->items[at]);
        if (unlikely(byte_fallback && (entry & SYMBOL_MASK) == UNKNOWN)) {
            uint8_t bytes[4];
            for (size_t i = 0, size = write_utf8(bytes, text->items[at]); i < size; i++)
                push(&work->entries, entry - UNKNOWN + FIRST_BYTE + bytes[i]);
        } else {
            push(&work->entries, entry);
        }
    }
}

static inline size_t image_length(const symbol_tables *symbols, uint32_t entry) {
    if (entry & EXPANDS) return symbols->expansions[entry & SYMBOL_MASK];
    return (entry & SYMBOL_MASK) != NO_SYMBOL;
}

/* A stretch of a gap that starts and ends in calm text, or at the `edges` of the gap. */
typedef struct {
    text_view text;
    int edges;
    size_t settled; /* where the last span ended; the next may not start before it */
} block;

/* Normalize a span around `trouble` in the plain way, and return its end. */
__attribute__((noinline)) static size_t map_span(workspace *work, block *b, size_t trouble) {
    const symbol_tables *symbols = &work->tables->symbols;
    size_t start = trouble, length = b->text.length;
    for (size_t anchors = 0; start > b->settled && anchors <= symbols->margin;) {
        uint32_t entry = entry_at(symbols, b->text, --start);
        work->entries.count -= image_length(symbols, entry); /* take back what the table gave */
        anchors += !!(entry & ANCHOR);
    }
    size_t end = b->settled =
        trouble < length ? next_calm(symbols, b->text, trouble, length) : length;
    read_codes(&work->normalizer.text, b->text, start, end, false);
    normalize(&work->tables->model->pipeline, &work->normalizer,
              b->edges & ((start == 0 ? AT_START : 0) | (end == length ? AT_END : 0)));
    map_normalized(work, &work->normalizer.text);
    return end;
}

/* A loop for each width, so that each is a load, a load and a store. */
static inline void look_up_all(const uint32_t *restrict map, text_view text,
                               uint32_t *restrict out) {
    const uint8_t *bytes = text.data;
    const uint16_t *shorts = text.data;
    const uint32_t *words = text.data;
    if (text.width == 1 && text.length >= LANES)
        for (size_t at = 0; at < text.length; at += LANES) {
            size_t from =
                MIN(at, text.length - LANES); /* the last vector overlaps the one before */
            store_lanes(out + from, look_up_bytes(map, bytes + from));
        }
    else if (text.width == 1) SCALAR_LOOP(i, text.length) out[i] = map[bytes[i]];
    else if (text.width == 2) SCALAR_LOOP(i, text.length) out[i] = map[shorts[i]];
    else SCALAR_LOOP(i, text.length) out[i] = map[MIN(words[i], MAP_LIMIT)];
}

/* Append entries from `at` on while the table alone decides, and return where it stops. */
static inline size_t map_simple(u32_buffer *entries, const uint32_t *looked_up, size_t at,
                                size_t end) {
    uint32_t *out = reserve(entries, end - at);
    size_t count = 0;
    for (; at < end; at += LANES) {
        lanes entry = load_lanes(looked_up + at), before = load_lanes(looked_up + at - 1);
        lane_bits stops = lanes_sharing(entry, (before >> RIGHT_TO_LEFT & LEFT_BITS) | EXPANDS);
        lane_bits kept = lanes_sharing(entry, all_lanes(SYMBOL_MASK));
        if (unlikely(stops)) {
            count = append_lanes(out, count, entry, kept & first_lanes(__builtin_ctz(stops)));
            at += __builtin_ctz(stops);
            break;
        }
        count = append_lanes(out, count, entry, kept);
    }
    entries->count += count;
    return MIN(at, end);
}

/* Append the block's entries. */
static inline void map_block(workspace *work, block b) {
    const symbol_tables *symbols = &work->tables->symbols;
    size_t length = b.text.length, at = 0;
    uint32_t *looked_up =
        (uint32_t *)round_up((uintptr_t)(reserve(&work->looked_up, length + 64) + 1), CACHE_LINE);
    looked_up[-1] = 0;
    look_up_all(symbols->map, b.text, looked_up);
    store_lanes(looked_up + length, all_lanes(NO_SYMBOL));

    int edges = symbols->has_edge_steps ? b.edges : 0;
    if (edges & AT_START) at = map_span(work, &b, 0);
    while ((at = map_simple(&work->entries, looked_up, at, length)) < length) {
        if (is_trouble(looked_up[(ptrdiff_t)at - 1], looked_up[at])) {
            at = map_span(work, &b, at);
        } else {
            const uint32_t *expansion = symbols->expansions + (looked_up[at++] & SYMBOL_MASK);
            for (size_t i = 1; i <= expansion[0]; i++) push(&work->entries, expansion[i]);
        }
    }
    if (edges & AT_END && b.settled < length) map_span(work, &b, length);
}
