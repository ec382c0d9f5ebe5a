/* Memory from covey_alloc, as a buffer. It holds the family's keeper, so it outlives the group. */
#include "core/group.h"

typedef struct block {
    PyObject ob_base;
    PyObject *keeper;
    void *memory;
    size_t bytes;
} block;

static PyObject *allocate(resource *group, PyObject *size) {
    size_t bytes = 0;
    if (!argument_size(size, &bytes) || !resource_check_open(group)) return NULL;
    PyObject *keeper = family_keeper(group->family);
    block *self = keeper ? PyObject_New(block, &block_type) : NULL;
    if (!self) return NULL;
    self->keeper = Py_NewRef(keeper);
    self->memory = NULL;
    self->bytes = bytes;
    covey_status status = covey_alloc(keeper_group(keeper), bytes, &self->memory);
    if (status == COVEY_OK) return (PyObject *)self;
    Py_DECREF(self);
    return raise_status(status);
}

static void deallocate(block *self) {
    covey_free(keeper_group(self->keeper), self->memory);
    Py_DECREF(self->keeper);
    PyObject_Free(self);
}

static int get_buffer(block *self, Py_buffer *view, int flags) {
    return PyBuffer_FillInfo(view, (PyObject *)self, self->memory, (Py_ssize_t)self->bytes, false,
                             flags);
}

PyMethodDef shared_methods[] = {{"_allocate", (PyCFunction)allocate, METH_O, NULL}, {0}};

PyTypeObject block_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "covey._core.Block",
    .tp_basicsize = sizeof(block),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_dealloc = (destructor)deallocate,
    .tp_as_buffer = &(PyBufferProcs){.bf_getbuffer = (getbufferproc)get_buffer},
};
