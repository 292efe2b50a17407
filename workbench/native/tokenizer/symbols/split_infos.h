/* split_infos.h: gives `split_infos`, which runs a splitter's automata on infos, a block at a time,
 * and `splits_afresh`. Needs what workspace.h needs. */
#pragma once
#include "tokenizer/symbols/workspace.h"
#include "tokenizer/text/utf8.h"

/* In `symbol_rows`, the rows of the classes follow those of the symbols. */
#define FIRST_CLASS_KEY 0x8000

static inline bool has_bytes(const char_info *infos, size_t count) {
    lanes lowest = all_lanes(SYMBOL_MASK);
    size_t at = 0;
    for (; at + LANES <= count; at += LANES)
        lowest = lanes_min(lowest, load_lanes(infos + at) & SYMBOL_MASK);
    lanes last = if_below(lane_numbers(), all_lanes(count - at),
                          load_lanes(infos + at) & SYMBOL_MASK, lowest);
    return lowest_lane(lanes_min(lowest, last)) < FIRST_BYTE + 256;
}

/* A character that has no symbol is an info for each byte. The first gets the character's class,
 * and the others the extra class that the automata pass over. */
__attribute__((noinline)) static const uint32_t *
keys_for_bytes(const splitter *s, u32_buffer *scratch, const char_info *infos, size_t count) {
    uint32_t *keys = memcpy(reserve(scratch, count), infos, count * sizeof *keys);
    for (size_t at = 0; at < count; at++) {
        uint32_t byte = (infos[at] & SYMBOL_MASK) - FIRST_BYTE;
        if (byte >= 256) continue;
        keys[at] = FIRST_CLASS_KEY + s->class_count;
        if (byte >> 6 == 2) continue;
        uint8_t bytes[4] = {byte};
        for (size_t i = 1; i < utf8_size(byte); i++)
            bytes[i] = (infos[at + i] & SYMBOL_MASK) - FIRST_BYTE;
        keys[at] = FIRST_CLASS_KEY + look_up(s->classes, read_utf8(bytes));
    }
    return keys;
}

static inline const uint32_t *keys_of(workspace *work, const char_info *infos, size_t count) {
    if (!work->tables->symbols.byte_fallback || !has_bytes(infos, count)) return infos;
    return keys_for_bytes(&work->tables->model->pipeline.splitter, &work->normalizer.patterns.keys,
                          infos, count);
}

/* Put a CUT on the first info of each word, leave out what is dropped, and return what remains. */
static inline size_t apply_flags(const split_automata *automata, const uint8_t *flags,
                                 char_info *infos, size_t count) {
    size_t kept = 0;
    for (size_t at = 0; at < count; at += LANES) {
        lanes flag = widen_bytes(flags + at);
        lanes info = load_lanes(infos + at) | (flag << 15 & CUT);
        if (!automata->drops) {
            store_lanes(infos + at, info);
            continue;
        }
        lane_bits stays = first_lanes(count - at) & ~lanes_sharing(flag, all_lanes(DROPPED));
        kept = append_lanes(infos, kept, info, stays);
    }
    return automata->drops ? kept : count;
}

/* Split the infos from `work->split.first` on, as far as later text cannot change the result, and
 * move the others to `work->split.waiting`. Returns false, and does nothing, if all have to wait. */
__attribute__((noinline)) static bool split_infos(workspace *work, bool span_ends) {
    const splitter *s = &work->tables->model->pipeline.splitter;
    const symbol_tables *symbols = &work->tables->symbols;
    pattern_scratch *scratch = &work->normalizer.patterns;
    split_progress *progress = &work->split;
    char_info *infos = work->infos.items + progress->first;
    size_t count = work->infos.count - progress->first, complete = count, state = 0;

    size_t from = span_ends ? 0 : progress->undecided; /* so that waiting takes linear time */
    const uint32_t *keys = keys_of(work, infos + from, count - from);
    automata_run run = prepare_run(&s->automata, scratch, symbols->symbol_rows, keys, count);
    if (!span_ends) {
        progress->undecided = count;
        complete = from + find_known_state(&run, s->automata.backward_states, count - from,
                                           &scratch->possible_states, &state);
        if (complete == from) return false;
    }
    if (from) run.keys = keys_of(work, infos, count);
    read_backward(&run, state, complete);
    progress->state = read_forward(&run, progress->state, complete);
    progress->undecided = 0;
    append(&progress->waiting, infos + complete, count - complete);
    work->infos.count = progress->first + apply_flags(&s->automata, run.flags, infos, complete);
    return true;
}

/* Once the family has taken what it can, the infos that wait come next. */
static inline void restore_waiting(workspace *work) {
    work->split.first = work->infos.count;
    append(&work->infos, work->split.waiting.items, work->split.waiting.count);
    work->split.waiting.count = 0;
}

/* Whether a word always starts between two symbols, and the rest splits as if the text did too. */
static inline bool splits_afresh(const tables *built, char_info before, char_info info) {
    const splitter *s = &built->model->pipeline.splitter;
    const uint32_t *rows = built->symbols.symbol_rows;
    size_t first = rows[before & SYMBOL_MASK] / s->automata.backward_states;
    size_t second = rows[info & SYMBOL_MASK] / s->automata.backward_states;
    return s->automata.restarts[first * s->class_count + second];
}
