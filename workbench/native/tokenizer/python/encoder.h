/* encoder.h: the state behind one `Tokenizer`: shared tables, and a worker for each thread that
 * is encoding. The GIL guards the idle list, so no lock can be held at a `fork`. */
#pragma once
#include "tokenizer/python/entry.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include "tokenizer/library/decode.h"
#include "tokenizer/library/rows.h"

/* A worker that has met more than this many items gives its buffers back. */
#define LARGE_JOB (1 << 21)
/* Below this many characters, releasing the GIL and getting it back costs more than it gives. */
#define WORTH_RELEASING 8192

typedef struct {
    tables tables;
    const decoder_tables *decoder;
    worker *idle;
    u32_buffer decoded_ids;
    byte_buffer decoded_text;
} encoder;

static encoder *new_encoder(const void *model, const void *prebuilt,
                            const decoder_tables *decoder) {
    encoder *self = calloc(1, sizeof *self);
    if (self) build_tables(&self->tables, model, prebuilt, NULL), self->decoder = decoder;
    return self;
}

static void free_encoder(encoder *self) {
    for (worker *w = self->idle, *next; w; w = next) {
        next = w->next_idle;
        release_workspace(&w->work), release(&w->ids), release(&w->spans);
        free(w);
    }
    release(&self->decoded_ids), release(&self->decoded_text);
    free(self);
}

/* NULL, with an exception set, if memory runs out. */
static inline worker *take_worker(encoder *self) {
    worker *w = self->idle;
    if (unlikely(!w)) {
        size_t size = round_up(sizeof *w, 2 * CACHE_LINE); /* no line is shared between threads */
        w = aligned_alloc(2 * CACHE_LINE, size);
        return w ? memset(w, 0, size) : (void *)PyErr_NoMemory();
    }
    self->idle = w->next_idle;
    return w;
}

static inline void return_worker(encoder *self, worker *w, size_t characters) {
    if (unlikely(characters > LARGE_JOB)) release_buffers(&w->work);
    if (unlikely(w->ids.capacity > LARGE_JOB)) release(&w->ids), release(&w->spans);
    w->ids.count = w->spans.count = 0, w->last_text.data = NULL;
    w->next_idle = self->idle;
    self->idle = w;
}

static inline PyThreadState *release_gil_for(size_t characters) {
    return characters >= WORTH_RELEASING ? PyEval_SaveThread() : NULL;
}

static inline void restore_gil(PyThreadState *saved) {
    if (saved) PyEval_RestoreThread(saved);
}

static inline PyObject *new_array(int dimensions, const npy_intp *shape, int type, bool zeroed) {
    return zeroed ? PyArray_ZEROS(dimensions, shape, type, 0)
                  : PyArray_SimpleNew(dimensions, shape, type);
}

static inline void *data_of(PyObject *array) {
    return array && array != Py_None ? PyArray_DATA((PyArrayObject *)array) : NULL;
}
