/* normal_forms.h: the steps that follow Unicode's tables. Gives `substitute`, for lower case and
 * accents, and `apply_normal_form`, for NFD, NFKD, NFC and NFKC. */
#pragma once
#include "tokenizer/text/text.h"

/* A table value of zero keeps the character. Any other points at a length, then the string. */
static inline void substitute(const normalizer_step *step, const code_buffer *in,
                              code_buffer *out) {
    for (size_t at = 0; at < in->count; at++) {
        const uint32_t *string = step->data + look_up(step->table, in->items[at]);
        if (string == step->data) put_code(out, in->items[at], in, at);
        else for (size_t i = 1; i <= string[0]; i++) put_code(out, string[i], in, at);
    }
}

/* While a normal form is made, the bits above a code point count the characters it uses up. */
#define USES_ONE (1u << 24)
#define CODE_POINT (USES_ONE - 1)
#define MAY_BE_SECOND 64 /* in `classes`, beside the rank of the combining class */

static inline uint32_t combining_class(const normalizer_step *step, uint32_t code) {
    return look_up(step->classes, code & CODE_POINT) % MAY_BE_SECOND;
}

/* A stable counting sort, which stays linear on a hostile run of marks. */
static inline void sort_marks(const normalizer_step *step, code_buffer *text, size_t start,
                              size_t end) {
    uint32_t places[64 + 1] = {0}; /* classes are stored as ranks, of which there are under 64 */
    uint32_t *sorted = reserve(text, end - start), *marks = text->items;
    for (size_t at = start; at < end; at++) places[combining_class(step, marks[at]) + 1]++;
    for (size_t rank = 1; rank < 64; rank++) places[rank] += places[rank - 1];
    for (size_t at = start; at < end; at++) {
        uint32_t rank = combining_class(step, marks[at]);
        sorted[places[rank]] = marks[at];
        places[rank]++;
    }
    memcpy(marks + start, sorted, (end - start) * sizeof *marks);
}

static inline void decompose(const normalizer_step *step, const code_buffer *in, code_buffer *out) {
    for (size_t at = 0; at < in->count; at++) {
        const uint32_t *string = step->data + look_up(step->table, in->items[at]);
        if (string == step->data) push(out, in->items[at] | USES_ONE);
        else for (size_t i = 1; i <= string[0]; i++) push(out, string[i] | (i == 1 ? USES_ONE : 0));
    }
    for (size_t start = 0, end; start < out->count; start = end + 1) {
        bool in_order = true;
        uint32_t previous = 0;
        for (end = start; end < out->count; end++) {
            uint32_t rank = combining_class(step, out->items[end]);
            if (!rank) break;
            in_order &= previous <= rank;
            previous = rank;
        }
        if (!in_order) sort_marks(step, out, start, end);
    }
}

/* What two characters compose to, or zero. */
static inline uint32_t composition(const normalizer_step *step, uint32_t first, uint32_t second) {
    if (!(look_up(step->classes, second) & MAY_BE_SECOND)) return 0;
    for (size_t low = 0, high = step->content_size / 3; low < high;) {
        const uint32_t *pair = step->content + (low + high) / 2 * 3;
        if (pair[0] == first && pair[1] == second) return pair[2];
        if (pair[0] < first || (pair[0] == first && pair[1] < second)) low = (low + high) / 2 + 1;
        else high = (low + high) / 2;
    }
    return 0;
}

static inline void compose(const normalizer_step *step, code_buffer *text) {
    uint32_t *items = text->items, *starter = NULL, *end = items, last_rank = 0;
    for (size_t at = 0; at < text->count; at++) {
        uint32_t code = items[at], rank = combining_class(step, code);
        bool reaches = starter && (starter == end - 1 || last_rank < rank);
        uint32_t composed =
            reaches ? composition(step, *starter & CODE_POINT, code & CODE_POINT) : 0;
        if (composed) {
            *starter = composed + (*starter & ~CODE_POINT) + (code & ~CODE_POINT);
            continue;
        }
        if (!rank) starter = end;
        last_rank = rank;
        *end = code;
        end++;
    }
    text->count = end - items;
}

static inline void apply_normal_form(const normalizer_step *step, const code_buffer *in,
                                     code_buffer *out) {
    decompose(step, in, out);
    if (step->content_size) compose(step, out);
    for (size_t i = 0; i < out->count; i++) {
        if (out->has_origins) push(&out->origins, out->items[i] / USES_ONE);
        out->items[i] &= CODE_POINT;
    }
    origins_from_counts(out, in);
}
