/* entry.h: what the thin Python entry points share. A call through cffi would copy the string
 * as UTF-8, which takes as long as encoding a short query; these read it where it lies.
 * Each is a second extension module inside the cffi binary.
 *
 * Needs: nothing.
 * Gives: `view_string`, `bound_address`, and `raise_failure` with its kin. */
#pragma once
#include <Python.h>

#include "tokenizer/text/text.h"

#define MAX_TEXT_LENGTH ((size_t)1 << 29)

/* Say which item of a batch the pending exception is about. */
static inline void name_item(size_t item, size_t count) {
    if (count < 2 || PyErr_ExceptionMatches(PyExc_MemoryError)) return;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_Format(type, "item %zu of the batch: %S", item, value);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
}

/* Set the exception for one of `count` items. One that Python itself raised stays as it is. */
static inline PyObject *raise_for_item(failure cause, size_t item, size_t count) {
    static const char *const messages[] = {
        [TOO_LONG] = "the text is too long: the limit is 536,870,912 characters, and "
                     "2,147,483,648 once normalized or for the ids of one thread's batch",
        [LONE_SURROGATE] = "the text holds a lone surrogate (U+D800 to U+DFFF), so it is not "
                           "valid Unicode",
        [NO_UNKNOWN_TOKEN] = "the text holds a character that is not in the vocabulary, and the "
                             "model has no unknown token (`unk_id` or `unk_token`)",
        [PATTERN_FAILED] = "a regular expression of the tokenizer backtracks without end",
        [NO_SECOND_TEXT] = "the truncation strategy 'only_second' needs a pair of texts",
        [TOO_SHORT_TO_TRUNCATE] = "the text to truncate is too short: nothing of it would remain "
                                  "within max_length",
    };
    if (cause == INTERRUPTED || PyErr_Occurred()) return NULL;
    if (cause == OUT_OF_MEMORY) return PyErr_NoMemory();
    PyErr_SetString(PyExc_ValueError, messages[cause]);
    name_item(item, count);
    return NULL;
}

static inline PyObject *raise_failure(failure cause) { return raise_for_item(cause, 0, 1); }

/* A call is bound to a tuple: the address of its state, and whatever keeps that alive. */
static inline void *bound_address(PyObject *bound) {
    return PyLong_AsVoidPtr(PyTuple_GET_ITEM(bound, 0));
}

/* False, with an exception set, if `object` is no text that we can encode. */
static inline bool view_string(PyObject *object, text_view *text) {
    if (!PyUnicode_Check(object)) {
        PyErr_Format(PyExc_TypeError, "the text must be a str, not %s", Py_TYPE(object)->tp_name);
        return false;
    }
#if PY_VERSION_HEX < 0x030C0000
    if (PyUnicode_READY(object) < 0) return false;
#endif
    *text =
        (text_view){PyUnicode_DATA(object), PyUnicode_GET_LENGTH(object), PyUnicode_KIND(object)};
    if (text->length > MAX_TEXT_LENGTH) {
        raise_failure(TOO_LONG);
        return false;
    }
    return true;
}
