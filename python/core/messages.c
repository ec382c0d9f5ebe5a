/* Tagged messages. */
#include "core/group.h"
#include "core/request.h"

typedef struct address {
    int peer, tag;
} address;

static bool read_address(PyObject **values, address *result) {
    return argument_int(values[0], &result->peer) && argument_int(values[1], &result->tag);
}

static covey_status start_send(resource *owner, transfer *buffers, const void *arguments,
                               covey_request **request) {
    const address *to = arguments;
    const Py_buffer *data = &buffers->in.view;
    return covey_isend(owner->group, data->buf, (size_t)data->len, to->peer, to->tag, request);
}

static covey_status start_receive(resource *owner, transfer *buffers, const void *arguments,
                                  covey_request **request) {
    const address *from = arguments;
    const Py_buffer *out = &buffers->out.view;
    return covey_ireceive(owner->group, out->buf, (size_t)out->len, from->peer, from->tag,
                          &buffers->envelope, request);
}

static PyObject *send(resource *self, bool blocks, FAST_PARAMETERS) {
    static const signature expected = {"send", 2, {"data", "to", "tag"}};
    PyObject *values[MAX_PARAMETERS];
    address to = {0, 0};
    transfer buffers = {0};
    if (!arguments_parse(&expected, FAST_ARGUMENTS, values) || !read_address(values + 1, &to) ||
        !array_read(&buffers.in, values[0]))
        return transfer_drop(&buffers);
    return transfer_run(&buffers, self, start_send, &to, blocks);
}

static PyObject *receive(resource *self, bool blocks, FAST_PARAMETERS) {
    static const signature expected = {"receive", 1, {"out", "source", "tag"}};
    PyObject *values[MAX_PARAMETERS];
    address from = {COVEY_ANY_SOURCE, COVEY_ANY_TAG};
    transfer buffers = {.is_receive = true};
    if (!arguments_parse(&expected, FAST_ARGUMENTS, values) || !read_address(values + 1, &from) ||
        !array_write(&buffers.out, values[0]))
        return transfer_drop(&buffers);
    return transfer_run(&buffers, self, start_receive, &from, blocks);
}

static PyObject *probe(resource *self, bool blocks, FAST_PARAMETERS) {
    static const signature expected = {"probe", 0, {"source", "tag"}};
    PyObject *values[MAX_PARAMETERS];
    address from = {COVEY_ANY_SOURCE, COVEY_ANY_TAG};
    covey_envelope envelope;
    bool found = true;
    if (!arguments_parse(&expected, FAST_ARGUMENTS, values) || !read_address(values, &from) ||
        !CALL(self, blocks ? covey_probe(self->group, from.peer, from.tag, &envelope)
                           : covey_iprobe(self->group, from.peer, from.tag, &envelope, &found)))
        return NULL;
    return found ? envelope_create(&envelope) : Py_NewRef(Py_None);
}

#define BOTH_FORMS(name)                                                                           \
    static PyObject *name##_now(resource *self, FAST_PARAMETERS) {                                 \
        return name(self, true, FAST_ARGUMENTS);                                                   \
    }                                                                                              \
    static PyObject *name##_later(resource *self, FAST_PARAMETERS) {                               \
        return name(self, false, FAST_ARGUMENTS);                                                  \
    }
BOTH_FORMS(send)
BOTH_FORMS(receive)
BOTH_FORMS(probe)

PyMethodDef message_methods[] = {
    FAST_METHOD("send", send_now, "send($self, data, to, tag=0)\n--\n\nSends the bytes of data."),
    FAST_METHOD("isend", send_later,
                "isend($self, data, to, tag=0)\n--\n\nBegins send as a Request."),
    FAST_METHOD("receive", receive_now,
                "receive($self, out, source=None, tag=None)\n--\n\n"
                "Puts a message's bytes at the start of out, and returns its Envelope."),
    FAST_METHOD("ireceive", receive_later,
                "ireceive($self, out, source=None, tag=None)\n--\n\nBegins receive as a Request."),
    FAST_METHOD("probe", probe_now,
                "probe($self, source=None, tag=None)\n--\n\n"
                "Waits for a message, and returns its Envelope without receiving it."),
    FAST_METHOD("iprobe", probe_later,
                "iprobe($self, source=None, tag=None)\n--\n\n"
                "The Envelope of a message that has come, or None."),
    {0},
};
