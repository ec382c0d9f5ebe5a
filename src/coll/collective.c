#include "coll/collective.h"

#include "core/inspection.h"
#include "core/mismatch.h"
#include "core/stall.h"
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

static bool is_complete(flow_set *flows, collective *call) {
    while (flows->unfinished == 0 && call->another_round) {
        call->another_round = false;
        call->round++;
        flows_clear(flows);
        call->plan(call);
    }
    return flows->unfinished == 0;
}

static bool advance(engine *base) {
    schedule *self = (schedule *)base;
    if (!flows_advance(&self->flows)) return false;
    while (is_complete(&self->flows, self->first)) {
        request_complete(&self->first->request, COVEY_OK);
        self->first = self->first->next;
        if (!self->first) {
            engine_rest(base);
            break;
        }
        collective_begin(self->first, self->first->plan, false);
    }
    return true;
}

static void inspect(engine *base, inspection *found) {
    call_text activity = call_describe_latest(base->group->log);
    found->activity = activity.text;
    found->collective = true;
    inspect_calls(found, base->group);
    flows_inspect(&((schedule *)base)->flows, found);
    found->activity = NULL;
}

static void abandon(engine *base, covey_status why) {
    schedule *self = (schedule *)base;
    for (; self->first; self->first = self->first->next)
        request_complete(&self->first->request, why);
    engine_rest(base);
}

covey_status schedule_init(schedule *self, covey_group *group) {
    static const engine_class class = {advance, inspect, abandon, NULL};
    /* The most is made by a host's first rank, which folds its host's part of every block. */
    size_t ranks = (size_t)group->size;
    size_t ends_per_rank = 8 + (group->topology.hosts > 1 ? (size_t)group->mesh.size : 0);
    *self = (schedule){.engine = {.class = &class, .group = group},
                       .flows = {.group = group,
                                 .flows = malloc((3 * ranks + 1) * sizeof(flow)),
                                 .ends = malloc(ends_per_rank * ranks * sizeof(flow_end))}};
    return self->flows.flows && self->flows.ends ? COVEY_OK : error_no_memory();
}

void schedule_destroy(schedule *self) {
    free(self->flows.flows);
    free(self->flows.ends);
}

/* For a call that has begun with none before it. */
static void settle(schedule *queue, collective *call) {
    queue->flows.may_wait = false;
    if (is_complete(&queue->flows, call)) {
        request_complete(&call->request, COVEY_OK);
    } else {
        queue->first = queue->last = call;
        engine_wake(&queue->engine);
    }
}

covey_status collective_finish(collective *self) {
    settle(&self->request.group->schedule, self);
    return group_await(self->request.group, request_is_done, &self->request);
}

static const void *keep(char **room, const void *array, int count, size_t size) {
    if (!array) return NULL;
    const void *copy = memcpy(*room, array, (size_t)count * size);
    *room += (size_t)count * size;
    return copy;
}

/* The copy has its own arrays, so the caller's need not outlive the call. */
static collective *copy_call(const collective *self) {
    size_t listed = (self->in.counts ? (size_t)self->in.count : 0) +
                    (self->out.counts ? (size_t)self->out.count : 0);
    collective *copy = malloc(sizeof *copy + listed * (2 * sizeof(size_t) + sizeof(int)));
    if (!copy) return NULL;
    *copy = *self;
    char *room = (char *)(copy + 1);
    blocks *sides[] = {&copy->in, &copy->out};
    for (int i = 0; i < 2; i++) {
        sides[i]->counts = keep(&room, sides[i]->counts, sides[i]->count, sizeof(size_t));
        sides[i]->offsets = keep(&room, sides[i]->offsets, sides[i]->count, sizeof(size_t));
    }
    copy->owners = keep(&room, self->owners, self->in.count, sizeof(int));
    return copy;
}

covey_status collective_enqueue(collective *self, covey_request **request) {
    covey_group *group = self->request.group;
    schedule *queue = &group->schedule;
    if (request) {
        self = copy_call(self);
        if (!self) return group_refuse(group, COVEY_ERR_MEMORY, "out of memory");
        group->family->references++;
        *request = &self->request;
    }
    if (queue->first) {
        queue->last = queue->last->next = self;
    } else {
        collective_begin(self, self->plan, false);
        settle(queue, self);
    }
    return request ? COVEY_OK : group_await(group, request_is_done, &self->request);
}
