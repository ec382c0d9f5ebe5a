/* One collective call and its checked arguments. schedule.h runs it. */
#ifndef COVEY_COLL_COLLECTIVE_H
#define COVEY_COLL_COLLECTIVE_H

#include "coll/blocks.h"
#include "coll/plan.h"
#include "core/group.h"
#include "core/request.h"

/* What a call has if its buffers are not plain memory. */
typedef struct coding {
    const flow_codec *codec;
    void *context;
    const call_plan *steps; /* bound already; NULL if the table is to choose */
    bool pending;           /* cleared when a call that had to wait has finished */
} coding;

typedef struct collective {
    covey_request request;
    signature call;
    uint64_t what; /* signature_what, kept for the reason in os/hot.h */
    blocks in, out;
    bool in_place, shifts, detached;
    const int *owners; /* of each block of `in`; NULL if block r is rank r's */
    const reducer *reducer;
    coding *coding;
    struct collective *next;
} collective;

SLOW_PATH covey_status collective_refuse_buffers(collective *self, bool measured);
SLOW_PATH covey_status collective_refuse_overlap(collective *self);
SLOW_PATH covey_status collective_refuse_root(collective *self);

/* Fills in what every call has, and checks the group and the root. */
HOT_INLINE covey_status collective_init(collective *self, covey_group *group, operation kind,
                                        covey_type type, int root, covey_request **request) {
    if (request) *request = NULL;
    if (!group) return group_missing();
    COVEY_TRY(family_check(group->family));
    self->request = (covey_request){.group = group, .family = group->family, .kind = kind};
    self->call = (signature){kind, group->family->ledger.outer, type, .root = root};
    self->what = signature_what(&self->call);
    self->in_place = self->shifts = false;
    self->detached = request;
    self->owners = NULL;
    self->reducer = NULL;
    self->coding = NULL;
    return (unsigned)root < (unsigned)group->size ? COVEY_OK : collective_refuse_root(self);
}

/* Takes the buffers that this rank uses, and checks that they exist and fit in memory. */
HOT_INLINE covey_status collective_set_buffers(collective *self, blocks in, blocks out,
                                               size_t element_size) {
    blocks_assign(&self->in, &in);
    blocks_assign(&self->out, &out);
    bool measured =
        blocks_measure(&self->in, element_size) && blocks_measure(&self->out, element_size);
    if (measured && (in.base || !self->in.bytes) && (out.base || !self->out.bytes)) return COVEY_OK;
    return collective_refuse_buffers(self, measured);
}

/* Checks that the buffers are apart, unless they lie as the call allows. */
HOT_INLINE covey_status collective_check_overlap(collective *self, bool in_place) {
    self->in_place = in_place;
    return in_place || !blocks_overlap(&self->in, &self->out) ? COVEY_OK
                                                              : collective_refuse_overlap(self);
}

/* The arrays of counts, offsets and owners that a call was given. */
enum { CALL_LISTS = 5 };
typedef struct call_list {
    const void *items;
    size_t bytes;
} call_list;

HOT_INLINE call_list collective_list(const collective *self, int which) {
    const blocks *side = which / 2 == 1 ? &self->out : &self->in;
    const void *items = which == 4  ? (const void *)self->owners
                        : which % 2 ? side->offsets
                                    : side->counts;
    return (call_list){
        items, items ? (size_t)side->count * (which == 4 ? sizeof(int) : sizeof(size_t)) : 0};
}

size_t collective_list_bytes(const collective *self);

/* Copies the lists to that much room, one after another. */
void collective_copy_lists(const collective *self, char *room);

/* A copy with lists of its own, so that the caller's need not outlive the call. One free() releases
 * it. NULL when out of memory. */
collective *collective_copy(const collective *self);

#endif
