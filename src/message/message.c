/* The calls for tagged messages. matcher.h does the work. */
#include "core/stall.h"
#include "message/matcher.h"

#include <stdlib.h>

/* Checks a call's arguments. Only receives and probes take wildcards. */
HOT_INLINE covey_status check(covey_group *group, operation kind, const void *data,
                              covey_envelope about) {
    if (!group) return group_missing();
    COVEY_TRY(family_check(group->family));
    int lowest = kind == OPERATION_SEND ? 0 : -1;
    const char *name = operation_name(kind);
    if (about.source < lowest || about.source >= group->size)
        covey_set_error(COVEY_ERR_ARGUMENT, "a %s's rank %d is not among the group's %d ranks",
                        name, about.source, group->size);
    else if (about.tag < lowest)
        covey_set_error(COVEY_ERR_ARGUMENT, "a %s's tag cannot be %d", name, about.tag);
    else if ((!data && about.bytes) || about.bytes > PTRDIFF_MAX)
        covey_set_error(COVEY_ERR_ARGUMENT, "a %s's buffer is NULL or larger than memory", name);
    else
        return matcher_of(group) ? COVEY_OK : family_failure(group->family);
    return COVEY_ERR_ARGUMENT;
}

static void begin(transit *self, covey_group *group, operation kind, const void *data,
                  covey_envelope about, covey_envelope *report, bool blocking) {
    *self = (transit){.request = {.group = group, .family = group->family, .kind = kind},
                      .about = about,
                      .report = report,
                      .data = (char *)data};
    if (kind == OPERATION_SEND)
        matcher_send(matcher_of(group), self, blocking);
    else
        matcher_receive(matcher_of(group), self);
}

HOT_INLINE bool run_quickly(covey_group *group, operation kind, const void *data,
                            covey_envelope *about) {
    if (group->family->engines || kind == OPERATION_PROBE) return false;
    return kind == OPERATION_SEND ? matcher_send_quickly(matcher_of(group), data, *about)
                                  : matcher_receive_quickly(matcher_of(group), (void *)data, about);
}

HOT_INLINE covey_status run(covey_group *group, operation kind, const void *data,
                            covey_envelope about, covey_envelope *report, covey_request **request) {
    if (request) *request = NULL;
    COVEY_TRY(check(group, kind, data, about));
    uint64_t start = ledger_now(&group->family->ledger);
    if (!request && run_quickly(group, kind, data, &about)) {
        if (report) *report = about;
        ledger_charge(&group->family->ledger, kind, start, 1, about.bytes);
        return COVEY_OK;
    }
    covey_status status = COVEY_OK;
    if (request) {
        transit *made = malloc(sizeof *made);
        if (!made) return error_no_memory();
        group->family->references++;
        *request = &made->request;
        begin(made, group, kind, data, about, report, false);
        /* Gives the message to MPI, so that it travels while the caller works. */
        if (group->family->other_hosts) family_advance(group->family);
    } else {
        transit own;
        begin(&own, group, kind, data, about, report, true);
        status = request_await(&own.request);
    }
    /* A receive's bytes are counted when they are known. */
    ledger_charge(&group->family->ledger, kind, start, 1, kind == OPERATION_SEND ? about.bytes : 0);
    return status;
}

covey_status covey_isend(covey_group *group, const void *data, size_t bytes, int to, int tag,
                         covey_request **request) {
    return run(group, OPERATION_SEND, data, (covey_envelope){to, tag, bytes}, NULL, request);
}

covey_status covey_ireceive(covey_group *group, void *data, size_t capacity, int from, int tag,
                            covey_envelope *envelope, covey_request **request) {
    return run(group, OPERATION_RECEIVE, data, (covey_envelope){from, tag, capacity}, envelope,
               request);
}

covey_status covey_send(covey_group *group, const void *data, size_t bytes, int to, int tag) {
    return covey_isend(group, data, bytes, to, tag, NULL);
}

covey_status covey_receive(covey_group *group, void *data, size_t capacity, int from, int tag,
                           covey_envelope *envelope) {
    return covey_ireceive(group, data, capacity, from, tag, envelope, NULL);
}

covey_status covey_probe(covey_group *group, int from, int tag, covey_envelope *envelope) {
    return run(group, OPERATION_PROBE, NULL, (covey_envelope){from, tag, 0}, envelope, NULL);
}

covey_status covey_iprobe(covey_group *group, int from, int tag, covey_envelope *envelope,
                          bool *found) {
    if (!found) return covey_set_error(COVEY_ERR_ARGUMENT, "a probe needs a place for its answer");
    *found = false;
    covey_envelope about = {from, tag, 0};
    COVEY_TRY(check(group, OPERATION_PROBE, NULL, about));
    uint64_t start = ledger_now(&group->family->ledger);
    transit probe;
    begin(&probe, group, OPERATION_PROBE, NULL, about, envelope, false);
    covey_status status = probe.request.done ? COVEY_OK : family_poll(group->family);
    *found = status == COVEY_OK && probe.request.done;
    if (!probe.request.done) matcher_withdraw(matcher_of(group), &probe);
    ledger_charge(&group->family->ledger, OPERATION_PROBE, start, 1, 0);
    return status;
}

covey_status covey_cancel(covey_request **request, bool *cancelled) {
    if (cancelled) *cancelled = false;
    if (!request) return covey_set_error(COVEY_ERR_ARGUMENT, "the request is NULL");
    if (!*request) return COVEY_OK;
    if ((*request)->kind != OPERATION_RECEIVE)
        return covey_set_error(COVEY_ERR_ARGUMENT, "only a receive can be cancelled, not %s",
                               operation_name((*request)->kind));
    if ((*request)->done || !matcher_withdraw(matcher_of((*request)->group), (transit *)*request))
        return covey_wait(request);
    if (cancelled) *cancelled = true;
    return request_hand_back(request);
}
