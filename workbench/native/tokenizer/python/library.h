/* library.h: the calls behind `Tokenizer`.
 *
 * Needs: what library/rows.h needs.
 * Gives: the module `library`, whose `bind` returns the calls of one `encoder`. */
#pragma once
#include "tokenizer/python/batch.h"

typedef struct {
    const tables *tables;
    worker *worker;
    text_view text;
    python_call call;
} single_job;

static void encode_single(void *argument) {
    single_job *job = argument;
    watch_for_signals(&job->worker->supervisor, &job->call);
    encode_text(job->tables, &job->worker->work, job->text, &job->worker->ids);
}

static void encode_single_with_offsets(void *argument) {
    single_job *job = argument;
    worker *w = job->worker;
    watch_for_signals(&w->supervisor, &job->call);
    encode_enough(job->tables, &w->work, job->text, &w->ids, &w->spans, SIZE_MAX, false);
}

/* A new array of `ids`, with `count` special tokens: all or none. */
HOT PyObject *with_specials(const u32_buffer *ids, const special_template *specials, size_t count) {
    PyObject *array = new_array(1, &(npy_intp){ids->count + count}, NPY_UINT32);
    if (!array) return NULL;
    uint32_t *out = data_of(array);
    size_t before = MIN(specials->first_at, count);
    for (size_t i = 0; i < count; i++) out[i < before ? i : i + ids->count] = specials->ids[i];
    if (ids->count) memcpy(out + before, ids->items, ids->count * sizeof *out);
    return array;
}

/* The pair of `ids`, which it takes over, and their offsets. Special tokens have zeros. */
static PyObject *beside_offsets(PyObject *ids, const u32_buffer *spans, size_t specials_before) {
    npy_intp shape[] = {PyArray_SIZE((PyArrayObject *)ids), 2};
    PyObject *array = new_array(2, shape, NPY_INT64);
    PyObject *pair = array ? PyTuple_Pack(2, ids, array) : NULL;
    if (pair) {
        int64_t *out = data_of(array);
        const uint32_t *found = spans->items;
        size_t start = 2 * specials_before, count = spans->count;
        fill_items(out, 0, start, 0);
        for (size_t i = 0; i < count; i++) out[start + i] = found[i];
        fill_items(out, start + count, 2 * shape[0] - start - count, 0);
    }
    Py_DECREF(ids);
    Py_XDECREF(array);
    return pair;
}

HOT PyObject *encode_one(encoder *self, PyObject *text, bool special_tokens, bool offsets) {
    single_job job;
    job.tables = &self->tables;
    if (!view_string(text, &job.text)) return NULL;
    if (!start_call(&job.call, job.text.length)) return NULL;
    job.worker = take_worker(self);
    if (!job.worker) return NULL;

    release_gil(&job.call);
    failure cause = attempt(offsets ? encode_single_with_offsets : encode_single, &job);
    restore_gil(&job.call);

    const special_template *specials = &job.tables->model->single;
    size_t count = special_tokens ? specials->ids_size : 0;
    PyObject *ids = cause ? raise_failure(cause) : with_specials(&job.worker->ids, specials, count);
    if (offsets && ids)
        ids = beside_offsets(ids, &job.worker->spans, MIN(specials->first_at, count));
    return_worker(self, job.worker);
    return ids;
}

static PyObject *encode(PyObject *bound, PyObject *text) {
    return encode_one(bound_address(bound), text, true, false);
}

static PyObject *encode_bare(PyObject *bound, PyObject *text) {
    return encode_one(bound_address(bound), text, false, false);
}

static PyObject *encode_with_offsets(PyObject *bound, PyObject *const *arguments,
                                     Py_ssize_t count) {
    if (count != 2) return PyErr_Format(PyExc_TypeError, "it takes a text and a flag");
    int special_tokens = PyObject_IsTrue(arguments[1]);
    if (special_tokens < 0) return NULL;
    return encode_one(bound_address(bound), arguments[0], special_tokens, true);
}

