/* Arguments of METH_FASTCALL methods. A function that returns false has raised an exception. */
#ifndef COVEY_PYTHON_ARGUMENTS_H
#define COVEY_PYTHON_ARGUMENTS_H

#include "errors.h"

#include <stdbool.h>

#define FAST_PARAMETERS PyObject *const *args, Py_ssize_t positional, PyObject *keywords
#define FAST_ARGUMENTS args, positional, keywords
#define FAST_METHOD(name, function, doc)                                                           \
    { name, (PyCFunction)(void (*)(void))(function), METH_FASTCALL | METH_KEYWORDS, doc }

enum { MAX_PARAMETERS = 7 };

typedef struct signature {
    const char *function;
    int required;
    const char *names[MAX_PARAMETERS + 1];
} signature;

/* Fills values[i] for names[i], with NULL for an optional argument that is absent or None. */
bool arguments_parse(const signature *expected, FAST_PARAMETERS, PyObject *values[MAX_PARAMETERS]);

/* These leave *result alone if `value` is NULL. */
bool argument_int(PyObject *value, int *result);
bool argument_size(PyObject *value, size_t *result);
bool argument_flag(PyObject *value, bool *result);

/* Raises covey.ArgumentError and returns false. */
#define REFUSE(...) (raise_status(covey_set_error(COVEY_ERR_ARGUMENT, __VA_ARGS__)), false)

#endif
