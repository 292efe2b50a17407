/* family.h: gives the types that tokenizer/symbols/workspace.h needs of BPE. Needs linked.c. */
#pragma once
#include "bpe/pattern.h"

#define IDS_PER_SYMBOL 4

typedef bpe_model family_model;

typedef struct {
    split_scratch split;
    bool prefixed;  /* the first info is a prefix space, which is not needed if a space follows */
    size_t waiting; /* among this many infos, none `is_restart_point` */
    byte_buffer bytes;
    u32_buffer atoms, atom_starts;
    u32_buffer added_cuts; /* a lane_bits for each vector of symbols after the first symbol */
    merge_scratch merge;
    struct merge_rounds *rounds;
} family_scratch;

static inline void release_scratch(family_scratch *family) {
    release_split(&family->split);
    release_merge(&family->merge);
    release(&family->bytes);
    release(&family->atoms);
    release(&family->atom_starts);
    release(&family->added_cuts);
}
