#include "arguments.h"

static bool refuse(const char *message) {
    PyErr_SetString(PyExc_TypeError, message);
    return false;
}

PyObject *hold(PyObject *held, PyObject *object) {
    bool kept = object && PyList_Append(held, object) == 0;
    Py_XDECREF(object);
    return kept ? object : NULL;
}

void *hold_memory(PyObject *held, size_t count, size_t size) {
    if (count >= (size_t)PY_SSIZE_T_MAX / size) return PyErr_NoMemory();
    size_t bytes = (count + 1) * size; /* an empty bytearray's address is not aligned */
    PyObject *memory = hold(held, PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)bytes));
    return memory ? memset(PyByteArray_AS_STRING(memory), 0, bytes) : NULL;
}

static covey_type type_of(const Py_buffer *view) {
    switch (view->format[0] && !view->format[1] ? view->format[0] : 0) {
    case 'B': return COVEY_U8;
    case 'i':
    case 'l':
    case 'q': return view->itemsize == 4 ? COVEY_I32 : COVEY_I64;
    case 'f': return COVEY_F32;
    case 'd': return COVEY_F64;
    default: return COVEY_CUSTOM;
    }
}

static const Py_buffer *view_of(PyObject *held, PyObject *object, int dimensions) {
    PyObject *memory = hold(held, PyMemoryView_FromObject(object));
    if (!memory) return NULL;
    const Py_buffer *view = PyMemoryView_GET_BUFFER(memory);
    if (view->ndim == dimensions && type_of(view) != COVEY_CUSTOM &&
        PyBuffer_IsContiguous(view, 'A') && (uintptr_t)view->buf % (size_t)view->itemsize == 0)
        return view;
    PyErr_Format(PyExc_TypeError, "expected a packed, aligned %d-D array of native numbers",
                 dimensions);
    return NULL;
}

bool read_array(PyObject *held, PyObject *object, array *out) {
    const Py_buffer *view = view_of(held, object, 1);
    if (view) *out = (array){view->buf, (size_t)view->shape[0], type_of(view)};
    return view;
}

bool read_vector(PyObject *held, PyObject *object, covey_type type, size_t count, void *values) {
    array found = {NULL, count, type};
    if (object != Py_None && !read_array(held, object, &found)) return false;
    memcpy(values, &found.values, sizeof found.values);
    return (found.type == type && found.count == count) ||
           refuse("an array has the wrong type or length");
}

static bool read_part(PyObject *held, PyObject *matrix, const char *name, array *out) {
    PyObject *part = hold(held, PyObject_GetAttrString(matrix, name));
    return part && read_array(held, part, out);
}

static bool is_index(covey_type type) { return type == COVEY_I32 || type == COVEY_I64; }

/* The learners check the indices, but cannot know how long the arrays are. */
static bool holds_all_entries(array starts, size_t lines, size_t entries) {
    if (starts.count != lines + 1) return false;
    int64_t end = starts.type == COVEY_I32 ? ((const int32_t *)starts.values)[lines]
                                           : ((const int64_t *)starts.values)[lines];
    return (uint64_t)end <= entries;
}

static bool read_sparse(PyObject *held, PyObject *object, covey_matrix *matrix) {
    PyObject *shape = hold(held, PyObject_GetAttrString(object, "shape"));
    PyObject *format = shape ? hold(held, PyObject_GetAttrString(object, "format")) : NULL;
    Py_ssize_t rows, columns;
    const char *layout;
    array values, starts, indices;
    if (!format || !PyArg_Parse(shape, "(nn)", &rows, &columns) ||
        !PyArg_Parse(format, "s", &layout) || !read_part(held, object, "data", &values) ||
        !read_part(held, object, "indptr", &starts) ||
        !read_part(held, object, "indices", &indices))
        return false;
    bool by_rows = !strcmp(layout, "csr");
    if (!by_rows && strcmp(layout, "csc") != 0) return refuse("expected a CSR or CSC matrix");
    if (rows < 0 || columns < 0 || !is_index(starts.type) || !is_index(indices.type) ||
        !holds_all_entries(starts, (size_t)(by_rows ? rows : columns),
                           Py_MIN(values.count, indices.count))) {
        raise_status(covey_set_error(COVEY_ERR_DATA, "the sparse matrix's arrays do not agree"));
        return false;
    }
    *matrix = (covey_matrix){.rows = (size_t)rows,
                             .columns = (size_t)columns,
                             .layout = by_rows ? COVEY_SPARSE_ROWS : COVEY_SPARSE_COLUMNS,
                             .type = values.type,
                             .values = values.values,
                             .starts = starts.values,
                             .indices = indices.values,
                             .start_type = starts.type,
                             .index_type = indices.type};
    return true;
}

bool read_matrix(PyObject *held, PyObject *object, covey_matrix *matrix) {
    if (!PyObject_CheckBuffer(object)) return read_sparse(held, object, matrix);
    const Py_buffer *view = view_of(held, object, 2);
    if (!view) return false;
    *matrix = (covey_matrix){.rows = (size_t)view->shape[0],
                             .columns = (size_t)view->shape[1],
                             .layout = PyBuffer_IsContiguous(view, 'C') ? COVEY_DENSE_ROWS
                                                                        : COVEY_DENSE_COLUMNS,
                             .type = type_of(view),
                             .values = view->buf};
    return true;
}
