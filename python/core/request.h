/* The buffers of one call, and the request that holds them if the call does not block. */
#ifndef COVEY_PYTHON_REQUEST_H
#define COVEY_PYTHON_REQUEST_H

#include "core/array.h"
#include "core/resource.h"

#include <covey/message.h>

typedef struct transfer {
    array in, out;
    PyObject *result; /* borrowed from `out` or `in`; NULL gives None */
    bool is_scalar;   /* the result is the one item of `result` */
    bool is_receive;  /* the result is the envelope */
    covey_envelope envelope;
} transfer;

/* Takes `out` as the output, or else makes `rows` rows like those of `like`; checks it either way.
 */
bool transfer_set_output(transfer *self, PyObject *out, const array *like, size_t rows,
                         bool zeroed);

/* Makes the call of covey, without the GIL. With a NULL `request` it blocks. */
typedef covey_status transfer_fn(resource *owner, transfer *buffers, const void *arguments,
                                 covey_request **request);

/* Takes over the buffers. Returns the result if it `blocks`, and otherwise a request. */
PyObject *transfer_run(transfer *self, resource *owner, transfer_fn *start, const void *arguments,
                       bool blocks);

/* Releases the buffers of a call that was refused, and returns NULL. */
PyObject *transfer_drop(transfer *self);

extern PyTypeObject request_type, *envelope_type;
extern PyStructSequence_Desc envelope_fields;
PyObject *envelope_create(const covey_envelope *envelope);

PyObject *request_wait_any(PyObject *module, PyObject *requests);
PyObject *request_test_any(PyObject *module, PyObject *requests);

#endif
