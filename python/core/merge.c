/* Allmerge of bytes, by a Python function. */
#include "core/group.h"

#include <covey/merge.h>

typedef struct merger {
    family *family;
    PyObject *function;
} merger;

static void replace(covey_value *value, PyObject *bytes) {
    char *data;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(bytes, &data, &size) != 0) return;
    void *copy = malloc((size_t)size + 1);
    if (!copy) {
        PyErr_NoMemory();
        return;
    }
    free(value->data);
    *value = (covey_value){memcpy(copy, data, (size_t)size), (size_t)size};
}

static covey_status merge(covey_value *left, const void *right, size_t right_bytes, void *context) {
    merger *self = context;
    if (!callback_begin(self->family)) return callback_end();
    PyObject *merged =
        PyObject_CallFunction(self->function, "y#y#", left->data, (Py_ssize_t)left->bytes, right,
                              (Py_ssize_t)right_bytes);
    if (merged) replace(left, merged);
    Py_XDECREF(merged);
    return callback_end();
}

static PyObject *allmerge(resource *self, PyObject *args) {
    const char *data;
    Py_ssize_t size;
    merger context = {.family = self->family};
    covey_value all = {0};
    if (!PyArg_ParseTuple(args, "y#O", &data, &size, &context.function) ||
        !CALL(self, covey_allmerge(self->group, data, (size_t)size, merge, &context, &all)))
        return NULL;
    PyObject *result = PyBytes_FromStringAndSize(all.data, (Py_ssize_t)all.bytes);
    free(all.data);
    return result;
}

PyMethodDef merge_methods[] = {{"_allmerge", (PyCFunction)allmerge, METH_VARARGS, NULL}, {0}};
