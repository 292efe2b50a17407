/* prepare.h: gives `prepare`, the plain preparation, with one pass per step of tokenizer.json:
 *
 *   raw added tokens -> normalizer -> normalized added tokens -> word marks
 *
 * It is the statement of the rules. The published stages use it for all text; ours use it where
 * a look-up per character cannot tell the answer. */
#pragma once
#include "tokenizer/text/added_tokens.h"
#include "tokenizer/text/normalize.h"

/* Where prepared text goes. `start` and `end` are positions in the input, with `has_origins`. */
typedef struct {
    void (*take_text)(void *self, const code_buffer *marked);
    void (*take_token)(void *self, uint32_t id, size_t start, size_t end);
    void *self;
    bool has_origins;
} text_sink;

static inline bool wants_prefix(const text_pipeline *pipeline, bool opens_text) {
    return pipeline->prefix == PREFIX_ALWAYS || (pipeline->prefix == PREFIX_FIRST && opens_text);
}

/* Spaces become marks, or whitespace is dropped and each word gets one. */
static inline void mark_words(const text_pipeline *pipeline, const code_buffer *in, size_t start,
                              size_t end, bool opens_text, code_buffer *out) {
    clear_codes(out, in->has_origins);
    bool owes_mark = wants_prefix(pipeline, opens_text);
    for (size_t at = start; at < end; at++) {
        uint32_t code = in->items[at];
        if (pipeline->marking == MARK_WORDS && is_whitespace(code)) {
            owes_mark = true;
            continue;
        }
        if (pipeline->marking == MARK_SPACES && code == ' ') code = pipeline->mark;
        if (owes_mark && code != pipeline->mark) put_code(out, pipeline->mark, in, at);
        owes_mark = false;
        put_code(out, code, in, at);
    }
}

/* Prepare text[start..end], which lies between raw added tokens. */
static inline void prepare_span(const text_pipeline *pipeline, normalizer_scratch *scratch,
                                text_view text, size_t start, size_t end, text_sink to) {
    if (start == end) return;
    read_codes(&scratch->text, text, start, end, to.has_origins);
    normalize(pipeline, scratch, AT_START | AT_END);
    const code_buffer *normalized = &scratch->text;
    const uint32_t *origins = normalized->origins.items;
    for (text_span span = span_from(0); span.next < normalized->count;) {
        span = whole_span(&pipeline->normalized_tokens, view_of(normalized), span.next);
        mark_words(pipeline, normalized, span.start, span.end, start == 0 && span.start == 0,
                   &scratch->spare);
        if (scratch->spare.count) to.take_text(to.self, &scratch->spare);
        if (span.token == NO_TOKEN) continue;
        to.take_token(to.self, span.token, to.has_origins ? origin_start(origins[span.end]) : 0,
                      to.has_origins ? origin_end(origins[span.next - 1]) : 0);
    }
}

static inline void prepare(const text_pipeline *pipeline, normalizer_scratch *scratch,
                           text_view text, text_sink to) {
    for (text_span span = span_from(0); span.next < text.length;) {
        span = whole_span(&pipeline->raw_tokens, text, span.next);
        prepare_span(pipeline, scratch, text, span.start, span.end, to);
        if (span.token != NO_TOKEN) to.take_token(to.self, span.token, span.end, span.next);
    }
}
