/* arrays.h: numpy's C interface.
 *
 * Needs: a call of `PyArray_ImportNumPyAPI` before any other.
 * Gives: `new_array`, `zeros_if` and `data_of`. */
#pragma once
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <Python.h>
#include <numpy/arrayobject.h>
#include <stdbool.h>

/* Its items are not set. */
static inline PyObject *new_array(int dimensions, const npy_intp *shape, int type) {
    return PyArray_SimpleNew(dimensions, shape, type);
}

/* None if it is not needed. */
static inline PyObject *zeros_if(bool needed, int dimensions, const npy_intp *shape, int type) {
    return needed ? PyArray_ZEROS(dimensions, shape, type, 0) : Py_NewRef(Py_None);
}

/* NULL for None, and for an array that could not be made. */
static inline void *data_of(PyObject *array) {
    return array && array != Py_None ? PyArray_DATA((PyArrayObject *)array) : NULL;
}
