/* family.h: what the passes of native/symbols/ need to know of WordPiece: where words start.
 * The one look-up that normalizes a character also gives its class, and a word is a run of one
 * class. So normalizing and splitting take no branch. */
#pragma once
#include "memory/buffer.h"
#include "wordpiece/model.h"

#define IDS_PER_SYMBOL 1

/* Whitespace is dropped, and each ISOLATED character is a word: punctuation, or an ideograph. */
enum { BLANK_CLASS, ISOLATED_CLASS, LETTER_CLASS, SIGN_CLASS };

typedef wordpiece_model family_model;

typedef struct {
    u32_buffer ends; /* of the pieces of one word, while it is traced */
} family_scratch;

static inline void release_scratch(family_scratch *own) { release(&own->ends); }

#include "tokenizer/symbols/final_ids.h"

static inline void start_gap(workspace *work) { (void)work; }

static inline bool starts_afresh(const tables *built, uint32_t before, uint32_t entry) {
    (void)built;
    return class_of(before) != class_of(entry) || class_of(entry) == ISOLATED_CLASS;
}

/* The first entry is only context, and the last is kept as that of the next call. */
static inline void cut_entries(workspace *work, bool gap_ends) {
    (void)gap_ends;
    uint32_t *entries = work->entries.items;
    size_t total = work->entries.count;
    symbol *out = reserve(&work->symbols, total);
    for (size_t at = 1; at < total; at += LANES) {
        lanes entry = load_lanes(entries + at), class = entry >> CLASS_SHIFT & CLASS_MASK;
        lanes before = load_lanes(entries + at - 1) >> CLASS_SHIFT & CLASS_MASK;
        lanes cut = (lanes)((class != before) | (class == ISOLATED_CLASS)) & CUT;
        lane_bits kept = first_lanes(total - at) & ~lanes_equal(class, all_lanes(BLANK_CLASS));
        store_shorts(out, left_pack((entry & 0xFFFF) | cut, kept));
        out += count_lanes(kept);
    }
    work->symbols.count = out - work->symbols.items;
    entries[0] = entries[total - 1], work->entries.count = 1;
}
