/* Making, splitting and failing groups. */
#include "core/group.h"

#include <covey/embed.h>
#include <structmember.h>

/* The handle goes first: another thread's abort may look at it meanwhile. */
static bool release(resource *self) {
    covey_group *leaving = self->group;
    if (!family_check_free(self->family)) return false;
    self->handle = NULL;
    call_begin_unchecked(self);
    return call_end(self, covey_group_free(leaving));
}

/* Takes over `handle`. */
static PyObject *wrap(PyTypeObject *type, resource *parent, covey_group *handle) {
    static const resource_class class = {"group", release, release};
    group_object *self = (group_object *)resource_create(type, &class, parent);
    if (!self) {
        covey_group_free(handle);
        return NULL;
    }
    self->base.group = handle;
    self->rank = covey_rank(handle);
    self->size = covey_size(handle);
    self->hosts = covey_host_count(handle);
    if (!parent)
        covey_set_idle(handle, family_check_signals, self->base.family, SIGNAL_CHECK_SECONDS);
    return (PyObject *)self;
}

static PyObject *wrap_root(PyTypeObject *type, PyThreadState *thread, covey_status status,
                           covey_group *handle) {
    PyEval_RestoreThread(thread);
    return status == COVEY_OK ? wrap(type, NULL, handle) : raise_status(status);
}

static PyObject *open_launched(PyTypeObject *type, PyObject *Py_UNUSED(nothing)) {
    covey_group *handle = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    covey_status status = covey_group_open(&handle);
    return wrap_root(type, thread, status, handle);
}

static PyObject *join(PyTypeObject *type, PyObject *args) {
    const char *job;
    int rank, size;
    double seconds;
    if (!PyArg_ParseTuple(args, "siid:join", &job, &rank, &size, &seconds)) return NULL;
    covey_group *handle = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    covey_status status = covey_group_join(job, rank, size, seconds, &handle);
    return wrap_root(type, thread, status, handle);
}

static PyObject *from_mpi(PyTypeObject *type, PyObject *args) {
    const char *kind;
    int communicator;
    if (!PyArg_ParseTuple(args, "si:from_mpi", &kind, &communicator)) return NULL;
    covey_group *handle = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    covey_status status = covey_mpi_require(kind);
    if (status == COVEY_OK) status = covey_group_from_mpi_handle(communicator, &handle);
    return wrap_root(type, thread, status, handle);
}

static PyObject *for_threads(PyTypeObject *type, PyObject *count) {
    covey_group *handles[COVEY_MAX_HOST_RANKS];
    int ranks = 0;
    if (!argument_int(count, &ranks)) return NULL;
    covey_status status = covey_group_create_threads(ranks, handles);
    if (status != COVEY_OK) return raise_status(status);
    PyObject *groups = PyList_New(ranks);
    for (int rank = 0; rank < ranks; rank++) {
        if (!groups) {
            covey_group_free(handles[rank]);
            continue;
        }
        PyObject *each = wrap(type, NULL, handles[rank]);
        PyList_SET_ITEM(groups, rank, each);
        if (!each) Py_CLEAR(groups);
    }
    return groups;
}

static PyObject *split(resource *self, FAST_PARAMETERS) {
    static const signature expected = {"split", 1, {"colour", "key"}};
    PyObject *values[MAX_PARAMETERS];
    int colour = COVEY_NO_COLOUR, key = 0;
    covey_group *part = NULL;
    if (!arguments_parse(&expected, FAST_ARGUMENTS, values) ||
        !argument_int(values[0] == Py_None ? NULL : values[0], &colour) ||
        !argument_int(values[1], &key) ||
        !CALL(self, covey_group_split(self->group, colour, key, &part)))
        return NULL;
    return part ? wrap(Py_TYPE(self), self, part) : Py_NewRef(Py_None);
}

static PyObject *stand_in(resource *self, PyObject *unused) {
    (void)unused;
    covey_group *twin = NULL;
    return CALL(self, covey_group_stand_in(self->group, &twin)) ? wrap(Py_TYPE(self), self, twin)
                                                                : NULL;
}

static PyObject *grid(resource *self, FAST_PARAMETERS) {
    static const signature expected = {"grid", 2, {"rows", "columns"}};
    PyObject *values[MAX_PARAMETERS];
    int rows = 0, columns = 0;
    covey_group *row = NULL, *column = NULL;
    if (!arguments_parse(&expected, FAST_ARGUMENTS, values) || !argument_int(values[0], &rows) ||
        !argument_int(values[1], &columns) ||
        !CALL(self, covey_group_grid(self->group, rows, columns, &row, &column)))
        return NULL;
    PyObject *row_group = wrap(Py_TYPE(self), self, row);
    if (row_group) return Py_BuildValue("NN", row_group, wrap(Py_TYPE(self), self, column));
    covey_group_free(column);
    return NULL;
}

static PyObject *set_deadline(resource *self, PyObject *value) {
    double seconds = value == Py_None ? 0 : PyFloat_AsDouble(value);
    return none_if(!PyErr_Occurred() && CALL(self, covey_set_deadline(self->group, seconds)));
}

static PyObject *abort_method(resource *self, PyObject *args) {
    const char *reason = NULL;
    if (!PyArg_ParseTuple(args, "|s:abort", &reason)) return NULL;
    if (!self->handle || family_is_inherited(self->family)) Py_RETURN_NONE;
    if (self->family->calls == 0) {
        covey_abort(self->group, reason);
        Py_RETURN_NONE;
    }
    PyObject *keeper = family_keeper(self->family);
    if (keeper) covey_abort(keeper_group(keeper), reason);
    return none_if(keeper);
}

static PyMethodDef methods[] = {
    {"_open", (PyCFunction)open_launched, METH_NOARGS | METH_CLASS, NULL},
    {"_join", (PyCFunction)join, METH_VARARGS | METH_CLASS, NULL},
    {"_from_mpi", (PyCFunction)from_mpi, METH_VARARGS | METH_CLASS, NULL},
    {"_for_threads", (PyCFunction)for_threads, METH_O | METH_CLASS, NULL},
    {"_stand_in", (PyCFunction)stand_in, METH_NOARGS, NULL},
    FAST_METHOD("split", split,
                "split($self, colour, key=0)\n--\n\n"
                "Ranks of one colour form a group, ordered by key. The colour None gives None."),
    FAST_METHOD("grid", grid,
                "grid($self, rows, columns)\n--\n\nThis rank's row group and column group."),
    {"set_deadline", (PyCFunction)set_deadline, METH_O,
     "set_deadline($self, seconds, /)\n--\n\n"
     "A wait in which nothing moves for this long fails the group. None waits for ever."},
    {"abort", (PyCFunction)abort_method, METH_VARARGS,
     "abort($self, reason='no reason given', /)\n--\n\n"
     "Fails the group on every rank. Any thread may call it."},
    {0},
};

static PyMemberDef members[] = {
    {"rank", T_INT, offsetof(group_object, rank), READONLY, "This rank's number, from 0."},
    {"size", T_INT, offsetof(group_object, size), READONLY, "The number of ranks."},
    {"hosts", T_INT, offsetof(group_object, hosts), READONLY, "The number of hosts."},
    {0},
};

PyTypeObject group_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "covey._core.Group",
    .tp_basicsize = sizeof(group_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_base = &resource_type,
    .tp_methods = methods,
    .tp_members = members,
};
