/* decode.h: ids to UTF-8. The decoder's steps were applied to each token in advance, so this
 * only joins strings, and checks the runs of byte tokens.
 *
 * Needs: nothing.
 * Gives: `decoding` and `decode_ids`. */
#pragma once
#include "memory/buffer.h"
#include "tokenizer/library/decode_tables.h"

typedef struct {
    const decoder_tables *tables;
    const uint32_t *ids;
    size_t count;
    unsigned skipped_kinds;
    byte_buffer *text;
    size_t dropped;   /* the text starts this far into the buffer */
    bool needs_steps; /* then there is no text */
} decoding;

#define SHORT_TOKEN 32 /* bytes, copied whole: a copy of fixed size needs no branch */

static inline unsigned kind_of(const decoder_tables *tables, uint32_t id) {
    return id < tables->kinds_size ? tables->kinds[id] : NO_SUCH_TOKEN;
}

/* Table 3-7 of the Unicode Standard: the lead byte gives the length, and limits the next byte. */
static bool is_utf8(const uint8_t *at, const uint8_t *end) {
    while (at < end) {
        uint8_t lead = *at;
        size_t size = lead < 0x80 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
        if ((lead >= 0x80 && lead < 0xC2) || lead > 0xF4 || size > (size_t)(end - at)) return false;
        uint8_t low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
        uint8_t high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
        if (size > 1 && (at[1] < low || at[1] > high)) return false;
        for (size_t i = 2; i < size; i++)
            if ((at[i] & 0xC0) != 0x80) return false;
        at += size;
    }
    return true;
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
    if (is_utf8(out, out + size)) return out + size;
    for (size_t i = 0; i < size; i++) memcpy(out + 3 * i, "\xEF\xBF\xBD", 3);
    return out + 3 * size;
}

/* Deal with the first token that is kept, and return where the loop over the others starts. */
static size_t start_text(decoding *job) {
    const decoder_tables *tables = job->tables;
    size_t at = 0;
    while (at < job->count && kind_of(tables, job->ids[at]) & job->skipped_kinds) at++;
    job->text->count = 0;
    if (at == job->count || kind_of(tables, job->ids[at]) >= BYTE_TOKEN) return at;
    if (!tables->first_text) {
        job->dropped = tables->dropped_if_first[job->ids[at]];
        return at;
    }
    const uint32_t *bounds = tables->first_starts + job->ids[at];
    append(job->text, tables->first_text + bounds[0], bounds[1] - bounds[0]);
    return at + 1;
}

static void decode_ids(void *argument) {
    decoding *job = argument;
    const decoder_tables tables = *job->tables;
    const uint32_t *ids = job->ids;
    size_t at = start_text(job), count = job->count;
    uint8_t *out = reserve(job->text, SHORT_TOKEN * count);
    while (at < count) {
        uint32_t id = ids[at];
        unsigned kind = kind_of(&tables, id);
        if (unlikely(kind != ORDINARY_TOKEN)) {
            if (kind & job->skipped_kinds) {
                at++;
                continue;
            }
            if (kind & NEEDS_STEPS) {
                job->needs_steps = true;
                return;
            }
            if (kind & BYTE_TOKEN) {
                size_t next = at; /* a copy, so that `at` can stay in a register */
                out = write_byte_run(job, &next, out);
                at = next;
                continue;
            }
        }
        size_t size = tables.starts[id + 1] - tables.starts[id];
        if (unlikely(size > SHORT_TOKEN)) {
            job->text->count = out - job->text->items;
            out = reserve(job->text, size + SHORT_TOKEN * (count - at));
            memcpy(out, tables.text + tables.starts[id], size);
        }
        memcpy(out, tables.text + tables.starts[id], SHORT_TOKEN);
        out += size;
        at++;
    }
    job->text->count = out - job->text->items;
}
