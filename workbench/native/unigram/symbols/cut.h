/* cut.h: pass 2. Collapse spaces into word marks, and mark where segments start.
 * The stage supplies `cuts_before(pipeline, before, entry)`: CUT in the lanes that start one. */
#pragma once
#include "unigram/symbols/family.h"

/* Turn entries into symbols. The first and last entries are only context: the last is kept for
 * the next call, because whether a space counts depends on what follows it. */
static inline void cut_entries(workspace *work, bool gap_ends) {
    if (gap_ends) push(&work->entries, NO_SYMBOL);
    const text_pipeline *pipeline = &work->tables->model->pipeline;
    uint32_t *entries = work->entries.items;
    size_t total = work->entries.count, spaceless = 0;
    if (total < 3) return;
    symbol *out = reserve(&work->symbols, total);
    for (size_t at = 1; at < total - 1; at += LANES) {
        lanes entry = load_lanes(entries + at), current = entry & SYMBOL_MASK;
        lanes next = lanes_max(load_lanes(entries + at + 1) & SYMBOL_MASK, all_lanes(MARK));
        lane_bits dropped = lanes_equal(current | next << 16, all_lanes(SPACE | MARK << 16));
        lane_bits kept = first_lanes(total - 1 - at) & ~dropped;
        lanes cut = cuts_before(pipeline, load_lanes(entries + at - 1), entry);
        store_shorts(out, left_pack(lanes_max(current, all_lanes(MARK)) | cut, kept));
        out += count_lanes(kept);
        spaceless += count_lanes(kept & lanes_equal(entry & CLASS_MASK << CLASS_SHIFT,
                                                    all_lanes(SPACELESS_CLASS << CLASS_SHIFT)));
    }
    work->symbols.count = out - work->symbols.items;
    work->seldom_repeated += spaceless;
    entries[0] = entries[total - 2], entries[1] = entries[total - 1];
    work->entries.count = 2;
}
