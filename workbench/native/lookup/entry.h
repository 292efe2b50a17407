/* entry.h: the calls made for every token, as a second extension module inside the cffi binary.
 * They take Python's own ints, lists and arrays, and keep the GIL, so threads cannot interleave. */
#pragma once
#include <Python.h>

#include "lookup/stage.h"

#define LONGEST_DRAFT 65536

/* A call is bound to a tuple: the stage's address, and whatever keeps it and its bytes alive. */
static inline stage *bound_stage(PyObject *bound) {
    return PyLong_AsVoidPtr(PyTuple_GET_ITEM(bound, 0));
}

JOB(feed_job) {
    for (size_t i = 0; i < ASKED->length; i++) feed(&ASKED->self->state, ASKED->tokens[i]);
}

JOB(draft_job) {
    token_buffer *drafted = &ASKED->self->scratch;
    drafted->count = 0;
    drafted->count = draft(&ASKED->self->state, reserve(drafted, ASKED->most), ASKED->most);
}

JOB(merge_job) { merge_context(&ASKED->self->state); }

static inline bool read_id(PyObject *item, token *id) {
    int overflow;
    long value = PyLong_CheckExact(item) ? PyLong_AsLongAndOverflow(item, &overflow) : -1;
    return *id = value, value >= 0 && value <= INT32_MAX;
}

/* The usual inputs: an int, a short list of ints, or an array of 32-bit ids. For anything else,
 * or an id out of range, this feeds nothing and returns False, and Python looks into it. */
static PyObject *call_feed(PyObject *bound, PyObject *ids) {
    token few[64];
    job asked = {bound_stage(bound), .tokens = few, .length = 1};
    Py_buffer view = {0};
    bool is_usual = true;
    if (PyList_CheckExact(ids)) {
        is_usual = (asked.length = PyList_GET_SIZE(ids)) <= sizeof few / sizeof *few;
        for (size_t i = 0; is_usual && i < asked.length; i++)
            is_usual = read_id(PyList_GET_ITEM(ids, i), &few[i]);
    } else if (!PyObject_CheckBuffer(ids)) {
        is_usual = read_id(ids, few);
    } else if (PyObject_GetBuffer(ids, &view, PyBUF_ND | PyBUF_FORMAT) == 0) {
        is_usual = view.ndim <= 1 && (!strcmp(view.format, "i") || !strcmp(view.format, "I")) &&
                   (uintptr_t)view.buf % 4 == 0;
        asked.tokens = view.buf, asked.length = view.len / sizeof(token);
        for (size_t i = 0; is_usual && i < asked.length; i++) is_usual = asked.tokens[i] >= 0;
    } else {
        PyErr_Clear(), is_usual = false;
    }
    outcome found = is_usual ? run(feed_job, asked) : SOUND;
    PyBuffer_Release(&view);
    return found == SOUND ? PyBool_FromLong(is_usual) : PyErr_NoMemory();
}

/* None if `most` is not an int in range. */
static PyObject *call_draft(PyObject *bound, PyObject *most) {
    stage *self = bound_stage(bound);
    token limit;
    if (!read_id(most, &limit) || limit > LONGEST_DRAFT) Py_RETURN_NONE;
    if (run(draft_job, (job){self, .most = limit}) != SOUND) return PyErr_NoMemory();
    /* Making a list can start the garbage collector and so another thread: take the draft away
     * first. */
    token_buffer drafted = self->scratch;
    self->scratch = (token_buffer){0};
    PyObject *list = PyList_New(drafted.count);
    for (size_t i = 0; list && i < drafted.count; i++) {
        PyObject *id = PyLong_FromLong(drafted.items[i]);
        if (id) PyList_SET_ITEM(list, i, id);
        else Py_CLEAR(list);
    }
    if (self->scratch.items) release(&self->scratch);
    self->scratch = drafted;
    return list;
}

static PyObject *call_finish(PyObject *bound, PyObject *remember) {
    stage *self = bound_stage(bound);
    outcome found = remember == Py_True ? run(merge_job, (job){.self = self}) : SOUND;
    clear_context(&self->state);
    return found == SOUND ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

static PyObject *bind_calls(PyObject *module, PyObject *bound) {
    static PyMethodDef calls[] = {{"feed", call_feed, METH_O, NULL},
                                  {"draft", call_draft, METH_O, NULL},
                                  {"finish", call_finish, METH_O, NULL}};
    (void)module;
    return Py_BuildValue("NNN", PyCFunction_New(&calls[0], bound),
                         PyCFunction_New(&calls[1], bound), PyCFunction_New(&calls[2], bound));
}

PyMODINIT_FUNC PyInit_calls(void) {
    static PyMethodDef methods[] = {{"bind", bind_calls, METH_VARARGS, NULL}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "calls", .m_methods = methods};
    return PyModuleDef_Init(&module);
}
