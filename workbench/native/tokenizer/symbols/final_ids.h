/* final_ids.h: gives `may_fuse` and `finish_ids` to a family whose search leaves nothing to fuse.
 * Needs what workspace.h needs. */
#pragma once
#include "tokenizer/symbols/workspace.h"

static inline bool may_fuse(const workspace *work UNUSED, uint32_t a UNUSED, uint32_t b UNUSED) {
    return false;
}

static inline void finish_ids(workspace *work UNUSED, size_t first UNUSED) {}
