#include "coll/schedule.h"

#include "core/inspection.h"
#include "core/mismatch.h"
#include <stdlib.h>

/* So that the oldest call under way is still in the log, and in what other hosts are told of it. */
enum { MOST_CALLS_AHEAD = 64 };

static bool runs_alone(const collective *call) { return call->call.kind == OPERATION_BARRIER; }

/* In place, a call may write anywhere in its input. */
static bool writes_to(const collective *call, const blocks *buffer) {
    return ranges_overlap(call->out.base, call->out.extent, buffer->base, buffer->extent) ||
           (call->in_place &&
            ranges_overlap(call->in.base, call->in.extent, buffer->base, buffer->extent));
}

static bool are_independent(const collective *a, const collective *b) {
    return !runs_alone(a) && !runs_alone(b) && !writes_to(a, &b->in) && !writes_to(a, &b->out) &&
           !writes_to(b, &a->in) && !writes_to(b, &a->out);
}

static bool may_begin(const schedule *self, const collective *call) {
    const call_log *log = self->engine.group->log;
    bool may = self->active_count < MOST_ACTIVE &&
               call_log_count(log) - call_log_finished(log) < MOST_CALLS_AHEAD;
    for (int i = 0; may && i < self->active_count; i++)
        may = call->detached && !self->active[i]->more &&
              are_independent(self->active[i]->call, call);
    return may;
}

static void begin_steps(active_call *self, const call_plan *bound, int first, bool may_wait) {
    covey_group *group = self->call->request.group;
    if (bound && steps_begin(self, bound, first, may_wait)) return;
    self->flows.first = self->flows.end = NULL;
    self->more = false;
    self->call->request.status = COVEY_ERR_MEMORY;
    if (bound)
        family_fail(group->family, COVEY_ERR_MEMORY, "rank %d is out of memory",
                    group_job_rank(group, group->rank));
}

/* For a call that is in the log. */
static void activate(schedule *self, collective *call, const call_plan *bound, int first,
                     bool may_wait) {
    active_call *added = self->active[self->active_count++];
    added->call = call;
    added->window = 0;
    added->flows.stamp = self->history;
    added->flows.call = call_log_count(self->engine.group->log);
    begin_steps(added, bound, first, may_wait);
}

static void begin_next(schedule *self, bool may_wait) {
    collective *call = self->first;
    self->first = call->next;
    const call_plan *bound = call->coding ? call->coding->steps : NULL;
    const kept_plan *kept = bound ? NULL : kept_plans_get(&self->plans, call, 0);
    call_record record = kept ? kept->record : signature_record(&call->call);
    schedule_log(self, self->engine.group->log, &record);
    activate(self, call, kept ? &kept->steps : bound, 0, may_wait);
}

static bool is_over(schedule *self, active_call *each) {
    while (flows_are_finished(&each->flows) && each->more) {
        const kept_plan *next = kept_plans_get(&self->plans, each->call, ++each->window);
        begin_steps(each, next ? &next->steps : NULL, 0, false);
    }
    return flows_are_finished(&each->flows);
}

static void complete_those_over(schedule *self) {
    for (int i = 0; i < self->active_count;) {
        active_call *each = self->active[i];
        if (!is_over(self, each)) {
            i++;
            continue;
        }
        if (each->call->coding) each->call->coding->pending = false;
        each->call->request.done = true;
        for (int later = i + 1; later < self->active_count; later++)
            self->active[later - 1] = self->active[later];
        self->active[--self->active_count] = each;
    }
    call_log *log = self->engine.group->log;
    call_log_finish(log,
                    self->active_count ? self->active[0]->flows.call - 1 : call_log_count(log));
}

/* Completes and begins what it can. */
static void move_on(schedule *self, bool may_wait) {
    for (complete_those_over(self); self->first && may_begin(self, self->first);
         complete_those_over(self))
        begin_next(self, may_wait);
    if (self->active_count)
        engine_wake(&self->engine);
    else
        engine_rest(&self->engine);
}

static bool advance(engine *base) {
    schedule *self = (schedule *)base;
    bool moved = false, any_over = false;
    for (int i = 0; i < self->active_count; i++) {
        moved |= flows_advance(&self->active[i]->flows);
        any_over |= flows_are_finished(&self->active[i]->flows);
    }
    if (any_over) move_on(self, false);
    return moved;
}

static void inspect(engine *base, inspection *found) {
    schedule *self = (schedule *)base;
    bool any_is_awaited = false;
    for (const collective *each = self->first; each; each = each->next)
        any_is_awaited |= each->request.is_awaited;
    for (int i = 0; i < self->active_count; i++)
        any_is_awaited |= self->active[i]->call->request.is_awaited;
    for (int i = 0; i < self->active_count; i++) {
        const active_call *each = self->active[i];
        inspect_work(found, base->group, each->flows.call, any_is_awaited, "%s",
                     call_describe_numbered(base->group->log, each->flows.call).text);
        if (i == 0 || each->call->request.is_awaited) inspect_calls(found);
        flows_inspect(&each->flows, self->active_count == 1 && !self->first && !each->more, found);
    }
}

static void abandon(engine *base, covey_status why) {
    schedule *self = (schedule *)base;
    while (self->active_count)
        request_complete(&self->active[--self->active_count]->call->request, why);
    for (; self->first; self->first = self->first->next)
        request_complete(&self->first->request, why);
    engine_rest(base);
}

static void close_schedule(engine *base) {
    schedule *self = (schedule *)base;
    if (self->active_count)
        group_refuse(base->group, COVEY_ERR_ARGUMENT, "it left with a collective still under way");
    for (int i = 0; i < MOST_ACTIVE; i++) active_call_destroy(&self->active_memory[i]);
    kept_plans_destroy(&self->plans);
    base->group->collectives = NULL;
    free(self);
}

static covey_status create_schedule(covey_group *group) {
    static const engine_class class = {advance, inspect, abandon, close_schedule};
    schedule *made = calloc(1, sizeof *made);
    if (!made) return error_no_memory();
    covey_status status = algorithm_read_choices(getenv("COVEY_ALGORITHM"), &made->plans.choices);
    if (status != COVEY_OK) {
        free(made);
        return status;
    }
    made->engine = (engine){.class = &class, .group = group};
    for (int i = 0; i < MOST_ACTIVE; i++) made->active[i] = &made->active_memory[i];
    group_attach(group->collectives = &made->engine);
    return COVEY_OK;
}

covey_status schedule_enqueue(collective *call, covey_request **request) {
    covey_group *group = call->request.group;
    covey_status status = group->collectives ? COVEY_OK : create_schedule(group);
    if (status != COVEY_OK) return group_refuse(group, status, "%s", covey_error());
    if (request) {
        call = collective_copy(call);
        if (!call) return group_refuse(group, COVEY_ERR_MEMORY, "out of memory");
        group->family->references++;
        *request = &call->request;
    }
    schedule *self = (schedule *)group->collectives;
    call->next = NULL;
    *(self->first ? &self->last->next : &self->first) = call;
    self->last = call;
    move_on(self, !request && family_is_idle(group->family));
    return request ? COVEY_OK : request_await(&call->request);
}

covey_status schedule_finish(collective *call, const call_plan *bound, int done) {
    schedule *self = (schedule *)call->request.group->collectives;
    activate(self, call, bound, done, false);
    move_on(self, false);
    return request_await(&call->request);
}
