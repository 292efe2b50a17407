/* cut.h: pass 2. Mark where segments start: at each word, and where the stage's
 * `cuts_within(rules, before, entry)` has a CUT. */
#pragma once

/* The patterns never look back past the end of letters or digits, or past signs before a space. */
static inline bool starts_afresh(const tables *built, uint32_t before, uint32_t entry) {
    const split_rules *rules = &built->model->rules;
    uint32_t left = class_of(before), right = class_of(entry);
    if (rules->kind == SPLIT_NOWHERE)
        return (entry | cuts_within(rules, all_lanes(before), all_lanes(entry))[0]) & CUT;
    if (rules->kind == SPLIT_AT_MARKS) return right == PLAIN_SPACE;
    if (left >= LETTER) return right < LETTER;
    return left == DIGIT ? right != DIGIT : left == SIGN && right == PLAIN_SPACE;
}

static inline void write_symbols(workspace *work, const uint32_t *entries, size_t count) {
    const split_rules rules = work->tables->model->rules;
    const split_bits *bits = find_starts(&rules, entries, count, &work->own.split.bits);
    symbol *out = reserve(&work->symbols, count);
    for (size_t at = 0; at < count; at += LANES) {
        lanes entry = load_lanes(entries + at), starts = all_lanes(bits[at / 64].starts >> at % 64);
        lanes cut = (starts >> lane_numbers() << 15) |
                    cuts_within(&rules, load_lanes(entries + at - 1), entry);
        store_shorts(out + at, (entry | cut) & 0xFFFF);
    }
    work->symbols.count += count;
}

/* The first entry is only context. Those from the last fresh start on wait for the next call. */
static inline void cut_entries(workspace *work, bool gap_ends) {
    uint32_t *entries = work->entries.items + 1;
    size_t count = work->entries.count - 1, whole = count, first = 0;
    if (!gap_ends)
        do {
            if (whole-- <= MAX(work->own.waiting, 1)) return (void)(work->own.waiting = count);
        } while (!starts_afresh(work->tables, entries[whole - 1], entries[whole]));
    if (work->own.prefixed) first = count == 1 || !((entries[0] ^ entries[1]) & SYMBOL_MASK);
    write_symbols(work, entries + first, whole - first);
    memmove(entries, entries + whole, (count - whole) * sizeof *entries);
    work->own.prefixed = false, work->own.waiting = count - whole;
    work->entries.count = 1 + count - whole;
}
