#include "comm/request.h"

#include "comm/stall.h"
#include <stdlib.h>
#include <string.h>

typedef struct request_list {
    covey_request **requests;
    size_t count, found;
} request_list;

static bool find_finished(void *context) {
    request_list *list = context;
    for (list->found = 0; list->found < list->count; list->found++)
        if (list->requests[list->found] && list->requests[list->found]->done) return true;
    return false;
}

static covey_status hand_back(covey_request **place) {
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
        if (requests[i] && requests[i]->family != first->family)
            return covey_set_error(COVEY_ERR_ARGUMENT, "the requests are of unrelated groups");
    }
    if (!first) return COVEY_OK;

    request_list list = {.requests = requests, .count = count};
    if (!find_finished(&list)) {
        uint64_t start = clock_ticks();
        /* A failure completes every request, so it is reported below. */
        if (wait)
            group_await(first->group, find_finished, &list);
        else
            family_poll(first->family);
        ledger_charge(&first->family->ledger, count == 1 ? first->kind : OPERATION_WAIT, start,
                      count != 1, 0);
        if (!find_finished(&list)) return COVEY_OK;
    }
    *index = list.found;
    return hand_back(&requests[list.found]);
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
