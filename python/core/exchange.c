/* Exchange plans. A plan holds an array of no rows, which stands for its dtype and row shape. */
#include "core/group.h"
#include "core/request.h"

#include <covey/exchange.h>

static bool release(resource *self) {
    if (!call_begin(self)) return false;
    covey_exchange_free(self->plan);
    self->handle = NULL;
    return call_end(self, COVEY_OK);
}

/* One side of a plan: (length, counts, indices), where the last two are arrays of size_t or None.
 */
typedef struct side {
    Py_ssize_t length;
    Py_buffer counts, indices;
} side;

static covey_status make_plan(covey_group *group, size_t row_bytes, const side *in, const side *out,
                              covey_exchange **plan) {
    covey_index_lists send = {(size_t)in->length, in->counts.buf, in->indices.buf};
    covey_index_lists receive = {(size_t)out->length, out->counts.buf, out->indices.buf};
    if (!receive.counts)
        return covey_exchange_from_senders(group, row_bytes, &send, receive.indices, receive.length,
                                           plan);
    if (!send.counts)
        return covey_exchange_from_receivers(group, row_bytes, &receive, send.indices, send.length,
                                             plan);
    return covey_exchange_create(group, row_bytes, &send, &receive, plan);
}

/* Group.exchange_plan has made the arrays agree with each other and with the group's size. */
static PyObject *create(resource *group, PyObject *args) {
    static const resource_class class = {"plan", release, release};
    PyObject *model;
    Py_ssize_t row_bytes;
    side in, out;
    if (!PyArg_ParseTuple(args, "On(nz*z*)(nz*z*)", &model, &row_bytes, &in.length, &in.counts,
                          &in.indices, &out.length, &out.counts, &out.indices))
        return NULL;
    resource *self = resource_create(&plan_type, &class, group);
    if (self) self->held = Py_NewRef(model);
    bool made =
        self && CALL(group, make_plan(group->group, (size_t)row_bytes, &in, &out, &self->plan));
    PyBuffer_Release(&in.counts);
    PyBuffer_Release(&in.indices);
    PyBuffer_Release(&out.counts);
    PyBuffer_Release(&out.indices);
    return resource_opened(self, made);
}

static covey_status start(resource *owner, transfer *buffers, const void *mode,
                          covey_request **request) {
    const void *in = buffers->in.view.buf;
    void *out = buffers->out.view.buf;
    return request ? covey_exchange_start(owner->plan, in, out, mode, request)
                   : covey_exchange_run(owner->plan, in, out, mode);
}

static bool prepare(resource *self, PyObject **values, array *model, transfer *buffers,
                    covey_exchange_mode *mode) {
    PyObject *data = values[0], *out = values[1], *op = values[2];
    elements item = {0};
    if (op && !out) return REFUSE("op combines values with those of out, so it needs out");
    if (!argument_flag(values[3], &mode->reverse) || !array_read(model, self->held) ||
        !array_read(&buffers->in, data) || !array_check_alike(&buffers->in, "data", model) ||
        (op && !array_reduced_as(model, op, values[4], &item, &mode->op)) ||
        !resource_check_open(self))
        return false;
    mode->combine = op;
    mode->type = item.type;
    size_t rows[] = {covey_exchange_in_length(self->plan), covey_exchange_out_length(self->plan)};
    size_t items;
    if (__builtin_mul_overflow(rows[mode->reverse], array_row_items(model), &items))
        return REFUSE("the plan's length is larger than any array");
    return array_check_items(&buffers->in, "data", items) &&
           transfer_set_output(buffers, out, model, rows[!mode->reverse], true);
}

static PyObject *run(resource *self, bool blocks, FAST_PARAMETERS) {
    static const signature expected = {"run", 1, {"data", "out", "op", "reverse", "bfloat16"}};
    PyObject *values[MAX_PARAMETERS];
    array model = {0};
    transfer buffers = {0};
    covey_exchange_mode mode = {0};
    bool prepared = arguments_parse(&expected, FAST_ARGUMENTS, values) &&
                    prepare(self, values, &model, &buffers, &mode);
    array_release(&model);
    return prepared ? transfer_run(&buffers, self, start, &mode, blocks) : transfer_drop(&buffers);
}

static PyObject *run_now(resource *self, FAST_PARAMETERS) {
    return run(self, true, FAST_ARGUMENTS);
}

static PyObject *run_later(resource *self, FAST_PARAMETERS) {
    return run(self, false, FAST_ARGUMENTS);
}

/* The closure of these two is not NULL for the receiving side. */
static PyObject *get_length(resource *self, void *receiving) {
    if (!resource_check_open(self)) return NULL;
    return PyLong_FromSize_t(
        (receiving ? covey_exchange_out_length : covey_exchange_in_length)(self->plan));
}

static PyObject *get_counts(resource *self, void *receiving) {
    int ranks = ((group_object *)self->parent)->size;
    PyObject *counts = PyList_New(ranks);
    if (counts && !resource_check_open(self)) Py_CLEAR(counts);
    for (int rank = 0; counts && rank < ranks; rank++) {
        PyObject *count =
            PyLong_FromSize_t((receiving ? covey_exchange_receive_count
                                         : covey_exchange_send_count)(self->plan, rank));
        PyList_SET_ITEM(counts, rank, count);
        if (!count) Py_CLEAR(counts);
    }
    return counts;
}

PyMethodDef exchange_methods[] = {{"_plan", (PyCFunction)create, METH_VARARGS, NULL}, {0}};

static PyMethodDef methods[] = {
    FAST_METHOD("run", run_now,
                "run($self, data, out=None, op=None, reverse=False, bfloat16=False)\n--\n\n"
                "Moves rows of data to their places in out, or combines them there by op."),
    FAST_METHOD("start", run_later,
                "start($self, data, out=None, op=None, reverse=False, bfloat16=False)\n--\n\n"
                "Begins run as a Request."),
    {0},
};

static PyGetSetDef properties[] = {
    {"in_length", (getter)get_length, NULL, "The rows of data in a forward run.", NULL},
    {"out_length", (getter)get_length, NULL, "The rows of out in a forward run.", ""},
    {"send_counts", (getter)get_counts, NULL, "The rows that go to each rank.", NULL},
    {"receive_counts", (getter)get_counts, NULL, "The rows that come from each rank.", ""},
    {0},
};

PyTypeObject plan_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "covey.ExchangePlan",
    .tp_doc = "Which rows go where, from Group.exchange_plan. Running it is collective.",
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_base = &resource_type,
    .tp_methods = methods,
    .tp_getset = properties,
};
