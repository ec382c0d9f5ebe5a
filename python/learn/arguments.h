/* From Python's objects to the learners' structures. Functions that return bool set an exception
 * when they return false. */
#ifndef COVEY_PYTHON_LEARN_ARGUMENTS_H
#define COVEY_PYTHON_LEARN_ARGUMENTS_H

#include "errors.h"

#include "data/options.h"

#include <covey/data.h>

/* `held` is a list that lasts as long as a call, and keeps alive all that the call points into.
 * This moves a new reference there, and returns it or NULL. */
PyObject *hold(PyObject *held, PyObject *object);

/* Zeroed memory that lasts as long as `held`. */
void *hold_memory(PyObject *held, size_t count, size_t size);

typedef struct array {
    const void *values;
    size_t count;
    covey_type type;
} array;

/* A packed, aligned array of numbers. */
bool read_array(PyObject *held, PyObject *object, array *out);

/* The same, of a known type and length. None gives NULL. */
bool read_vector(PyObject *held, PyObject *object, covey_type type, size_t count, void *values);

/* A dense array in C or Fortran order, or a SciPy matrix in CSR or CSC. */
bool read_matrix(PyObject *held, PyObject *object, covey_matrix *matrix);

/* Sets the members of `options` that the dict names by the table's keywords. None leaves a member's
 * default. Texts point into the dict's values, or into `held`. */
bool read_keywords(PyObject *held, PyObject *dict, const option_row *table, void *options);

#endif
