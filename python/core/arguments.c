#include "core/arguments.h"

static bool place_keyword(const signature *expected, PyObject *name, PyObject *value,
                          PyObject **values) {
    for (int i = 0; expected->names[i]; i++) {
        if (PyUnicode_CompareWithASCIIString(name, expected->names[i]) != 0) continue;
        if (values[i]) {
            PyErr_Format(PyExc_TypeError, "%s() got %R twice", expected->function, name);
            return false;
        }
        values[i] = value;
        return true;
    }
    PyErr_Format(PyExc_TypeError, "%s() has no argument %R", expected->function, name);
    return false;
}

bool arguments_parse(const signature *expected, FAST_PARAMETERS, PyObject *values[MAX_PARAMETERS]) {
    if (positional > MAX_PARAMETERS || (positional && !expected->names[positional - 1])) {
        PyErr_Format(PyExc_TypeError, "%s() got too many arguments", expected->function);
        return false;
    }
    for (int i = 0; i < MAX_PARAMETERS; i++) values[i] = i < positional ? args[i] : NULL;
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++)
        if (!place_keyword(expected, PyTuple_GET_ITEM(keywords, i), args[positional + i], values))
            return false;
    for (int i = 0; i < MAX_PARAMETERS; i++) {
        if (i >= expected->required) {
            if (values[i] == Py_None) values[i] = NULL;
        } else if (!values[i]) {
            PyErr_Format(PyExc_TypeError, "%s() needs the argument '%s'", expected->function,
                         expected->names[i]);
            return false;
        }
    }
    return true;
}

bool argument_int(PyObject *value, int *result) {
    if (!value) return true;
    long number = PyLong_AsLong(value);
    if (number == -1 && PyErr_Occurred()) return false;
    if (number < INT_MIN || number > INT_MAX) return REFUSE("%ld is out of range", number);
    *result = (int)number;
    return true;
}

bool argument_size(PyObject *value, size_t *result) {
    if (!value) return true;
    Py_ssize_t number = PyNumber_AsSsize_t(value, PyExc_OverflowError);
    if (number == -1 && PyErr_Occurred()) return false;
    if (number < 0) return REFUSE("a count cannot be %zd", number);
    *result = (size_t)number;
    return true;
}

bool argument_flag(PyObject *value, bool *result) {
    if (!value) return true;
    int truth = PyObject_IsTrue(value);
    *result = truth > 0;
    return truth >= 0;
}
