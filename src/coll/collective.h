/* One collective call, from its checked arguments to its completion. */
#ifndef COVEY_COLL_COLLECTIVE_H
#define COVEY_COLL_COLLECTIVE_H

#include "coll/blocks.h"
#include "core/group.h"
#include "core/request.h"

struct collective {
    covey_request request;
    collective *next;
    signature call;
    /* Makes the flows of one round in the group's flow set, once those of the last have finished.
     * It sets `another_round` to be called again. */
    void (*plan)(collective *self);
    size_t round;
    bool another_round;
    blocks in, out;
    bool in_place, detached;
    const int *owners; /* of each block of `in`; NULL if block r is rank r's */
    const reducer *reducer;
    void *context;
};

HOT_INLINE flow_set *collective_flows(const collective *self) {
    return &self->request.group->schedule.flows;
}

SLOW_PATH covey_status collective_refuse_buffers(collective *self, bool measured);
SLOW_PATH covey_status collective_refuse_overlap(collective *self);
SLOW_PATH covey_status collective_refuse_root(collective *self);

/* Fills in what every call has, and checks the group and the root. */
HOT_INLINE covey_status collective_init(collective *self, covey_group *group, operation kind,
                                        covey_type type, int root, covey_request **request) {
    if (request) *request = NULL;
    if (!group) return group_missing();
    self->request = (covey_request){.group = group, .family = group->family, .kind = kind};
    self->next = NULL;
    self->call = (signature){kind, group->family->ledger.outer, type, .root = root};
    self->round = 0;
    self->another_round = self->in_place = false;
    self->detached = request;
    self->owners = NULL;
    self->reducer = NULL;
    COVEY_TRY(family_check(group->family));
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

/* A call enters the log when its turn comes, so a peer's count shows what it has finished. */
HOT_INLINE void collective_begin(collective *self, void (*plan)(collective *), bool may_wait) {
    covey_group *group = self->request.group;
    flow_set *flows = &group->schedule.flows;
    call_record record = signature_record(&self->call, flows->stamp);
    call_log_append(group->log, &record);
    flows->stamp = record.history;
    flows->output_bytes = self->out.bytes;
    flows->may_wait = may_wait;
    flows->both_ways = self->in.bytes && self->out.bytes;
    flows->detached = self->detached;
    flows_clear(flows);
    plan(self);
}

SLOW_PATH covey_status collective_enqueue(collective *self, covey_request **request);
SLOW_PATH covey_status collective_finish(collective *self);

/* Runs the call to its end or, given a place for a request, starts a copy of it. A small call with
 * nothing else pending is usually over when its planning is. */
HOT_INLINE covey_status collective_run(collective *self, covey_request **request) {
    void (*plan)(collective *) = self->plan;
    covey_group *group = self->request.group;
    family *owner = group->family;
    uint64_t start = ledger_now(&owner->ledger);
    covey_status status = COVEY_OK;
    if (request || owner->engines || group->topology.hosts > 1) {
        status = collective_enqueue(self, request);
    } else {
        collective_begin(self, plan, true);
        if (group->schedule.flows.unfinished || self->another_round)
            status = collective_finish(self);
    }
    size_t bytes = self->in.bytes > self->out.bytes ? self->in.bytes : self->out.bytes;
    ledger_charge(&owner->ledger, self->request.kind, start, 1, bytes);
    return status;
}

covey_status schedule_init(schedule *self, covey_group *group);
void schedule_destroy(schedule *self);

#endif
