/* The functions of covey._learn, whose signatures are in _learn.pyi. See arguments.h for `held`. */
#ifndef COVEY_PYTHON_LEARN_MODULE_H
#define COVEY_PYTHON_LEARN_MODULE_H

#include "arguments.h"
#include "job.h"

PyObject *nmf_fit(PyObject *held, PyObject *args);

PyObject *linear_fit(PyObject *held, PyObject *args);

PyObject *density_fit(PyObject *held, PyObject *args);
PyObject *density_predict(PyObject *held, PyObject *args);
bool density_add_names(PyObject *module);

PyObject *rate_fit(PyObject *held, PyObject *args);
PyObject *rate_save(PyObject *held, PyObject *args);
PyObject *rate_predict(PyObject *held, PyObject *args);

/* Arrays go back to Python as bytearrays, for numpy.frombuffer. With NULL, it is left unfilled. */
static inline PyObject *array_bytes(const void *values, size_t count, size_t size) {
    if (count > (size_t)PY_SSIZE_T_MAX / size) return PyErr_NoMemory();
    return PyByteArray_FromStringAndSize(values, (Py_ssize_t)(count * size));
}

#endif
