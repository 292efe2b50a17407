/* direct.h: `Tokenizer.encode` with no Python frame, which takes a tenth of a short query's time.
 *
 * Needs: library.h's `encode`.
 * Gives: `bind_direct`, which takes what `bind` does, and the method for all other arguments. */
#pragma once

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
