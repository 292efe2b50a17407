/* decode.h: ids to UTF-8, for decoders that treat each token alone.
 *
 * Needs: nothing.
 * Gives: `decoding` and `decode_ids`. */
#pragma once
#include "tokenizer/library/decode_tables.h"
#include "memory/buffer.h"

typedef struct {
    const decoder_tables *tables;
    const uint32_t *ids;
    size_t count;
    bool skip_special;
    byte_buffer *text;
    size_t dropped; /* the text starts this far into the buffer */
} decoding;

#define SHORT_TOKEN 32 /* bytes, copied whole: a copy of fixed size needs no branch */

/* A special token (1) is skipped on request, and an id without a token (2) always. */
static inline bool is_skipped(const decoding *job, uint32_t id) {
    return id >= job->tables->special_size || job->tables->special[id] + job->skip_special > 1;
}

static void decode_ids(void *argument) {
    decoding *job = argument;
    const decoder_tables tables = *job->tables;
    size_t at = 0;
    while (at < job->count && is_skipped(job, job->ids[at])) at++;
    job->text->count = 0;
    job->dropped = 0;
    if (at < job->count && tables.first_text) {
        const uint32_t *bounds = tables.first_starts + job->ids[at];
        append(job->text, tables.first_text + bounds[0], bounds[1] - bounds[0]);
        at++;
    } else if (at < job->count) {
        job->dropped = tables.dropped_if_first[job->ids[at]];
    }
    uint8_t *out = reserve(job->text, SHORT_TOKEN * job->count);
    for (; at < job->count; at++) {
        uint32_t id = job->ids[at];
        if (unlikely(is_skipped(job, id))) continue;
        size_t size = tables.starts[id + 1] - tables.starts[id];
        if (unlikely(size > SHORT_TOKEN)) {
            job->text->count = out - job->text->items;
            out = reserve(job->text, size + SHORT_TOKEN * (job->count - at));
            memcpy(out, tables.text + tables.starts[id], size);
        }
        memcpy(out, tables.text + tables.starts[id], SHORT_TOKEN);
        out += size;
    }
    job->text->count = out - job->text->items;
}
