/* family.h: what the passes of native/symbols/ need to know of BPE. */
#pragma once
#include "bpe/bitstream.h"
#include "bpe/windows.h"

#define IDS_PER_SYMBOL 4

typedef bpe_model family_model;

typedef struct {
    split_scratch split;
    bool prefixed;  /* the first entry is a prefix space, which is not needed if a space follows */
    size_t waiting; /* among this many entries, none `starts_afresh` */
    byte_buffer bytes;
    u32_buffer atoms, atom_starts;
    merge_scratch merge;
    struct merge_rounds *rounds;
} family_scratch;

static inline void release_scratch(family_scratch *own) {
    release_split(&own->split), release_merge(&own->merge);
    release(&own->bytes), release(&own->atoms), release(&own->atom_starts);
}

#include "tokenizer/symbols/final_ids.h"

static inline void start_gap(workspace *work) {
    work->own.prefixed = work->entries.count > 1, work->own.waiting = 0;
}

/* Returns the size of the UTF-8, which is left in `work->own.bytes`. */
static inline size_t spell(workspace *work, const symbol *text, size_t length) {
    const uint32_t *utf8 = work->tables->model->rules.utf8;
    uint8_t *bytes = reserve(&work->own.bytes, 4 * length);
    size_t size = 0;
    for (size_t at = 0; at < length; at++) {
        uint32_t spelling = utf8[text[at] & SYMBOL_MASK];
        memcpy(bytes + size, &spelling, 4);
        size += 4 - __builtin_clz(spelling | 1) / 8;
    }
    return size;
}

static inline size_t search_segment(workspace *work, const symbol *text, size_t length,
                                    uint32_t *ids) {
    size_t size = spell(work, text, length);
    return write_merged(work->tables->model, &work->own.merge, work->own.bytes.items, size, ids);
}

__attribute__((noinline)) static bool append_exactly(workspace *work, const symbol *text,
                                                     size_t length) {
    enter_phase(PHASE_SEARCH);
    size_t size = spell(work, text, length);
    family_scratch *own = &work->own;
    encode_long_word(work->tables->model, &own->merge, &own->atoms, own->bytes.items, size,
                     work->ids);
    return true;
}
