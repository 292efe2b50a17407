/* library.h: the calls behind `Tokenizer`.
 *
 * Needs: what library/rows.h needs.
 * Gives: the module `library`, whose `bind` returns the calls of one `encoder`. */
#pragma once
#include "tokenizer/python/batch.h"
#include "tokenizer/python/decode.h"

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

static PyObject *bind_encoder(PyObject *module, PyObject *bound) {
    static PyMethodDef calls[] = {
        {"encode", encode, METH_O, NULL},
        {"encode_bare", encode_bare, METH_O, NULL},
        {"encode_with_offsets", (PyCFunction)(void (*)(void))encode_with_offsets, METH_FASTCALL,
         NULL},
        {"encode_batch", encode_batch, METH_VARARGS, NULL},
        {"decode", (PyCFunction)(void (*)(void))decode, METH_FASTCALL, NULL},
        {"later_token", (PyCFunction)(void (*)(void))later_token, METH_FASTCALL, NULL},
    };
    (void)module;
    if (PyArray_ImportNumPyAPI() < 0) return NULL;
    PyObject *bound_calls = PyTuple_New(Py_ARRAY_LENGTH(calls));
    for (size_t i = 0; bound_calls && i < Py_ARRAY_LENGTH(calls); i++) {
        PyObject *call = PyCFunction_New(&calls[i], bound);
        if (call) PyTuple_SET_ITEM(bound_calls, i, call);
        else Py_CLEAR(bound_calls);
    }
    return bound_calls;
}

/* `Tokenizer.encode` with no Python frame, which takes a tenth of a short query's time. It is bound
 * to a third item as well: the method, for all other arguments. */
static PyObject *encode_directly(PyObject *bound, PyObject *const *arguments, Py_ssize_t count,
                                 PyObject *keywords) {
    if (count == 1 && !keywords && PyUnicode_CheckExact(arguments[0]))
        return encode(bound, arguments[0]);
    return PyObject_Vectorcall(PyTuple_GET_ITEM(bound, 2), arguments, count, keywords);
}

static PyObject *bind_direct(PyObject *module UNUSED, PyObject *bound) {
    static PyMethodDef call = {
        "encode", (PyCFunction)(void (*)(void))encode_directly, METH_FASTCALL | METH_KEYWORDS,
        "encode($self, text, add_special_tokens=True, truncation=None, split_special_tokens=False)"
        "\n--\n\nThe ids of a text, or of a pair `(a, b)`. See `Tokenizer.encode`."};
    return PyCFunction_New(&call, bound);
}

PyMODINIT_FUNC PyInit_library(void) {
    static PyMethodDef methods[] = {
        {"bind", bind_encoder, METH_VARARGS, NULL},
        {"bind_direct", bind_direct, METH_VARARGS, NULL},
        {0},
    };
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "library", .m_methods = methods};
    return PyModuleDef_Init(&module);
}
