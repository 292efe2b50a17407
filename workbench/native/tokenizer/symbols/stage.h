/* stage.h: gives `encode_text`: a whole encoder on symbols, a block of text at a time.
 *
 *   characters -> char_infos -> symbols, cut into segments -> ids -> final ids
 *          map_normalized   cut_segments          encode_segments   finish_ids
 *
 * Needs what workspace.h needs. A stage may replace `encode_segments` and `encode_text`. */
#pragma once
#include "tokenizer/symbols/batches.h"
#include "tokenizer/symbols/split_infos.h"

#ifndef encode_text
#define encode_text encode_plainly
#endif
#ifndef encode_segments
#define encode_segments encode_uncached
#endif
static inline void encode_segments(workspace *work, const symbol *text, size_t length);

#define BLOCK 4096 /* characters */

/* Append the infos of characters that need no more normalizing. */
static inline void map_normalized(workspace *work, const code_buffer *text) {
    const symbol_tables *symbols = &work->tables->symbols;
    char_table table = symbols->normalized;
    const uint32_t *codes = text->items;
    char_info *out = reserve(&work->infos, text->count);
    SCALAR_LOOP(at, text->count) out[at] = look_up(table, codes[at]);
    if (!symbols->byte_fallback || !has_bytes(out, text->count)) { /* nor anything UNKNOWN */
        work->infos.count += text->count;
        return;
    }
    for (size_t at = 0; at < text->count; at++) {
        char_info info = look_up(table, codes[at]);
        if (unlikely((info & SYMBOL_MASK) == UNKNOWN)) {
            uint8_t bytes[4];
            size_t size = write_utf8(bytes, text->items[at]);
            for (size_t i = 0; i < size; i++)
                push(&work->infos, info - UNKNOWN + FIRST_BYTE + bytes[i]);
        } else {
            push(&work->infos, info);
        }
    }
}

static inline void open_span(workspace *work, bool prefixed) {
    work->infos.count = 0;
    work->symbols.count = 0;
    work->spaceless_symbols = 0;
    push(&work->infos, NO_SYMBOL);
    if (prefixed) push(&work->infos, work->tables->symbols.space);
    work->split = (split_progress){.first = 1, .waiting = work->split.waiting};
    work->split.waiting.count = 0;
    start_span(work);
}

/* Encode the segments that are complete. An open one waits for the next block. */
static inline void encode_block(workspace *work, bool span_ends) {
    size_t waiting = work->symbols.count; /* there is no cut among these */
    cut_segments(work, span_ends);
    size_t count = work->symbols.count, complete = count;
    if (!count) return;
    symbol *text = work->symbols.items;
    text[0] |= CUT;
    text[count] = CUT;
    if (!span_ends) {
        do {
            if (complete <= MAX(waiting, 1)) return; /* no new cut: wait for more text */
            complete--;
        } while (!(text[complete] & CUT));
    }
    encode_segments(work, text, complete);
    enter_phase(PHASE_PREPARE);
    memmove(text, text + complete, (count - complete) * sizeof *text);
    work->symbols.count = count - complete;
    work->spaceless_symbols = 0;
}

/* The same, for infos that have not been split into words. */
static inline void split_and_encode(workspace *work, bool span_ends) {
    bool splits = work->tables->model->pipeline.splitter.steps_size;
    if (splits && !split_infos(work, span_ends)) return;
    encode_block(work, span_ends);
    if (splits) restore_waiting(work);
}

/* Text from the plain preparation, to ids that are not yet final. */
static inline void encode_marked(workspace *work, const code_buffer *marked) {
    u32_buffer *words = &work->normalizer.matches;
    find_words(&work->tables->model->pipeline.splitter, &work->normalizer.patterns, marked, words);
    open_span(work, false);
    for (size_t i = 0, mapped = 0; i < words->count; i += 2)
        for (size_t at = words->items[i], end = words->items[i + 1]; at < end; at += BLOCK) {
            size_t first = work->infos.count, count = MIN(BLOCK, end - at);
            map_normalized(work, &(code_buffer){.items = marked->items + at, .count = count});
            if (i && at == words->items[i]) work->infos.items[first] |= CUT;
            mapped += count;
            if (mapped < BLOCK) continue;
            encode_block(work, false);
            mapped = 0;
        }
    encode_block(work, true);
}

static void take_marked(void *self, const code_buffer *marked) {
    workspace *work = self;
    size_t first = work->ids->count;
    encode_marked(work, marked);
    finish_ids(work, first);
}

static void take_added_token(void *self, uint32_t id, size_t start UNUSED, size_t end UNUSED) {
    push(((workspace *)self)->ids, id);
}

/* Append the ids of `text`, without special tokens. */
static inline void encode_plainly(const tables *built, workspace *work, text_view text,
                                  u32_buffer *ids) {
    work->tables = built;
    work->ids = ids;
    enter_phase(PHASE_PREPARE);
    prepare(&built->model->pipeline, &work->normalizer, text,
            (text_sink){take_marked, take_added_token, work, false});
}
