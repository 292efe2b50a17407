/* python.h: the calls made for every token, as a second extension module inside the cffi binary.
 * They take Python's own ints, lists and arrays, and keep the GIL, so threads cannot interleave.
 *
 * Needs either drafter.h. Gives the module `calls`, whose `bind` returns feed, draft and finish. */
#pragma once
#include <Python.h>

#include "lookup/instance.h"

#define MAX_DRAFT 65536
#define SHORT_LIST 64

/* A call is bound to a tuple: the instance's address, and whatever keeps it and its bytes alive. */
static inline instance *bound_instance(PyObject *bound) {
    return PyLong_AsVoidPtr(PyTuple_GET_ITEM(bound, 0));
}

/* Negative unless `item` is an int from 0 to INT32_MAX. */
static inline int32_t read_int(PyObject *item) {
    int overflow;
    long value = PyLong_CheckExact(item) ? PyLong_AsLongAndOverflow(item, &overflow) : -1;
    return value >= 0 && value <= INT32_MAX ? value : -1;
}

static void feed_job(void *argument) {
    job *call = argument;
    for (size_t i = 0; i < call->length; i++) feed(&call->self->state, call->tokens[i]);
}

static inline PyObject *feed_if_valid(PyObject *bound, const token *ids, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (ids[i] < 0) Py_RETURN_FALSE;
    status result = run(feed_job, (job){bound_instance(bound), .tokens = ids, .length = length});
    return result == OK ? Py_NewRef(Py_True) : PyErr_NoMemory();
}

/* The usual inputs: a short list of ints, an int, or an array of 32-bit ids. For anything else,
 * or an id out of range, this feeds nothing and returns False, and Python looks into it. */
static PyObject *call_feed(PyObject *bound, PyObject *ids) {
    token copied[SHORT_LIST];
    if (PyList_CheckExact(ids) && PyList_GET_SIZE(ids) <= SHORT_LIST) {
        size_t length = PyList_GET_SIZE(ids);
        for (size_t i = 0; i < length; i++) copied[i] = read_int(PyList_GET_ITEM(ids, i));
        return feed_if_valid(bound, copied, length);
    }
    if (!PyObject_CheckBuffer(ids)) {
        copied[0] = read_int(ids);
        return feed_if_valid(bound, copied, 1);
    }
    Py_buffer view;
    if (PyObject_GetBuffer(ids, &view, PyBUF_ND | PyBUF_FORMAT) != 0) {
        PyErr_Clear();
        Py_RETURN_FALSE;
    }
    bool is_int32 = !strcmp(view.format, "i") || !strcmp(view.format, "I");
    PyObject *was_fed = is_int32 && view.ndim <= 1 && (uintptr_t)view.buf % sizeof(token) == 0
                            ? feed_if_valid(bound, view.buf, view.len / sizeof(token))
                            : Py_NewRef(Py_False);
    PyBuffer_Release(&view);
    return was_fed;
}

static void draft_job(void *argument) {
    job *call = argument;
    token_buffer *output = &call->self->output;
    output->count = 0;
    token *drafted = reserve(output, call->max_tokens);
    output->count = draft(&call->self->state, drafted, call->max_tokens);
}

/* None if `most` is not an int in range. */
static PyObject *call_draft(PyObject *bound, PyObject *most) {
    instance *self = bound_instance(bound);
    int32_t max_tokens = read_int(most);
    if (max_tokens < 0 || max_tokens > MAX_DRAFT) Py_RETURN_NONE;
    if (run(draft_job, (job){self, .max_tokens = max_tokens}) != OK) return PyErr_NoMemory();
    /* Making a list can start the garbage collector and so another thread: take the draft away
     * first. */
    token_buffer drafted = self->output;
    self->output = (token_buffer){0};
    PyObject *list = PyList_New(drafted.count);
    for (size_t i = 0; list && i < drafted.count; i++) {
        PyObject *id = PyLong_FromLong(drafted.items[i]);
        if (id) PyList_SET_ITEM(list, i, id);
        else Py_CLEAR(list);
    }
    if (self->output.items) release(&self->output);
    self->output = drafted;
    return list;
}

static void merge_job(void *argument) { merge_context(&((job *)argument)->self->state); }

static PyObject *call_finish(PyObject *bound, PyObject *remember) {
    instance *self = bound_instance(bound);
    status result = remember == Py_True ? run(merge_job, (job){.self = self}) : OK;
    clear_context(&self->state);
    return result == OK ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

static PyObject *bind_calls(UNUSED PyObject *module, PyObject *bound) {
    static PyMethodDef calls[] = {{"feed", call_feed, METH_O, NULL},
                                  {"draft", call_draft, METH_O, NULL},
                                  {"finish", call_finish, METH_O, NULL}};
    return Py_BuildValue("NNN", PyCFunction_New(&calls[0], bound),
                         PyCFunction_New(&calls[1], bound), PyCFunction_New(&calls[2], bound));
}

PyMODINIT_FUNC PyInit_calls(void) {
    static PyMethodDef methods[] = {{"bind", bind_calls, METH_VARARGS, NULL}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "calls", .m_methods = methods};
    return PyModuleDef_Init(&module);
}
