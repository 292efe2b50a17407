/* blocks.c: probe the cache a block at a time, with no branch on a hit. Compare hugepages.c.
 *
 *   words:    [ start, end ] [ start, end ] ...   and their UTF-8      a loop for each word
 *   symbols:  |_ t h e |_ c a t |_ s a t          | is the CUT bit     a loop for each block
 *
 * cached.c mispredicts at the length of each word and at each miss. Here the text is one array of
 * 16-bit symbols, so hashing, comparing and copying are each one loop over all its words
 * (tokenizer/symbols/cache.h). Only a miss becomes UTF-8, and a word longer than a batch is merged
 * in windows. Expect fewer mispredictions. */
#define NO_PLAIN_STAGE
#ifndef encode_segments /* a later stage may name its own of these */
#define encode_segments encode_in_chunks
#endif
#ifndef append_exactly
#define append_exactly append_word
#endif
#ifndef encode_chunk
#define encode_chunk encode_cached_chunk
#endif
#include "bpe/bitstream.c"
#include "bpe/family.h"
#include "bpe/windows.h"
#include "tokenizer/symbols/cache.h"
#include "tokenizer/symbols/final_ids.h"
#include "tokenizer/symbols/stage.h"

static inline void encode_cached_chunk(workspace *work, const symbol *text, size_t length) {
    size_t segments = hash_segments(work->cache, text, length);
    size_t misses = find_misses(work->cache, text, segments, NULL);
    search_and_append(work, text, segments, misses);
}

/* Returns the size of the UTF-8, which is left in `work->family.bytes`. */
static inline size_t to_utf8(workspace *work, const symbol *text, size_t length) {
    const uint32_t *utf8 = work->tables->model->rules.utf8;
    uint8_t *bytes = reserve(&work->family.bytes, 4 * length);
    size_t size = 0;
    for (size_t at = 0; at < length; at++) {
        uint32_t encoded = utf8[text[at] & SYMBOL_MASK];
        memcpy(bytes + size, &encoded, 4);
        size += 4 - __builtin_clz(encoded | 1) / 8;
    }
    return size;
}

static inline size_t search_segment(workspace *work, const symbol *text, size_t length,
                                    uint32_t *ids) {
    size_t size = to_utf8(work, text, length);
    family_scratch *family = &work->family;
    return write_merged(work->tables->model, &family->merge, family->bytes.items, size, ids);
}

__attribute__((noinline, unused)) static bool append_word(workspace *work, const symbol *text,
                                                          size_t length) {
    enter_phase(PHASE_SEARCH);
    size_t size = to_utf8(work, text, length);
    family_scratch *family = &work->family;
    const bpe_model *model = work->tables->model;
    const uint8_t *word = family->bytes.items;
    uint32_t whole = whole_token(model, word, size);
    if (whole != NO_TOKEN) push(work->ids, whole);
    else merge_long_word(model, &family->merge, &family->atoms, word, size, work->ids);
    return true;
}

/* CUT in the lanes where a segment starts inside a word. Here a segment is a whole word. */
#ifndef cuts_within
#define cuts_within no_cuts
#endif
HOT lanes cuts_within(const split_rules *rules, lanes before, lanes info);

HOT lanes no_cuts(const split_rules *rules UNUSED, lanes before UNUSED, lanes info UNUSED) {
    return all_lanes(0);
}

static inline void write_symbols(workspace *work, const uint32_t *infos, size_t count) {
    const split_rules rules = work->tables->model->rules;
    const split_bits *bits = find_starts(&rules, infos, count, &work->family.split.bits);
    symbol *out = reserve(&work->symbols, count);
    for (size_t at = 0; at < count; at += LANES) {
        lanes info = load_lanes(infos + at), starts = all_lanes(bits[at / 64].starts >> at % 64);
        lanes cut = (starts >> lane_numbers() << 15) |
                    cuts_within(&rules, load_lanes(infos + at - 1), info);
        store_shorts(out + at, (info | cut) & 0xFFFF);
    }
    work->symbols.count += count;
}

/* The patterns never look back past the end of letters or digits, or past signs before a space. */
static inline bool is_restart_point(const tables *built, char_info before, char_info info) {
    const split_rules *rules = &built->model->rules;
    uint32_t left = class_of(before), right = class_of(info);
    if (rules->kind == SPLIT_NOWHERE)
        return (info | cuts_within(rules, all_lanes(before), all_lanes(info))[0]) & CUT;
    if (rules->kind == SPLIT_AT_MARKS) return right == PLAIN_SPACE;
    if (left >= LETTER) return right < LETTER;
    return left == DIGIT ? right != DIGIT : left == SIGN && right == PLAIN_SPACE;
}

static inline void start_span(workspace *work) {
    work->family.prefixed = work->infos.count > 1;
    work->family.waiting = 0;
}

/* Put END_OF_WORD after the words that the new infos end. Each of those has a CUT on its first. */
__attribute__((noinline)) static void add_suffixes(workspace *work, bool span_ends) {
    u32_buffer *infos = &work->infos, *unread = &work->family.split.infos;
    size_t first = 1 + MAX(work->family.waiting, 1);
    if (infos->count < first) return;
    unread->count = 0;
    append(unread, infos->items + first, infos->count - first);
    infos->count = first;
    char_info *out = reserve(infos, 2 * unread->count + 1);
    for (size_t at = 0; at < unread->count; at++) {
        *out = FIRST_BYTE + END_OF_WORD;
        out += !!(unread->items[at] & CUT);
        *out = unread->items[at];
        out++;
    }
    *out = FIRST_BYTE + END_OF_WORD;
    infos->count = out + span_ends - infos->items;
    unread->count = 0;
}

/* The first info is only context. Those from the last restart point on wait for the next call. */
static inline void cut_segments(workspace *work, bool span_ends) {
    if (unlikely(work->tables->model->rules.has_suffix)) add_suffixes(work, span_ends);
    char_info *infos = work->infos.items + 1;
    size_t count = work->infos.count - 1, complete = count, first = 0;
    if (!span_ends) {
        do {
            if (complete <= MAX(work->family.waiting, 1)) { /* no safe place yet: wait for more */
                work->family.waiting = count;
                return;
            }
            complete--;
        } while (!is_restart_point(work->tables, infos[complete - 1], infos[complete]));
    }
    if (work->family.prefixed) first = count == 1 || !((infos[0] ^ infos[1]) & SYMBOL_MASK);
    write_symbols(work, infos + first, complete - first);
    memmove(infos, infos + complete, (count - complete) * sizeof *infos);
    work->family.prefixed = false;
    work->family.waiting = count - complete;
    work->infos.count = 1 + count - complete;
}
