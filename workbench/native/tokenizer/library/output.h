/* output.h: write encoded rows, with their special tokens, into the caller's arrays.
 *
 * Needs: what rows.h needs.
 * Gives: `padding`, `output`, `write_row` and `write_padded_row`. */
#pragma once
#include "tokenizer/library/rows.h"
#include "vector/lanes.h"

typedef struct {
    ssize_t length, multiple; /* pad to `length`, or to the longest row if it is negative */
    ssize_t id, type;
    int on_left;
} padding;

/* Ragged: rows follow each other, in uint32. Padded: rows of `width`, in the int64 of models.
 * All but `ids` start zeroed, and `types` and `spans` may be NULL. */
typedef struct {
    void *ids, *types;
    int64_t *mask, *spans;
    const int64_t *offsets; /* of ragged rows */
    const padding *padding;
    size_t width;
} output;

HOT void set_item(void *array, bool wide, size_t at, uint32_t value) {
    if (wide) ((int64_t *)array)[at] = value;
    else ((uint32_t *)array)[at] = value;
}

HOT size_t write_specials(const output *out, bool wide, size_t at, special_template specials,
                          size_t from, size_t to) {
    for (size_t i = from; i < to; i++) {
        set_item(out->ids, wide, at, specials.ids[i]);
        if (specials.types[i]) set_item(out->types, wide, at, specials.types[i]);
        at++;
    }
    return at;
}

HOT size_t write_side(const output *out, bool wide, size_t at, const row *r, int side,
                      uint32_t type) {
    size_t start = r->sides[side].start, count = r->sides[side].count;
    const uint32_t *ids = r->worker->ids.items, *spans = r->worker->spans.items;
    void *out_ids = out->ids, *out_types = out->types;
    for (size_t i = 0; i < count; i++) set_item(out_ids, wide, at + i, ids[start + i]);
    if (type)
        for (size_t i = 0; i < count; i++) set_item(out_types, wide, at + i, type);
    if (out->spans)
        for (size_t i = 0; i < 2 * count; i++) out->spans[2 * at + i] = spans[2 * start + i];
    return at + count;
}

HOT void write_row(const output *out, bool wide, size_t at, const row *r,
                   special_template specials) {
    at = write_specials(out, wide, at, specials, 0, specials.first_at);
    at = write_side(out, wide, at, r, 0, specials.first_type);
    at = write_specials(out, wide, at, specials, specials.first_at, specials.second_at);
    at = write_side(out, wide, at, r, 1, specials.second_type);
    write_specials(out, wide, at, specials, specials.second_at, specials.ids_size);
}

static inline void fill_items(int64_t *array, size_t start, size_t count, int64_t value) {
    for (size_t i = 0; i < count; i++) array[start + i] = value;
}

static void write_padded_row(const output *out, size_t index, const row *r,
                             special_template specials) {
    size_t length = out->offsets[index + 1] - out->offsets[index];
    size_t missing = out->width - length;
    size_t at = index * out->width;
    size_t pad_at = out->padding->on_left ? at : at + length;
    if (out->padding->on_left) at += missing;
    write_row(out, true, at, r, specials);
    fill_items(out->mask, at, length, 1);
    fill_items(out->ids, pad_at, missing, out->padding->id);
    if (out->padding->type) fill_items(out->types, pad_at, missing, out->padding->type);
}
