/* normalize.h: gives `normalize`, which runs the steps in order, from one buffer into the other. */
#pragma once
#include "tokenizer/text/charsmap.h"
#include "tokenizer/text/normal_forms.h"
#include "tokenizer/text/replace.h"

typedef struct {
    code_buffer text, spare;
    pattern_scratch patterns;
    u32_buffer matches; /* the start and end of each word */
} normalizer_scratch;

static inline void release_normalizer(normalizer_scratch *scratch) {
    release_codes(&scratch->text);
    release_codes(&scratch->spare);
    release_patterns(&scratch->patterns);
    release(&scratch->matches);
}

static inline void apply_step(const normalizer_step *step, normalizer_scratch *scratch, int edges) {
    const code_buffer *in = &scratch->text;
    code_buffer *out = &scratch->spare;
    clear_codes(out, in->has_origins);
    out->start = in->start;
    size_t start = 0, end = in->count;
    switch (step->kind) {
    case CHARSMAP: apply_charsmap(step, in, out); break;
    case SUBSTITUTE: substitute(step, in, out); break;
    case NORMAL_FORM: apply_normal_form(step, in, out); break;
    case REPLACE: replace_literal(step, in, out); break;
    case REPLACE_PATTERN: replace_pattern(step, in, out, &scratch->patterns, edges); break;
    case SURROUND: surround(step, in, out); break;
    case STRIP_LEFT:
        while (edges & AT_START && start < end && is_whitespace(in->items[start])) start++;
        copy_range(out, in, start, end);
        break;
    case STRIP_RIGHT:
        while (edges & AT_END && start < end && is_whitespace(in->items[end - 1])) end--;
        copy_range(out, in, start, end);
        break;
    case PREPEND:
        if (edges & AT_START && in->count) put_content(step, in, 0, out);
        copy_range(out, in, start, end);
        break;
    }
    code_buffer result = *out;
    scratch->spare = scratch->text;
    scratch->text = result;
}

/* Normalize `scratch->text` in place. */
__attribute__((noinline, unused)) static void normalize(const text_pipeline *pipeline,
                                                        normalizer_scratch *scratch, int edges) {
    for (size_t i = 0; i < pipeline->steps_size; i++) {
        if (unlikely(scratch->text.count > GROWTH_STEP)) allow_interrupt();
        apply_step(&pipeline->steps[i], scratch, edges);
    }
}
