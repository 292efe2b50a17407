/* prepare.h: the plain preparation, one pass per step of tokenizer.json:
 *
 *   raw added tokens -> normalizer -> normalized added tokens -> word marks
 *
 * It is the statement of the rules. The published stages use it for all text; ours use it where
 * a look-up per character cannot tell the answer. */
#pragma once
#include "tokenizer/text/added_tokens.h"
#include "tokenizer/text/normalize.h"

/* Where prepared text goes. `start` and `end` are positions in the input, if it is traced. */
typedef struct {
    void (*take_text)(void *self, const codes *marked);
    void (*take_token)(void *self, uint32_t id, size_t start, size_t end);
    void *self;
    bool traced;
} receiver;

static inline bool wants_prefix(const text_pipeline *pipeline, bool opens_text) {
    return pipeline->prefix == PREFIX_ALWAYS || (pipeline->prefix == PREFIX_FIRST && opens_text);
}

/* Spaces become marks, or whitespace is dropped and each word gets one. */
static inline void mark_words(const text_pipeline *pipeline, const codes *in, size_t start,
                              size_t end, bool opens_text, codes *out) {
    clear_codes(out, in->traced);
    bool owes_mark = wants_prefix(pipeline, opens_text);
    for (size_t at = start; at < end; at++) {
        uint32_t code = in->items[at];
        if (pipeline->marking == MARK_WORDS && is_whitespace(code)) {
            owes_mark = true;
            continue;
        }
        if (pipeline->marking == MARK_SPACES && code == ' ') code = pipeline->mark;
        if (owes_mark && code != pipeline->mark) put(out, pipeline->mark, in, at);
        owes_mark = false;
        put(out, code, in, at);
    }
}

/* The start and end of each word that a pattern finds or, without one, of the whole text. */
static inline void find_words(const text_pipeline *pipeline, const codes *marked,
                              u32_buffer *words) {
    if (pipeline->find_words) return find_spans(pipeline->find_words, marked, words);
    words->count = 0;
    push(words, 0), push(words, marked->count);
}

/* Prepare text[start..end], which lies between raw added tokens. */
static inline void prepare_gap(const text_pipeline *pipeline, normalizer_scratch *scratch,
                               text_view text, size_t start, size_t end, receiver to) {
    if (start == end) return;
    read_codes(&scratch->text, text, start, end, to.traced);
    normalize(pipeline, scratch, AT_START | AT_END);
    const codes *normalized = &scratch->text;
    const uint32_t *origins = normalized->origins.items;
    for (gap g = gap_from(0); g.next < normalized->count;) {
        g = whole_gap(&pipeline->normalized_tokens, view_of(normalized), g.next);
        mark_words(pipeline, normalized, g.start, g.end, start == 0 && g.start == 0,
                   &scratch->spare);
        if (scratch->spare.count) to.take_text(to.self, &scratch->spare);
        if (g.token == NO_TOKEN) continue;
        to.take_token(to.self, g.token, to.traced ? origin_start(origins[g.end]) : 0,
                      to.traced ? origin_end(origins[g.next - 1]) : 0);
    }
}

static inline void prepare(const text_pipeline *pipeline, normalizer_scratch *scratch,
                           text_view text, receiver to) {
    for (gap g = gap_from(0); g.next < text.length;) {
        g = whole_gap(&pipeline->raw_tokens, text, g.next);
        prepare_gap(pipeline, scratch, text, g.start, g.end, to);
        if (g.token != NO_TOKEN) to.take_token(to.self, g.token, g.end, g.next);
    }
}
