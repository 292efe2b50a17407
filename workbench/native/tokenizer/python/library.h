/* library.h: the calls behind `Tokenizer`. Compiled after a model's `fast` stage. */
#pragma once
#include "tokenizer/python/batch.h"

typedef struct {
    const tables *tables;
    worker *worker;
    text_view text;
} single_job;

static void encode_single(void *argument) {
    single_job *job = argument;
    encode_text(job->tables, &job->worker->work, job->text, &job->worker->ids);
}

HOT PyObject *encode_one(encoder *self, PyObject *text, bool special_tokens) {
    single_job job = {.tables = &self->tables};
    if (!view_string(text, &job.text) || !(job.worker = take_worker(self))) return NULL;
    PyThreadState *saved = release_gil_for(job.text.length);
    failure cause = attempt(encode_single, &job);
    restore_gil(saved);

    row r = {.worker = job.worker, .sides = {{0, job.worker->ids.count}}};
    special_template specials =
        template_of(job.tables, &r, &(row_options){.special_tokens = special_tokens});
    npy_intp length = r.sides[0].count + specials.ids_size;
    PyObject *ids = cause ? raise_failure(cause) : new_array(1, &length, NPY_UINT32, false);
    if (ids) {
        uint32_t *out = data_of(ids);
        for (size_t i = 0; i < specials.ids_size; i++)
            out[i < specials.first_at ? i : i + r.sides[0].count] = specials.ids[i];
        if (r.sides[0].count)
            memcpy(out + specials.first_at, job.worker->ids.items, 4 * r.sides[0].count);
    }
    return_worker(self, job.worker, job.text.length);
    return ids;
}

static PyObject *encode(PyObject *bound, PyObject *text) {
    return encode_one(bound_address(bound), text, true);
}

static PyObject *encode_bare(PyObject *bound, PyObject *text) {
    return encode_one(bound_address(bound), text, false);
}

static void reserve_decoded_ids(void *argument) {
    u32_buffer *ids = argument;
    (void)reserve(ids, 0);
}

/* Read a uint32 array where it lies, or a list of ints. False for anything else. */
static bool view_ids(encoder *self, PyObject *ids, decoding *job) {
    if (PyArray_Check(ids)) {
        PyArrayObject *array = (PyArrayObject *)ids;
        job->ids = PyArray_DATA(array), job->count = PyArray_SIZE(array);
        return PyArray_NDIM(array) == 1 && PyArray_TYPE(array) == NPY_UINT32 &&
               PyArray_ISCARRAY_RO(array);
    }
    if (!PyList_CheckExact(ids)) return false;
    job->count = self->decoded_ids.count = PyList_GET_SIZE(ids);
    if (attempt(reserve_decoded_ids, &self->decoded_ids)) return false;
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

/* Returns None if Python has to convert the ids first. It holds the GIL throughout. */
static PyObject *decode(PyObject *bound, PyObject *const *arguments, Py_ssize_t count) {
    encoder *self = bound_address(bound);
    if (count != 2) return PyErr_Format(PyExc_TypeError, "decode takes ids and a flag");
    decoding job = {self->decoder, .skip_special = arguments[1] == Py_True,
                    .text = &self->decoded_text};
    if (!self->decoder->text || !view_ids(self, arguments[0], &job)) Py_RETURN_NONE;
    failure cause = attempt(decode_ids, &job);
    PyObject *text = cause ? raise_failure(cause)
                           : PyUnicode_DecodeUTF8((char *)job.text->items + job.dropped,
                                                  job.text->count - job.dropped, "replace");
    if (unlikely(job.count > LARGE_JOB / 8))
        release(&self->decoded_ids), release(&self->decoded_text);
    return text;
}

static PyObject *bind_encoder(PyObject *module, PyObject *bound) {
    static PyMethodDef calls[] = {
        {"encode", encode, METH_O, NULL},
        {"encode_bare", encode_bare, METH_O, NULL},
        {"encode_batch", encode_batch, METH_VARARGS, NULL},
        {"decode", (PyCFunction)(void (*)(void))decode, METH_FASTCALL, NULL},
    };
    (void)module;
    if (PyArray_ImportNumPyAPI() < 0) return NULL;
    return Py_BuildValue("NNNN", PyCFunction_New(&calls[0], bound),
                         PyCFunction_New(&calls[1], bound), PyCFunction_New(&calls[2], bound),
                         PyCFunction_New(&calls[3], bound));
}

PyMODINIT_FUNC PyInit_library(void) {
    static PyMethodDef methods[] = {{"bind", bind_encoder, METH_VARARGS, NULL}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "library", .m_methods = methods};
    return PyModuleDef_Init(&module);
}
