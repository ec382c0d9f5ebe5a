#include "core/request.h"

#include "core/stall.h"
#include <covey/message.h>
#include <stdlib.h>
#include <string.h>

typedef struct request_list {
    covey_request **requests;
    size_t count, found;
} request_list;

static bool find_finished(request_list *list) {
    for (list->found = 0; list->found < list->count; list->found++)
        if (list->requests[list->found] && list->requests[list->found]->done) return true;
    return false;
}

/* Between tests, unlike during a wait, a rank can still send to itself. */
static bool are_forsaken(const request_list *list, bool waits) {
    for (size_t i = 0; i < list->count; i++) {
        const covey_request *each = list->requests[i];
        if (each && (!each->forsaken || (each->awaits_itself && !waits))) return false;
    }
    return true;
}

static bool ends_wait(void *list) { return find_finished(list) || are_forsaken(list, true); }

static covey_status fail_forsaken(const covey_request *self) {
    int own = group_job_rank(self->group, self->group->rank);
    const char *call = operation_name(self->kind);
    if (self->awaits_itself)
        family_fail(self->family, COVEY_ERR_ARGUMENT,
                    "rank %d waits in a %s for a message that only it could send", own, call);
    else if (self->absentee == COVEY_ANY_SOURCE)
        family_fail(self->family, COVEY_ERR_RANK_LOST,
                    "all other ranks left while rank %d waited for one in a %s", own, call);
    else
        family_fail(self->family, COVEY_ERR_RANK_LOST,
                    "rank %d left while rank %d waited for it in a %s", self->absentee, own, call);
    return family_failure(self->family);
}

static bool is_done_or_forsaken(void *context) {
    const covey_request *self = context;
    return self->done || self->forsaken;
}

covey_status request_await(covey_request *self) {
    self->is_awaited = true;
    COVEY_TRY(group_await(self->group, is_done_or_forsaken, self));
    if (!self->done) return fail_forsaken(self);
    return self->status == COVEY_OK ? COVEY_OK : family_failure(self->family);
}

covey_status request_hand_back(covey_request **place) {
    covey_request *request = *place;
    covey_status status = request->status == COVEY_OK ? COVEY_OK : family_failure(request->family);
    family_release(request->family);
    free(request);
    *place = NULL;
    return status;
}

static covey_status finish_any(covey_request **requests, size_t count, size_t *index, bool wait) {
    if (!index || (count && !requests))
        return covey_set_error(COVEY_ERR_ARGUMENT,
                               "the requests or the place for the result is NULL");
    *index = COVEY_NO_REQUEST;
    const covey_request *first = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!first) first = requests[i];
        if (!requests[i]) continue;
        requests[i]->is_awaited = wait;
        if (wait) requests[i]->forsaken = false; /* this rank may have sent to itself since */
        if (requests[i]->family != first->family)
            return covey_set_error(COVEY_ERR_ARGUMENT, "the requests are of unrelated groups");
    }
    if (!first) return COVEY_OK;

    request_list list = {.requests = requests, .count = count};
    family *owner = first->family;
    if (!find_finished(&list) || owner->other_hosts) {
        uint64_t start = ledger_now(&owner->ledger);
        /* A failure completes every request, so it is reported below. */
        if (!wait && !find_finished(&list)) family_poll(owner);
        /* A finished request must need no later call, and only a wait sees to that. Its own group
         * may have been freed. */
        if (find_finished(&list) ? owner->groups != NULL : wait)
            group_await(find_finished(&list) ? owner->groups : first->group, ends_wait, &list);
        if (!find_finished(&list) && are_forsaken(&list, wait)) fail_forsaken(first);
        ledger_charge(&owner->ledger, count == 1 ? first->kind : OPERATION_WAIT, start, count != 1,
                      0);
        if (!find_finished(&list)) return COVEY_OK;
    }
    *index = list.found;
    return request_hand_back(&requests[list.found]);
}

covey_status covey_wait_any(covey_request **requests, size_t count, size_t *index) {
    return finish_any(requests, count, index, true);
}

covey_status covey_test_any(covey_request **requests, size_t count, size_t *index) {
    return finish_any(requests, count, index, false);
}

covey_status covey_wait(covey_request **request) {
    size_t index;
    return finish_any(request, 1, &index, true);
}

covey_status covey_test(covey_request **request, bool *done) {
    size_t index;
    covey_status status = finish_any(request, 1, done ? &index : NULL, false);
    if (done) *done = request && !*request;
    return status;
}

covey_status covey_wait_all(covey_request **requests, size_t count) {
    if (count && !requests) return covey_set_error(COVEY_ERR_ARGUMENT, "the requests are NULL");
    covey_status first = COVEY_OK;
    char message[ERROR_BYTES];
    for (size_t i = 0; i < count; i++) {
        covey_status status = covey_wait(&requests[i]);
        if (status == COVEY_OK || first != COVEY_OK) continue;
        first = status;
        memcpy(message, covey_error(), strlen(covey_error()) + 1);
    }
    return first == COVEY_OK ? COVEY_OK : covey_set_error(first, "%s", message);
}
