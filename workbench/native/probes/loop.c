/* loop.c: the one loop that calls every subject. It is C so that it adds only a clock read to
 * each call, the same for all. Freeing the result is part of the call, as it is for a user.
 * cffi lets go of the GIL and cannot pass objects, so they come as addresses. */
#include <Python.h>
#include <stdint.h>
#include <time.h>

/* A probe's switch: called with 1 just before the first call and with 0 just after the last. */
typedef void (*window_switch)(int open);

static inline uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Returns 0 if the subject raised, with the exception appended to `errors`. */
static inline int call_once(PyObject *call, PyObject *input, PyObject *errors) {
    PyObject *result = PyObject_CallOneArg(call, input);
    if (result) {
        Py_DECREF(result);
        return 1;
    }
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    PyList_Append(errors, error);
    Py_XDECREF(type);
    Py_XDECREF(error);
    Py_XDECREF(traceback);
    return 0;
}

/* Time each input until they or the budget run out, and return how many were timed. */
size_t time_calls(void *call, void *inputs, void *errors, uint64_t budget_ns, uint64_t *ns) {
    PyGILState_STATE gil = PyGILState_Ensure();
    size_t count = (size_t)PyList_GET_SIZE((PyObject *)inputs), done = 0;
    uint64_t start = now_ns(), before = start;
    while (done < count && before - start < budget_ns) {
        if (!call_once(call, PyList_GET_ITEM((PyObject *)inputs, done), errors)) break;
        uint64_t after = now_ns();
        ns[done++] = after - before;
        before = after;
    }
    PyGILState_Release(gil);
    return done;
}

/* Call on each input, with no clock, inside a probe's window if there is one. */
void make_calls(void *call, void *inputs, void *errors, void *window) {
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_ssize_t count = PyList_GET_SIZE((PyObject *)inputs);
    if (window) ((window_switch)window)(1);
    for (Py_ssize_t i = 0; i < count; i++)
        if (!call_once(call, PyList_GET_ITEM((PyObject *)inputs, i), errors)) break;
    if (window) ((window_switch)window)(0);
    PyGILState_Release(gil);
}
