/* encoder.h: the state behind one `Tokenizer`: shared tables, and a worker for each thread that
 * is encoding. The GIL guards the idle list, so no lock can be held at a `fork`.
 *
 * Needs: what library/rows.h needs.
 * Gives: `encoder`, `new_encoder`, `free_encoder`, `take_worker` and `return_worker`. */
#pragma once
#include <Python.h>

#include "tokenizer/library/decode.h"
#include "tokenizer/library/rows.h"

/* Between calls, a worker keeps no more than this in buffers, and nor does the decoder. */
#define MAX_KEPT_BYTES (32 << 20)

typedef struct {
    tables tables;
    worker *idle;
    const decoder_tables *decoder;
    u32_buffer decoded_ids;
    byte_buffer decoded_text;
} encoder;

/* NULL if memory runs out. */
static encoder *new_encoder(const void *model, const void *prebuilt,
                            const decoder_tables *decoder) {
    encoder *self = calloc(1, sizeof *self);
    if (!self) return NULL;
    build_tables(&self->tables, model, prebuilt, NULL);
    self->decoder = decoder;
    return self;
}

static void release_worker_buffers(worker *w) {
    release_buffers(&w->work);
    release(&w->ids);
    release(&w->spans);
    w->supervisor.buffer_bytes = 0;
}

static void release_decoder_buffers(encoder *self) {
    release(&self->decoded_ids);
    release(&self->decoded_text);
}

static void free_encoder(encoder *self) {
    while (self->idle) {
        worker *w = self->idle;
        self->idle = w->next_idle;
        release_worker_buffers(w);
        release_workspace(&w->work);
        free(w);
    }
    release_decoder_buffers(self);
    free(self);
}

static worker *new_worker(void) {
    size_t size = round_up(sizeof(worker), 2 * CACHE_LINE); /* no line is shared between threads */
    worker *w = aligned_alloc(2 * CACHE_LINE, size);
    if (w) memset(w, 0, size);
    else PyErr_NoMemory();
    return w;
}

/* NULL, with an exception set, if memory runs out. */
static inline worker *take_worker(encoder *self) {
    worker *w = self->idle;
    if (unlikely(!w)) return new_worker();
    self->idle = w->next_idle;
    return w;
}

static inline void return_worker(encoder *self, worker *w) {
    if (unlikely(w->supervisor.buffer_bytes > MAX_KEPT_BYTES)) release_worker_buffers(w);
    w->ids.count = 0;
    w->spans.count = 0;
    w->last_text.data = NULL;
    w->next_idle = self->idle;
    self->idle = w;
}
