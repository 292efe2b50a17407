/* normal_forms.h: steps that follow Unicode's tables: lower case, accents, NFD, NFKD, NFC, NFKC. */
#pragma once
#include "text/text.h"

/* A table value of zero keeps the character. Any other points at a length, then the string. */
static inline void substitute(const normalizer_step *step, const codes *in, codes *out) {
    for (size_t at = 0; at < in->count; at++) {
        const uint32_t *string = step->data + look_up(step->table, in->items[at]);
        if (string == step->data) put(out, in->items[at], in, at);
        else for (size_t i = 1; i <= string[0]; i++) put(out, string[i], in, at);
    }
}

/* Until marks are sorted, this bit tells the first character of each decomposition. */
#define LEADS (1u << 31)

static inline uint32_t combining_class(const normalizer_step *step, uint32_t code) {
    return look_up(step->classes, code & ~LEADS);
}

/* A stable counting sort, which stays linear on a hostile run of marks. */
static inline void sort_marks(const normalizer_step *step, codes *text, size_t start, size_t end) {
    uint32_t places[64 + 1] = {0}; /* classes are stored as ranks, of which there are under 64 */
    uint32_t *sorted = reserve(text, end - start), *marks = text->items;
    for (size_t at = start; at < end; at++) places[combining_class(step, marks[at]) + 1]++;
    for (size_t rank = 1; rank < 64; rank++) places[rank] += places[rank - 1];
    for (size_t at = start; at < end; at++) sorted[places[combining_class(step, marks[at])]++] = marks[at];
    memcpy(marks + start, sorted, (end - start) * sizeof *marks);
}

static inline void decompose(const normalizer_step *step, const codes *in, codes *out) {
    for (size_t at = 0; at < in->count; at++) {
        const uint32_t *string = step->data + look_up(step->table, in->items[at]);
        if (string == step->data) push(out, in->items[at] | LEADS);
        else for (size_t i = 1; i <= string[0]; i++) push(out, string[i] | (i == 1 ? LEADS : 0));
    }
    for (size_t start = 0, end; start < out->count; start = end + 1) {
        bool in_order = true;
        uint32_t previous = 0, rank;
        for (end = start; end < out->count && (rank = combining_class(step, out->items[end])); end++)
            in_order &= previous <= rank, previous = rank;
        if (!in_order) sort_marks(step, out, start, end);
    }
    /* As in the oracle, origins stay in order when marks change places. */
    for (size_t i = 0, leads = 0; i < out->count; i++) {
        leads += out->items[i] >> 31;
        out->items[i] &= ~LEADS;
        if (out->traced) push(&out->origins, in->origins.items[MAX(leads, 1) - 1]);
    }
}

/* What two characters compose to, or zero. */
static inline uint32_t composition(const normalizer_step *step, uint32_t first, uint32_t second) {
    if (!look_up(step->table, second)) return 0; /* it is the second of no pair */
    for (size_t low = 0, high = step->data_size / 3; low < high;) {
        const uint32_t *pair = step->data + (low + high) / 2 * 3;
        if (pair[0] == first && pair[1] == second) return pair[2];
        if (pair[0] < first || (pair[0] == first && pair[1] < second)) low = (low + high) / 2 + 1;
        else high = (low + high) / 2;
    }
    return 0;
}

/* `in` must be decomposed. */
static inline void compose(const normalizer_step *step, const codes *in, codes *out) {
    size_t starter = SIZE_MAX;
    uint32_t last_rank = 0;
    for (size_t at = 0; at < in->count; at++) {
        uint32_t code = in->items[at], rank = combining_class(step, code);
        bool reaches = starter != SIZE_MAX && (starter == out->count - 1 || last_rank < rank);
        uint32_t composed = reaches ? composition(step, out->items[starter], code) : 0;
        if (composed) {
            out->items[starter] = composed;
            continue;
        }
        if (!rank) starter = out->count;
        last_rank = rank;
        put(out, code, in, at);
    }
}
