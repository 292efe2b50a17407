/* decode.h: ids to UTF-8. The decoder's steps were applied to each token in advance, so this
 * only joins strings, and checks the runs of byte tokens.
 *
 * Needs: nothing.
 * Gives: `decoding` and `decode_ids`. */
#pragma once
#include "memory/buffer.h"
#include "tokenizer/library/decode_tables.h"
#include "tokenizer/library/transcode.h"

typedef struct {
    const decoder_tables *tables;
    const uint32_t *ids;
    size_t count;
    unsigned skipped_kinds;
    byte_buffer *text;
    size_t dropped; /* the text starts this far into the buffer */
    enum { ASCII, UTF8, DAMAGED } form;
    bool checks_runs, has_empty_token, needs_steps;
} decoding;

#define SHORT_TOKEN 32 /* bytes, copied whole: a copy of fixed size needs no branch */
#define SIZE_BITS 6    /* in `places` */

static inline unsigned kind_of(const decoder_tables *tables, uint32_t id) {
    return id < tables->kinds_size ? tables->kinds[id] : NO_SUCH_TOKEN;
}

/* Write the run of byte tokens that starts at `*at`, and move `*at` past it. Returns the new end
 * of the text. If the run is not UTF-8, every byte of it becomes U+FFFD. */
static uint8_t *write_byte_run(const decoding *job, size_t *at, uint8_t *out) {
    size_t size = 0;
    for (; *at < job->count; (*at)++) {
        uint32_t id = job->ids[*at];
        unsigned kind = kind_of(job->tables, id);
        if (kind & job->skipped_kinds) continue;
        if (!(kind & BYTE_TOKEN)) break;
        out[size] = job->tables->text[job->tables->starts[id]];
        size++;
    }
    pad_text(out, size);
    if (is_utf8(out, size)) return out + size;
    for (size_t i = 0; i < size; i++) memcpy(out + 3 * i, "\xEF\xBF\xBD", 3);
    return out + 3 * size;
}

/* Deal with the first token that is kept, and return where the loop over the others starts. */
static size_t start_text(decoding *job) {
    const decoder_tables *tables = job->tables;
    size_t at = 0;
    while (at < job->count && kind_of(tables, job->ids[at]) & job->skipped_kinds) at++;
    job->text->count = 0;
    job->dropped = 0;
    if (at == job->count || kind_of(tables, job->ids[at]) >= BYTE_TOKEN) return at;
    if (!tables->first_text) {
        job->dropped = tables->dropped_if_first[job->ids[at]];
        return at;
    }
    const uint32_t *bounds = tables->first_starts + job->ids[at];
    append(job->text, tables->first_text + bounds[0], bounds[1] - bounds[0]);
    return at + 1;
}

/* Write the token at `*at`, or a run of them, and move `*at` past it. Returns the text's new end,
 * after which there is still room for a short token for each id. */
__attribute__((noinline)) static uint8_t *write_with_care(decoding *job, size_t *at, uint8_t *out) {
    const decoder_tables *tables = job->tables;
    uint32_t id = job->ids[*at];
    unsigned kind = kind_of(tables, id);
    bool is_skipped = kind & job->skipped_kinds;
    if (kind & BYTE_TOKEN && !is_skipped && job->checks_runs) return write_byte_run(job, at, out);
    (*at)++;
    if (is_skipped) return out;
    size_t size = tables->starts[id + 1] - tables->starts[id];
    job->needs_steps |= (kind & NEEDS_STEPS) != 0;
    job->has_empty_token |= !size;
    job->text->count = out - job->text->items;
    out = reserve(job->text, size + SHORT_TOKEN * (job->count - *at));
    memcpy(out, tables->text + tables->starts[id], size);
    return out + size;
}

HOT void join_tokens(decoding *job, bool checks_runs) {
    const uint8_t *text = job->tables->text;
    const uint32_t *ids = job->ids, *places = job->tables->places;
    size_t at = start_text(job), count = job->count, known = job->tables->kinds_size;
    uint8_t *out = reserve(job->text, SHORT_TOKEN * count);
    job->checks_runs = checks_runs;
    while (at < count) {
        uint32_t id = ids[at], place = unlikely(id >= known || checks_runs) ? 0 : places[id];
        if (unlikely(!place)) {
            size_t next = at; /* a copy, so that `at` can stay in a register */
            out = write_with_care(job, &next, out);
            at = next;
            continue;
        }
        memcpy(out, text + (place >> SIZE_BITS), SHORT_TOKEN);
        out += place % (1 << SIZE_BITS);
        at++;
    }
    job->text->count = out - job->text->items;
}

/* Strip the text's start, and find its form. */
static inline void finish_text(decoding *job) {
    uint8_t *text = job->text->items;
    size_t size = job->text->count, start = job->dropped;
    size_t limit = MIN(size, start + job->tables->most_stripped);
    while (start < limit && text[start] == job->tables->stripped_byte) start++;
    job->dropped = start;
    pad_text(text, size);
    job->form = is_ascii(text + start, size - start)  ? ASCII
                : is_utf8(text + start, size - start) ? UTF8
                                                      : DAMAGED;
}

/* False, and there is no text, if Python has to run the decoder's steps.
 *
 * Byte tokens are first copied like any other. The others are whole characters, so if the text is
 * UTF-8 then so is each run, unless an empty token hides the end of one. */
static bool decode_ids(decoding *job) {
    join_tokens(job, false);
    if (job->needs_steps) return false;
    finish_text(job);
    if (unlikely(job->tables->has_byte_tokens && (job->form == DAMAGED || job->has_empty_token))) {
        join_tokens(job, true);
        finish_text(job);
    }
    return true;
}
