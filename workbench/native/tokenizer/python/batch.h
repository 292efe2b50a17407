/* batch.h: `Tokenizer.encode_batch`. Threads encode the rows, the arrays are made to fit, and
 * threads fill them.
 *
 * Needs: what library/rows.h needs.
 * Gives: `encode_batch`. */
#pragma once
#include "tokenizer/library/output.h"
#include "tokenizer/library/threads.h"
#include "tokenizer/python/arrays.h"
#include "tokenizer/python/encoder.h"
#include "tokenizer/python/entry.h"
#include "tokenizer/python/gil.h"

/* Starting a thread takes as long as encoding about a tenth of this many characters. */
#define CHARACTERS_PER_THREAD 65536
/* Even an empty text takes as long as this many. */
#define CHARACTERS_PER_TEXT 16
/* Looking for signals reads the clock, which would show in the time of a short row. */
#define ROWS_BETWEEN_CHECKS 64

typedef struct {
    const tables *tables;
    row_options options;
    row *rows;
    size_t count, characters, threads;
    worker *workers[MAX_THREADS];
    output out;
    python_call call;
} batch;

/* `items` is a tuple, and so is each pair in it: no other thread can take the texts away. */
static bool view_rows(batch *job, PyObject *items) {
    for (size_t i = 0; i < job->count; i++) {
        PyObject *item = PyTuple_GET_ITEM(items, i);
        row *r = &job->rows[i];
        r->paired = PyTuple_Check(item) && PyTuple_GET_SIZE(item) == 2;
        for (int side = 0; side <= r->paired; side++) {
            PyObject *text = r->paired ? PyTuple_GET_ITEM(item, side) : item;
            if (!view_string(text, &r->texts[side])) {
                name_item(i, job->count);
                return false;
            }
            job->characters += r->texts[side].length + CHARACTERS_PER_TEXT;
        }
    }
    return true;
}

static void encode_item(void *argument, size_t thread, size_t item) {
    batch *job = argument;
    worker *w = job->workers[thread];
    watch_for_signals(&w->supervisor, &job->call);
    if (item % ROWS_BETWEEN_CHECKS == 0) allow_interrupt();
    encode_row(job->tables, w, &job->rows[item], &job->options);
}

/* Each thread writes the rows that it encoded, whose ids are in its core's cache. */
static void write_own_rows(void *argument, size_t thread) {
    batch *job = argument;
    for (size_t item = 0; item < job->count; item++) {
        if (item % ROWS_BETWEEN_CHECKS == 0 && should_stop(&job->call)) return;
        const row *r = &job->rows[item];
        if (r->worker != job->workers[thread]) continue;
        special_template specials = template_of(job->tables, r, &job->options);
        if (job->out.padding) write_padded_row(&job->out, item, r, specials);
        else write_row(&job->out, false, job->out.offsets[item], r, specials);
    }
}

static void check_signals(void *argument) {
    batch *job = argument;
    (void)should_stop(&job->call);
}

static bool has_types(special_template specials) {
    uint32_t any = specials.first_type | specials.second_type;
    for (size_t i = 0; i < specials.ids_size; i++) any |= specials.types[i];
    return any;
}

