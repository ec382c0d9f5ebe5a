/* A group's collective calls, from their start to their completion.
 *
 * Calls begin in the order in which they were made, so every pipe carries them in that order. Those
 * that have begun advance side by side. A call waits to begin while an earlier one uses its buffers
 * or has windows to come, and a barrier or a blocking call runs alone. */
#ifndef COVEY_COLL_SCHEDULE_H
#define COVEY_COLL_SCHEDULE_H

#include "coll/kept_plans.h"
#include "coll/steps.h"

enum { MOST_ACTIVE = 16 };

typedef struct schedule {
    engine engine;
    uint64_t history;
    collective *first, *last;         /* that have yet to begin */
    active_call *active[MOST_ACTIVE]; /* those under way, oldest first, and then the spare ones */
    int active_count;
    kept_plans plans;
    active_call active_memory[MOST_ACTIVE];
} schedule;

/* A call enters the log when it begins. Returns its number. */
HOT_INLINE uint64_t schedule_log(schedule *self, call_log *log, const call_record *record) {
    self->history = call_mix(self->history, record->history);
    return call_log_append(
        log, &(call_record){self->history, {record->words[0], record->words[1], record->words[2]}});
}

SLOW_PATH covey_status schedule_enqueue(collective *call, covey_request **request);

/* For the only call, which is in the log and has `done` steps behind it. */
SLOW_PATH covey_status schedule_finish(collective *call, const call_plan *bound, int done);

/* The schedule, if the call may hurry: nothing starves while it waits, and its turn has come. */
HOT_INLINE schedule *schedule_if_idle(const collective *call, covey_request **request) {
    return request || call->request.family->engines ? NULL
                                                    : (schedule *)call->request.group->collectives;
}

HOT_INLINE covey_status schedule_hurry(schedule *self, collective *call, const call_plan *bound,
                                       const call_record *record) {
    call_log *log = call->request.group->log;
    uint64_t number = schedule_log(self, log, record);
    const step *rest = steps_hurry(call, bound, self->history);
    if (rest) return schedule_finish(call, bound, (int)(rest - bound->steps));
    call_log_finish(log, number);
    return COVEY_OK;
}

HOT_INLINE void schedule_charge(const collective *call, uint64_t start) {
    size_t bytes = call->in.bytes > call->out.bytes ? call->in.bytes : call->out.bytes;
    ledger_charge(&call->request.family->ledger, call->request.kind, start, 1, bytes);
}

/* Runs the call to its end or, given a place for a request, starts a copy of it. */
HOT_INLINE covey_status schedule_run(collective *call, bool may_have_lists,
                                     covey_request **request) {
    schedule *self = schedule_if_idle(call, request);
    const kept_plan *kept = self ? kept_plans_find(&self->plans, call, may_have_lists) : NULL;
    uint64_t start = ledger_now(&call->request.family->ledger);
    covey_status status = kept && !kept->steps.work_bytes
                              ? schedule_hurry(self, call, &kept->steps, &kept->record)
                              : schedule_enqueue(call, request);
    schedule_charge(call, start);
    return status;
}

/* The same for a call whose coding has its steps. */
HOT_INLINE covey_status schedule_run_own_steps(collective *call, covey_request **request) {
    schedule *self = schedule_if_idle(call, request);
    uint64_t start = ledger_now(&call->request.family->ledger);
    call_record record = signature_record(&call->call);
    covey_status status = self ? schedule_hurry(self, call, call->coding->steps, &record)
                               : schedule_enqueue(call, request);
    schedule_charge(call, start);
    return status;
}

#endif
