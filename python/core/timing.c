/* Phases, and the report of where the time went. */
#include "core/group.h"

#include <covey/timing.h>

/* These never wait, so they keep the GIL: a timer must not hand the core to another thread. */
static bool is_usable(resource *self) {
    return family_check_free(self->family) && resource_check_open(self);
}

static PyObject *none_or_raise(covey_status status) {
    return status == COVEY_OK ? Py_NewRef(Py_None) : raise_status(status);
}

static PyObject *begin_phase(resource *self, PyObject *value) {
    const char *name;
    if (!PyArg_Parse(value, "s:phase", &name) || !is_usable(self)) return NULL;
    return none_or_raise(covey_phase_begin(self->group, name));
}

static PyObject *end_phase(resource *self, PyObject *Py_UNUSED(nothing)) {
    return is_usable(self) ? none_or_raise(covey_phase_end(self->group)) : NULL;
}

static PyObject *reset(resource *self, PyObject *Py_UNUSED(nothing)) {
    if (!is_usable(self)) return NULL;
    covey_timing_reset(self->group);
    Py_RETURN_NONE;
}

static PyObject *gather(resource *self, PyObject *Py_UNUSED(nothing)) {
    covey_timing *timing = NULL;
    if (!CALL(self, covey_timing_gather(self->group, &timing))) return NULL;
    char *json = covey_timing_json(timing), *table = covey_timing_table(timing);
    PyObject *result = json && table ? Py_BuildValue("yy", json, table) : PyErr_NoMemory();
    free(json);
    free(table);
    covey_timing_free(timing);
    return result;
}

PyMethodDef timing_methods[] = {
    {"_begin_phase", (PyCFunction)begin_phase, METH_O, NULL},
    {"_end_phase", (PyCFunction)end_phase, METH_NOARGS, NULL},
    {"_timing", (PyCFunction)gather, METH_NOARGS, NULL},
    {"reset_timing", (PyCFunction)reset, METH_NOARGS,
     "reset_timing($self, /)\n--\n\nZeroes this rank's counts and times."},
    {0},
};
