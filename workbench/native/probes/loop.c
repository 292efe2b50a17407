/* loop.c: the one loop that calls every subject. It is C so that it adds only a clock read to
 * each call, the same for all. Freeing the result is part of the call, as it is for a user.
 * cffi lets go of the GIL and cannot pass objects, so they come as addresses. */
#include <Python.h>
#include <stdint.h>
#include <sys/resource.h>

#include "probes/clock.h"

/* A probe's switch: called with 1 just before the first call and with 0 just after the last. */
typedef void (*window_switch)(int open);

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

static uint64_t faults_so_far(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_minflt;
}

/* What else happened while `time_calls` ran. Each call adds to it. */
typedef struct {
    uint64_t wall_ns, cpu_ns, page_faults;
} usage;

/* Time each input until they or the budget run out, and return how many were timed. */
size_t time_calls(void *call, void *inputs, void *errors, uint64_t budget_ns, uint64_t *ns,
                  usage *used) {
    PyGILState_STATE gil = PyGILState_Ensure();
    size_t count = (size_t)PyList_GET_SIZE((PyObject *)inputs), done = 0;
    uint64_t cpu_ns = read_ns(CLOCK_PROCESS_CPUTIME_ID), faults = faults_so_far();
    uint64_t start = now_ns(), before = start;
    while (done < count && before - start < budget_ns) {
        if (!call_once(call, PyList_GET_ITEM((PyObject *)inputs, done), errors)) break;
        uint64_t after = now_ns();
        ns[done] = after - before;
        done++;
        before = after;
    }
    used->wall_ns += before - start;
    used->page_faults += faults_so_far() - faults;
    used->cpu_ns += read_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns;
    PyGILState_Release(gil);
    return done;
}

/* Call on each input, with no clock. A probe's window, if there is one, opens after the first
 * `lead_in` calls: going back to Python in between would disturb the caches that they warmed. */
void make_calls(void *call, void *inputs, void *errors, void *window, size_t lead_in) {
    PyGILState_STATE gil = PyGILState_Ensure();
    size_t count = (size_t)PyList_GET_SIZE((PyObject *)inputs), done = 0;
    for (; done < count; done++) {
        if (window && done == lead_in) ((window_switch)window)(1);
        if (!call_once(call, PyList_GET_ITEM((PyObject *)inputs, done), errors)) break;
    }
    if (window && done >= lead_in) ((window_switch)window)(0);
    PyGILState_Release(gil);
}

/* For the tracer, which takes over in `between`, chooses the `next` input, and ends the process. */
void call_in_steps(void *call, void *inputs, void *errors, void *between, void *next) {
    PyGILState_STATE gil = PyGILState_Ensure();
    do ((void (*)(void))between)();
    while (call_once(call, PyList_GET_ITEM((PyObject *)inputs, *(uint64_t *)next), errors));
    PyGILState_Release(gil);
}
