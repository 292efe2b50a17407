/* decode.h: `Tokenizer.decode`, from Python's ids to a `str`. It holds the GIL throughout.
 *
 * Needs: what library/rows.h needs.
 * Gives: `decode`, and `later_token` for a stream. */
#pragma once
#include "tokenizer/python/arrays.h"
#include "tokenizer/python/encoder.h"
#include "tokenizer/python/entry.h"

typedef struct {
    encoder *self;
    PyObject *ids, *text; /* `text` stays NULL unless it is made */
    decoding decoding;
} decode_call;

/* Its value if it is an `int` below 2^30, as every id of a vocabulary is. Else negative. */
static inline long small_id(PyObject *object) {
    if (!PyLong_CheckExact(object)) return -1;
    PyLongObject *number = (PyLongObject *)object;
#if PY_VERSION_HEX < 0x030C0000
    if (unlikely(Py_SIZE(number) != 1)) return Py_SIZE(number) ? -1 : 0;
    return number->ob_digit[0];
#else
    return PyUnstable_Long_IsCompact(number) ? PyUnstable_Long_CompactValue(number) : -1;
#endif
}

/* The rows that models and `encode` give. */
static bool read_array(PyArrayObject *array, u32_buffer *copy, decoding *job) {
    if (PyArray_NDIM(array) != 1 || !PyArray_ISCARRAY_RO(array)) return false;
    size_t count = PyArray_DIM(array, 0);
    job->count = count;
    job->ids = PyArray_DATA(array);
    if (PyArray_TYPE(array) == NPY_UINT32) return true;
    int64_t bits = 0;
    if (PyArray_TYPE(array) == NPY_INT32) {
        const int32_t *items = PyArray_DATA(array);
        for (size_t i = 0; i < count; i++) bits |= items[i];
        return bits >= 0;
    }
    if (PyArray_TYPE(array) != NPY_INT64) return false;
    const int64_t *items = PyArray_DATA(array);
    uint32_t *ids = reserve(copy, count);
    for (size_t i = 0; i < count; i++) {
        ids[i] = items[i];
        bits |= items[i];
    }
    job->ids = ids;
    return bits >> 32 == 0;
}

/* False for what Python must convert, or refuse. */
static bool read_ids_of(PyObject *row, u32_buffer *copy, decoding *job) {
    if (!PyList_CheckExact(row) && !PyTuple_CheckExact(row))
        return PyArray_Check(row) && read_array((PyArrayObject *)row, copy, job);
    size_t count = PySequence_Fast_GET_SIZE(row);
    uint32_t *ids = reserve(copy, count);
    PyObject **items = PySequence_Fast_ITEMS(row);
    for (size_t i = 0; i < count; i++) {
        long id = small_id(items[i]);
        if (unlikely(id < 0)) return false;
        ids[i] = id;
    }
    job->ids = ids;
    job->count = count;
    return true;
}

static PyObject *ascii_string(const uint8_t *text, size_t size) {
    PyObject *string = PyUnicode_New(size, 0x7F);
    if (string) memcpy(PyUnicode_1BYTE_DATA(string), text, size);
    return string;
}

/* `text` is padded, valid and not ASCII. A `str` must be as narrow as its characters allow. */
static PyObject *wide_string(const uint8_t *text, size_t size, u32_buffer *scratch) {
    uint32_t *codes = reserve(scratch, size), bits;
    size_t count = to_code_points(text, size, codes, &bits);
    PyObject *string = PyUnicode_New(count, MIN(bits, 0x10FFFF));
    if (!string) return NULL;
    uint8_t *bytes = PyUnicode_DATA(string);
    uint16_t *shorts = PyUnicode_DATA(string);
    if (bits > 0xFFFF) memcpy(bytes, codes, count * sizeof *codes);
    else if (bits > 0xFF) for (size_t i = 0; i < count; i++) shorts[i] = codes[i];
    else for (size_t i = 0; i < count; i++) bytes[i] = codes[i];
    return string;
}

static void make_text(void *argument) {
    decode_call *call = argument;
    decoding *job = &call->decoding;
    u32_buffer *scratch = &call->self->decoded_ids; /* for the ids, and then for the characters */
    if (!read_ids_of(call->ids, scratch, job) || !decode_ids(job)) {
        call->text = Py_NewRef(Py_None);
        return;
    }
    const uint8_t *text = job->text->items + job->dropped;
    size_t size = job->text->count - job->dropped;
    call->text = job->form == ASCII  ? ascii_string(text, size)
                 : job->form == UTF8 ? wide_string(text, size, scratch)
                                     : PyUnicode_DecodeUTF8((const char *)text, size, "replace");
}

/* Returns None if Python has to convert the ids, or run steps. */
static PyObject *decode(PyObject *bound, PyObject *const *arguments, Py_ssize_t count) {
    if (count != 2) return PyErr_Format(PyExc_TypeError, "decode takes ids and a flag");
    int skips_special = arguments[1] == Py_True ? 1 : PyObject_IsTrue(arguments[1]);
    if (skips_special < 0) return NULL;
    encoder *self = bound_address(bound);
    unsigned skipped = NO_SUCH_TOKEN | (skips_special ? SPECIAL_TOKEN : 0);
    decoding job = {self->decoder, .skipped_kinds = skipped, .text = &self->decoded_text};
    decode_call call = {self, arguments[0], NULL, job};
    failure cause = attempt(make_text, &call);
    size_t kept = allocated_for(self->decoded_ids.capacity) * sizeof(uint32_t) +
                  allocated_for(self->decoded_text.capacity);
    if (unlikely(kept > MAX_KEPT_BYTES)) release_decoder_buffers(self);
    return cause ? raise_failure(cause) : call.text;
}

/* A stream's usual step: the text that an ordinary token, not the first, completes. None for any
 * other. The second argument is a bytearray that holds part of a character between calls. */
static PyObject *later_token(PyObject *bound, PyObject *const *arguments, Py_ssize_t count) {
    if (count != 2 || !PyByteArray_Check(arguments[1]) || PyByteArray_GET_SIZE(arguments[1]) > 3)
        return PyErr_Format(PyExc_TypeError, "it takes an id and part of a character");
    const decoder_tables *tables = ((encoder *)bound_address(bound))->decoder;
    long id = small_id(arguments[0]);
    if (id < 0 || kind_of(tables, id) != ORDINARY_TOKEN || !tables->places[id]) Py_RETURN_NONE;
    PyObject *partial = arguments[1];
    Py_ssize_t held = PyByteArray_GET_SIZE(partial), used;
    Py_ssize_t size = held + tables->starts[id + 1] - tables->starts[id];
    char bytes[3 + SHORT_TOKEN];
    for (Py_ssize_t i = 0; i < held; i++) bytes[i] = PyByteArray_AS_STRING(partial)[i];
    memcpy(bytes + held, tables->text + tables->starts[id], SHORT_TOKEN);
    PyObject *text = PyUnicode_DecodeUTF8Stateful(bytes, size, "replace", &used);
    if (!text || (!held && used == size)) return text;
    if (PyByteArray_Resize(partial, size - used) < 0) Py_CLEAR(text);
    else memcpy(PyByteArray_AS_STRING(partial), bytes + used, size - used);
    return text;
}
