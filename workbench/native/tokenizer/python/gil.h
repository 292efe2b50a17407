/* gil.h: release the GIL during a long call, and still notice Ctrl-C.
 * Python runs signal handlers only on its main thread, with the GIL. So that thread takes the GIL
 * back ten times a second, and if a handler raises, every thread of the call stops.
 *
 * Needs: nothing.
 * Gives: `python_call`, `start_call`, `release_gil`, `restore_gil`, `should_stop` and
 *        `watch_for_signals`. */
#pragma once
#include <Python.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "memory/buffer.h"

/* Below this many characters, releasing the GIL and getting it back costs more than it gives. */
#define WORTH_RELEASING 8192
/* A call on fewer is over before anyone would notice. */
#define WORTH_INTERRUPTING (1 << 18)
#define SECONDS_TO_FIRST_CHECK 0.01
#define SECONDS_BETWEEN_CHECKS 0.1

typedef struct {
    size_t characters;
    bool interruptible;
    pthread_t caller;
    PyThreadState *saved; /* while the GIL is released */
    double next_check;
    atomic_bool stopped;  /* a handler has raised, and its exception is pending */
} python_call;

static inline double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

/* The attribute, or NULL. Takes over the reference to `object`, which may be NULL too. */
static PyObject *take_attribute(PyObject *object, const char *name) {
    PyObject *attribute = object ? PyObject_GetAttrString(object, name) : NULL;
    Py_XDECREF(object);
    return attribute;
}

/* Another thread has no handlers to run, so it must not wait for the GIL in vain.
 * False, with an exception set, on failure. */
static bool enable_interrupts_on_main_thread(python_call *call) {
    PyObject *threading = PyImport_ImportModule("threading");
    if (!threading) return false;
    PyObject *ident = take_attribute(PyObject_CallMethod(threading, "main_thread", NULL), "ident");
    Py_DECREF(threading);
    if (!ident) return false;
    call->interruptible = PyLong_AsUnsignedLongMask(ident) == PyThread_get_thread_ident();
    Py_DECREF(ident);
    call->caller = pthread_self();
    call->next_check = seconds_now() + SECONDS_TO_FIRST_CHECK;
    return true;
}

/* False, with an exception set, on failure. */
static inline bool start_call(python_call *call, size_t characters) {
    *call = (python_call){.characters = characters};
    if (characters < WORTH_INTERRUPTING) return true;
    return enable_interrupts_on_main_thread(call);
}

static inline void release_gil(python_call *call) {
    if (call->characters >= WORTH_RELEASING) call->saved = PyEval_SaveThread();
}

static inline void restore_gil(python_call *call) {
    if (call->saved) PyEval_RestoreThread(call->saved);
    call->saved = NULL;
}

/* For any thread of the call, while the GIL is released. */
static bool should_stop(python_call *call) {
    if (!call->interruptible) return false;
    if (call->stopped) return true;
    if (!pthread_equal(call->caller, pthread_self())) return false;
    if (seconds_now() < call->next_check) return false;
    restore_gil(call);
    if (PyErr_CheckSignals() < 0) call->stopped = true;
    release_gil(call);
    call->next_check = seconds_now() + SECONDS_BETWEEN_CHECKS;
    return call->stopped;
}

static void fail_if_stopped(void *call) {
    if (should_stop(call)) fail(INTERRUPTED);
}

/* From here to the end of this thread's attempt, `allow_interrupt` asks `should_stop`. */
static inline void watch_for_signals(supervisor *by, python_call *call) {
    by->check = call->interruptible ? fail_if_stopped : NULL;
    by->context = call;
    supervise(by);
}
