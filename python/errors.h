/* Turns a covey_status into an exception of covey._errors. Include this header first. */
#ifndef COVEY_PYTHON_ERRORS_H
#define COVEY_PYTHON_ERRORS_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <covey/status.h>

/* Raises `status` with the calling thread's message, and returns NULL. Needs the GIL. An exception
 * that is set already, by a callback or by Ctrl-C, is the cause of the failure and stays. */
static inline PyObject *raise_status(covey_status status) {
    if (PyErr_Occurred()) return NULL;
    /* Copied first, since the import may run code that calls covey. */
    PyObject *message =
        PyUnicode_DecodeUTF8(covey_error(), (Py_ssize_t)strlen(covey_error()), "backslashreplace");
    PyObject *errors = message ? PyImport_ImportModule("covey._errors") : NULL;
    PyObject *class = errors ? PyObject_CallMethod(errors, "for_status", "i", (int)status) : NULL;
    if (class) PyErr_SetObject(class, message);
    Py_XDECREF(class);
    Py_XDECREF(errors);
    Py_XDECREF(message);
    return NULL;
}

#endif
