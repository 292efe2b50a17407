/* map.h: gives `map_block`, which normalizes by one table look-up per character.
 * Needs what stage.h needs.
 *
 * The table holds what the plain normalizer makes of each character alone. That is the answer
 * unless the character NEEDS_CONTEXT, or its `left` bits meet the `right` bits of the one before
 * (a letter that changes, then an accent). Around such a place the plain normalizer runs on a
 * short window. A window starts and ends at an anchor, a character that ignores what precedes it.
 * Each step can carry an effect one anchor further, so a window keeps `margin` anchors clear. */
#pragma once
#include "tokenizer/symbols/stage.h"

static inline char_info info_at(const symbol_tables *symbols, text_view text, size_t at) {
    return symbols->map[MIN(char_at(text, at), MAP_LIMIT)];
}

static inline bool needs_context(char_info before, char_info info) {
    return (info & 0xFFFF) == NEEDS_CONTEXT || before >> RIGHT_TO_LEFT & info & LEFT_BITS;
}

/* The first position after `from` where the text can be split without changing how it
 * normalizes, or `end` if there is none before. */
static inline size_t next_safe_split(const symbol_tables *symbols, text_view text, size_t from,
                                     size_t end) {
    size_t anchors = 0, middle = end;
    char_info before = info_at(symbols, text, from);
    for (size_t at = from + 1; at < end; at++) {
        char_info info = info_at(symbols, text, at);
        if (needs_context(before, info)) {
            anchors = 0;
        } else if (info & ANCHOR) {
            anchors++;
            if (anchors == symbols->margin + 1) middle = at;
        }
        if (anchors > 2 * symbols->margin) return middle;
        before = info;
    }
    return end;
}

/* How many characters this one normalizes to. */
static inline size_t output_length(const symbol_tables *symbols, char_info info) {
    if (info & EXPANDS) return symbols->expansions[info & SYMBOL_MASK];
    return (info & SYMBOL_MASK) != NO_SYMBOL;
}

/* Part of a span. It starts and ends at a safe split, or at the span's `edges`. */
typedef struct {
    text_view text;
    int edges;
    size_t settled; /* where the last window ended; the next may not start before it */
} block;

/* Normalize a window around `place` in the plain way, and return its end. */
__attribute__((noinline)) static size_t normalize_window(workspace *work, block *b, size_t place) {
    const symbol_tables *symbols = &work->tables->symbols;
    char_trace *trace = &work->trace;
    size_t start = place, length = b->text.length, mapped = work->infos.count;
    for (size_t anchors = 0; start > b->settled && anchors <= symbols->margin;) {
        start--;
        char_info info = info_at(symbols, b->text, start);
        work->infos.count -= output_length(symbols, info); /* take back what the table gave */
        anchors += !!(info & ANCHOR);
    }
    size_t end = place < length ? next_safe_split(symbols, b->text, place, length) : length;
    b->settled = end;
    read_codes(&work->normalizer.text, b->text, start, end, trace->is_on);
    normalize(&work->tables->model->pipeline, &work->normalizer,
              b->edges & ((start == 0 ? AT_START : 0) | (end == length ? AT_END : 0)));
    const code_buffer *window = &work->normalizer.text;
    if (trace->is_on) {
        set_trace_count(trace, trace->infos.count - (mapped - work->infos.count));
        for (size_t i = 0; i < window->count; i++)
            trace_one(trace, look_up(symbols->normalized, window->items[i]),
                      window->origins.items[i]);
    }
    map_normalized(work, window);
    return end;
}

HOT lanes look_up_vector(const uint32_t *map, const void *data, int width, size_t at) {
    const char *first = (const char *)data + at * width;
    __builtin_prefetch(first + BLOCK * width, 0, 2); /* the next block arrives meanwhile */
    if (width == 1) return look_up_bytes(map, (const uint8_t *)first);
    if (width == 4) return look_up_lanes(map, lanes_min(load_lanes(first), all_lanes(MAP_LIMIT)));
    uint32_t codes[LANES];
    UNROLLED for (int i = 0; i < LANES; i++) codes[i] = ((const uint16_t *)first)[i];
    return gather(map, codes, sizeof *map);
}

/* The last vector overlaps the one before. */
HOT void look_up_vectors(const uint32_t *restrict map, text_view text, int width,
                         uint32_t *restrict out) {
    size_t last = text.length - LANES;
    for (size_t at = 0; at < last; at += LANES)
        store_lanes(out + at, look_up_vector(map, text.data, width, at));
    store_lanes(out + last, look_up_vector(map, text.data, width, last));
}

/* A loop for each width, so that none has to ask for it. */
static inline void look_up_all(const uint32_t *restrict map, text_view text,
                               uint32_t *restrict out) {
    if (text.length < LANES)
        for (size_t i = 0; i < text.length; i++) out[i] = map[MIN(char_at(text, i), MAP_LIMIT)];
    else if (text.width == 1) look_up_vectors(map, text, 1, out);
    else if (text.width == 2) look_up_vectors(map, text, 2, out);
    else look_up_vectors(map, text, 4, out);
}

/* Append infos from `at` on while the table alone decides, and return where it stops. */
static inline size_t map_simple(u32_buffer *infos, const uint32_t *looked_up, size_t at,
                                size_t end) {
    uint32_t *out = reserve(infos, end - at);
    size_t count = 0;
    for (; at < end; at += LANES) {
        lanes info = load_lanes(looked_up + at), before = load_lanes(looked_up + at - 1);
        lane_bits stops = lanes_sharing(info, (before >> RIGHT_TO_LEFT & LEFT_BITS) | EXPANDS);
        lane_bits kept = lanes_sharing(info, all_lanes(SYMBOL_MASK));
        if (unlikely(stops)) {
            count = append_lanes(out, count, info, kept & first_lanes(__builtin_ctz(stops)));
            at += __builtin_ctz(stops);
            break;
        }
        count = append_lanes(out, count, info, kept);
    }
    infos->count += count;
    return MIN(at, end);
}

/* Append the block's infos. */
static inline void map_block(workspace *work, block b) {
    const symbol_tables *symbols = &work->tables->symbols;
    size_t length = b.text.length, at = 0;
    uint32_t *looked_up =
        (uint32_t *)round_up((uintptr_t)(reserve(&work->looked_up, length + 64) + 1), CACHE_LINE);
    looked_up[-1] = 0;
    look_up_all(symbols->map, b.text, looked_up);
    store_lanes(looked_up + length, all_lanes(NO_SYMBOL));

    bool is_traced = work->trace.is_on;
    int edges = symbols->has_edge_steps ? b.edges : 0;
    if (edges & AT_START) at = normalize_window(work, &b, 0);
    while (true) {
        size_t from = at;
        at = map_simple(&work->infos, looked_up, from, length);
        if (is_traced) trace_simple(&work->trace, looked_up, from, at);
        if (at >= length) break;
        /* If the next character vanishes, it may become the origin of an expansion's last. */
        bool moves_origin = is_traced && !(looked_up[at + 1] & 0xFFFF);
        if (needs_context(looked_up[(ptrdiff_t)at - 1], looked_up[at]) || moves_origin) {
            at = normalize_window(work, &b, at);
        } else {
            const uint32_t *expansion = symbols->expansions + (looked_up[at] & SYMBOL_MASK);
            for (size_t i = 1; i <= expansion[0]; i++) push(&work->infos, expansion[i]);
            for (size_t i = 1; is_traced && i <= expansion[0]; i++)
                trace_one(&work->trace, expansion[i], at);
            at++;
        }
    }
    if (edges & AT_END && b.settled < length) normalize_window(work, &b, length);
}
