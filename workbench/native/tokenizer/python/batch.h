/* batch.h: `Tokenizer.encode_batch`. Threads encode the rows, the arrays are made to fit, and
 * threads fill them. */
#pragma once
#include "tokenizer/library/output.h"
#include "tokenizer/library/threads.h"
#include "tokenizer/python/encoder.h"

/* Starting a thread takes as long as encoding about a tenth of this many characters. */
#define CHARACTERS_PER_THREAD 65536

typedef struct {
    const tables *tables;
    row_options options;
    row *rows;
    size_t count, characters, threads;
    worker *workers[MAX_THREADS];
    output out;
} batch;

/* `items` is a tuple, and so is each pair in it: no other thread can take the texts away. */
static bool view_rows(batch *job, PyObject *items) {
    for (size_t i = 0; i < job->count; i++) {
        PyObject *item = PyTuple_GET_ITEM(items, i);
        row *r = &job->rows[i];
        r->paired = PyTuple_Check(item) && PyTuple_GET_SIZE(item) == 2;
        for (int side = 0; side <= r->paired; side++) {
            if (!view_string(r->paired ? PyTuple_GET_ITEM(item, side) : item, &r->texts[side]))
                return name_item(i, job->count), false;
            job->characters += r->texts[side].length + 16;
        }
    }
    return true;
}

static void encode_item(void *argument, size_t thread, size_t item) {
    batch *job = argument;
    encode_row(job->tables, job->workers[thread], &job->rows[item], &job->options);
}

/* Each thread writes the rows that it encoded, whose ids are in its core's cache. */
static void write_own_rows(void *argument, size_t thread) {
    const batch *job = argument;
    for (size_t item = 0; item < job->count; item++) {
        const row *r = &job->rows[item];
        if (r->worker != job->workers[thread]) continue;
        special_template specials = template_of(job->tables, r, &job->options);
        if (job->out.padding) write_padded_row(&job->out, item, r, specials);
        else write_row(&job->out, false, job->out.offsets[item], r, specials);
    }
}

static bool has_types(special_template specials) {
    uint32_t any = specials.first_type | specials.second_type;
    for (size_t i = 0; i < specials.ids_size; i++) any |= specials.types[i];
    return any;
}

/* Returns (offsets, ids, types, mask, spans), with None for what is not needed. */
static PyObject *make_arrays(batch *job, const padding *pad) {
    PyObject *offsets = new_array(1, &(npy_intp){job->count + 1}, NPY_INT64, false);
    if (!offsets) return NULL;
    int64_t *ends = data_of(offsets), longest = ends[0] = 0;
    bool any_pair = false;
    for (size_t i = 0; i < job->count; i++) {
        const row *r = &job->rows[i];
        int64_t length = r->sides[0].count + r->sides[1].count +
                         template_of(job->tables, r, &job->options).ids_size;
        ends[i + 1] = ends[i] + length, longest = MAX(longest, length), any_pair |= r->paired;
    }
    size_t width = pad ? round_up(pad->length < 0 ? longest : pad->length, pad->multiple) : 0;
    if (pad && width < (size_t)longest) {
        Py_DECREF(offsets);
        return PyErr_Format(PyExc_ValueError,
                            "a row has %lld ids, more than the padded length of %zu: "
                            "truncate as well",
                            (long long)longest, width);
    }
    int rank = pad ? 2 : 1, type = pad ? NPY_INT64 : NPY_UINT32;
    npy_intp shape[] = {pad ? (npy_intp)job->count : ends[job->count], pad ? width : 2, 2};
    bool typed = pad || has_types(job->tables->model->single) ||
                 (any_pair && has_types(job->tables->model->pair));
    PyObject *ids = new_array(rank, shape, type, false);
    PyObject *types = typed ? new_array(rank, shape, type, true) : Py_NewRef(Py_None);
    PyObject *mask = pad ? new_array(rank, shape, type, true) : Py_NewRef(Py_None);
    PyObject *spans =
        job->options.spans ? new_array(rank + 1, shape, NPY_INT64, true) : Py_NewRef(Py_None);
    job->out =
        (output){data_of(ids), data_of(types), data_of(mask), data_of(spans), ends, pad, width};
    return Py_BuildValue("NNNNN", offsets, ids, types, mask, spans);
}

static PyObject *run_batch(batch *job, const padding *pad) {
    member members[job->threads];
    crew all = {job, encode_item, job->count, job->threads, .members = members};
    size_t failed = 0;
    PyThreadState *saved = release_gil_for(job->characters);
    failure cause = run_first_step(&all, &failed);
    restore_gil(saved);
    if (cause) raise_failure(cause), name_item(failed, job->count);
    PyObject *arrays = cause ? NULL : make_arrays(job, pad);
    saved = release_gil_for(job->characters);
    run_second_step(&all, arrays ? write_own_rows : NULL);
    restore_gil(saved);
    return arrays;
}

static PyObject *encode_batch(PyObject *bound, PyObject *arguments) {
    encoder *self = bound_address(bound);
    batch job = {.tables = &self->tables};
    row_options *o = &job.options;
    PyObject *items, *result = NULL;
    Py_ssize_t threads;
    padding pad = {0};
    if (!PyArg_ParseTuple(arguments, "O!ppn(nip)|(nnnnp)", &PyTuple_Type, &items,
                          &o->special_tokens, &o->spans, &threads, &o->max_length, &o->strategy,
                          &o->keep_tail, &pad.length, &pad.multiple, &pad.id, &pad.type,
                          &pad.on_left))
        return NULL;
    job.count = PyTuple_GET_SIZE(items);
    if (!(job.rows = calloc(job.count + 1, sizeof(row)))) return PyErr_NoMemory();
    if (view_rows(&job, items)) {
        size_t useful = MAX(MIN(job.characters / CHARACTERS_PER_THREAD, job.count), 1);
        size_t wanted = MIN(MIN((size_t)threads, useful), MAX_THREADS);
        while (job.threads < wanted && (job.workers[job.threads] = take_worker(self)))
            job.threads++;
        if (job.threads == wanted) result = run_batch(&job, pad.multiple ? &pad : NULL);
    }
    while (job.threads) return_worker(self, job.workers[--job.threads], job.characters);
    free(job.rows);
    return result;
}