static void reserve_decoded_ids(void *argument) {
    u32_buffer *ids = argument;
    (void)reserve(ids, 0);
}

/* Read a uint32 array where it lies, or a list of ints. False for anything else. */
static bool view_ids(encoder *self, PyObject *ids, decoding *job) {
    if (PyArray_Check(ids)) {
        PyArrayObject *array = (PyArrayObject *)ids;
        job->ids = PyArray_DATA(array);
        job->count = PyArray_SIZE(array);
        return PyArray_NDIM(array) == 1 && PyArray_TYPE(array) == NPY_UINT32 &&
               PyArray_ISCARRAY_RO(array);
    }
    if (!PyList_CheckExact(ids)) return false;
    job->count = PyList_GET_SIZE(ids);
    self->decoded_ids.count = job->count;
    failure cause = attempt(reserve_decoded_ids, &self->decoded_ids);
    if (cause) return false;
    for (size_t i = 0; i < job->count; i++) {
        int overflow;
        if (!PyLong_CheckExact(PyList_GET_ITEM(ids, i))) return false;
        long id = PyLong_AsLongAndOverflow(PyList_GET_ITEM(ids, i), &overflow);
        if (id < 0 || id > UINT32_MAX) return false;
        self->decoded_ids.items[i] = id;
    }
    job->ids = self->decoded_ids.items;
    return true;
}

/* Returns None if Python has to convert the ids, or run steps. It holds the GIL throughout. */
static PyObject *text_of_ids(encoder *self, PyObject *ids, bool skip_special) {
    unsigned skipped = NO_SUCH_TOKEN | (skip_special ? SPECIAL_TOKEN : 0);
    decoding job = {self->decoder, .skipped_kinds = skipped, .text = &self->decoded_text};
    if (!view_ids(self, ids, &job)) Py_RETURN_NONE;
    failure cause = attempt(decode_ids, &job);
    if (cause) return raise_failure(cause);
    if (job.needs_steps) Py_RETURN_NONE;
    const char *start = (char *)job.text->items + job.dropped;
    return PyUnicode_DecodeUTF8(start, job.text->count - job.dropped, "replace");
}

static PyObject *decode(PyObject *bound, PyObject *const *arguments, Py_ssize_t count) {
    encoder *self = bound_address(bound);
    if (count != 2) return PyErr_Format(PyExc_TypeError, "decode takes ids and a flag");
    PyObject *text = text_of_ids(self, arguments[0], arguments[1] == Py_True);
    size_t kept = allocated_for(self->decoded_ids.capacity) * sizeof(uint32_t) +
                  allocated_for(self->decoded_text.capacity);
    if (unlikely(kept > MAX_KEPT_BYTES)) release_decoder_buffers(self);
    return text;
}

static PyObject *bind_encoder(PyObject *module, PyObject *bound) {
    static PyMethodDef calls[] = {
        {"encode", encode, METH_O, NULL},
        {"encode_bare", encode_bare, METH_O, NULL},
        {"encode_with_offsets", (PyCFunction)(void (*)(void))encode_with_offsets, METH_FASTCALL,
         NULL},
        {"encode_batch", encode_batch, METH_VARARGS, NULL},
        {"decode", (PyCFunction)(void (*)(void))decode, METH_FASTCALL, NULL},
    };
    (void)module;
    if (PyArray_ImportNumPyAPI() < 0) return NULL;
    return Py_BuildValue("NNNNN", PyCFunction_New(&calls[0], bound),
                         PyCFunction_New(&calls[1], bound), PyCFunction_New(&calls[2], bound),
                         PyCFunction_New(&calls[3], bound), PyCFunction_New(&calls[4], bound));
}

PyMODINIT_FUNC PyInit_library(void) {
    static PyMethodDef methods[] = {{"bind", bind_encoder, METH_VARARGS, NULL}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "library", .m_methods = methods};
    return PyModuleDef_Init(&module);
}
