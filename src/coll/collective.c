#include "coll/collective.h"

#include <stdlib.h>
#include <string.h>

static const char *name_of(const collective *self) { return operation_name(self->call.kind); }

covey_status collective_refuse_buffers(collective *self, bool measured) {
    const char *fault = !measured                          ? "counts are larger than any buffer"
                        : !self->in.base && self->in.bytes ? "input is NULL"
                                                           : "output is NULL";
    return group_refuse(self->request.group, COVEY_ERR_ARGUMENT, "%s's %s", name_of(self), fault);
}

covey_status collective_refuse_overlap(collective *self) {
    return group_refuse(self->request.group, COVEY_ERR_ARGUMENT,
                        "%s's input and output overlap, but not as its in-place form asks",
                        name_of(self));
}

covey_status collective_refuse_root(collective *self) {
    return group_refuse(self->request.group, COVEY_ERR_ARGUMENT,
                        "%s's root %d is not among the group's %d ranks", name_of(self),
                        self->call.root, self->request.group->size);
}

size_t collective_list_bytes(const collective *self) {
    size_t bytes = 0;
    for (int which = 0; which < CALL_LISTS; which++) bytes += collective_list(self, which).bytes;
    return bytes;
}

void collective_copy_lists(const collective *self, char *room) {
    for (int which = 0; which < CALL_LISTS; which++) {
        call_list list = collective_list(self, which);
        if (list.bytes) room = mempcpy(room, list.items, list.bytes);
    }
}

collective *collective_copy(const collective *self) {
    collective *copy = malloc(sizeof *copy + collective_list_bytes(self));
    if (!copy) return NULL;
    *copy = *self;
    char *room = (char *)(copy + 1);
    collective_copy_lists(self, room);
    const void *lists[CALL_LISTS];
    for (int which = 0; which < CALL_LISTS; room += collective_list(self, which++).bytes)
        lists[which] = collective_list(self, which).items ? room : NULL;
    copy->in.counts = lists[0];
    copy->in.offsets = lists[1];
    copy->out.counts = lists[2];
    copy->out.offsets = lists[3];
    copy->owners = lists[4];
    return copy;
}
