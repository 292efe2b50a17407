/* final_ids.h: for families whose search gives real ids, so that no last pass is needed. */
#pragma once
#include "tokenizer/symbols/workspace.h"

static inline bool may_fuse(const workspace *work, uint32_t before, uint32_t id) {
    return (void)work, (void)before, (void)id, false;
}

static inline void finish_ids(workspace *work, size_t first) { (void)work, (void)first; }