/* Returns (offsets, ids, types, mask, spans), with None for what is not needed. */
static PyObject *make_arrays(batch *job, const padding *pad) {
    PyObject *offsets = new_array(1, &(npy_intp){job->count + 1}, NPY_INT64);
    if (!offsets) return NULL;
    int64_t *starts = data_of(offsets), longest = 0;
    bool any_pair = false;
    starts[0] = 0;
    for (size_t i = 0; i < job->count; i++) {
        const row *r = &job->rows[i];
        int64_t length = r->sides[0].count + r->sides[1].count +
                         template_of(job->tables, r, &job->options).ids_size;
        starts[i + 1] = starts[i] + length;
        longest = MAX(longest, length);
        any_pair |= r->paired;
    }
    size_t width = pad ? round_up(pad->length < 0 ? longest : pad->length, pad->multiple) : 0;
    if (pad && width < (size_t)longest) {
        Py_DECREF(offsets);
        return PyErr_Format(PyExc_ValueError,
                            "a row has %lld ids, more than the padded length of %zu: "
                            "truncate as well",
                            (long long)longest, width);
    }
    /* The last dimension of each shape is for `spans` alone: a start and an end. */
    npy_intp padded_shape[] = {job->count, width, 2}, ragged_shape[] = {starts[job->count], 2};
    const npy_intp *shape = pad ? padded_shape : ragged_shape;
    int rank = pad ? 2 : 1, type = pad ? NPY_INT64 : NPY_UINT32;
    bool typed = pad || has_types(job->tables->model->single) ||
                 (any_pair && has_types(job->tables->model->pair));
    PyObject *ids = new_array(rank, shape, type);
    PyObject *types = zeros_if(typed, rank, shape, type);
    PyObject *mask = zeros_if(pad, rank, shape, type);
    PyObject *spans = zeros_if(job->options.spans, rank + 1, shape, NPY_INT64);
    job->out =
        (output){data_of(ids), data_of(types), data_of(mask), data_of(spans), starts, pad, width};
    return Py_BuildValue("NNNNN", offsets, ids, types, mask, spans);
}

static PyObject *run_batch(batch *job, const padding *pad) {
    if (!start_call(&job->call, job->characters)) return NULL;
    team_member members[job->threads];
    thread_team team = {job, encode_item, job->count, job->threads,
                        .while_waiting = check_signals, .members = members};
    size_t failed = 0;
    release_gil(&job->call);
    failure cause = run_first_step(&team, &failed);
    restore_gil(&job->call);
    if (job->call.stopped) cause = INTERRUPTED;

    PyObject *arrays = cause ? raise_for_item(cause, failed, job->count) : make_arrays(job, pad);
    if (!arrays) team.while_waiting = NULL; /* no handler may run while an exception is pending */
    release_gil(&job->call);
    run_second_step(&team, arrays ? write_own_rows : NULL);
    restore_gil(&job->call);
    if (job->call.stopped) Py_CLEAR(arrays);
    return arrays;
}

/* One for each thread that is worth starting. False, with an exception set, on failure. */
static bool take_workers(encoder *self, batch *job, size_t allowed) {
    size_t useful = MIN(job->characters / CHARACTERS_PER_THREAD, job->count);
    if (useful == 0) useful = 1;
    size_t wanted = MIN(MIN(allowed, useful), MAX_THREADS);
    for (; job->threads < wanted; job->threads++) {
        job->workers[job->threads] = take_worker(self);
        if (!job->workers[job->threads]) return false;
    }
    return true;
}

static PyObject *encode_batch(PyObject *bound, PyObject *arguments) {
    encoder *self = bound_address(bound);
    batch job = {.tables = &self->tables};
    row_options *options = &job.options;
    PyObject *items, *result = NULL;
    Py_ssize_t threads;
    padding pad = {0};
    if (!PyArg_ParseTuple(arguments, "O!ppn(nip)|(nnnnp)", &PyTuple_Type, &items,
                          &options->special_tokens, &options->spans, &threads,
                          &options->max_length, &options->strategy, &options->keep_tail,
                          &pad.length, &pad.multiple, &pad.id, &pad.type, &pad.on_left))
        return NULL;
    job.count = PyTuple_GET_SIZE(items);
    job.rows = calloc(job.count + 1, sizeof(row));
    if (!job.rows) return PyErr_NoMemory();
    if (view_rows(&job, items) && take_workers(self, &job, threads))
        result = run_batch(&job, pad.multiple ? &pad : NULL);
    /* Last taken, first returned: each thread gets the same word cache next time. */
    for (size_t i = job.threads; i > 0; i--) return_worker(self, job.workers[i - 1]);
    free(job.rows);
    return result;
}
