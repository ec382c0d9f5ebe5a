/* The first member of whatever a nonblocking call allocates. One free() releases the whole. */
#ifndef COVEY_CORE_REQUEST_H
#define COVEY_CORE_REQUEST_H

#include "core/family.h"
#include <covey/request.h>

struct covey_request {
    covey_group *group; /* valid until `done` */
    family *family;     /* a nonblocking call's request holds a reference */
    operation kind;     /* what waiting for it is charged to */
    covey_status status;
    bool done;
    bool is_awaited; /* so it is what a deadlock's message should name */
    /* Of a receive that only a send of this rank could still match. That fails a wait for it. */
    bool forsaken, awaits_itself;
    int absentee; /* the job_rank of the rank that left, or COVEY_ANY_SOURCE */
};

static inline void request_complete(covey_request *self, covey_status status) {
    self->status = status;
    self->done = true;
}

static inline bool request_is_done(void *request) { return ((covey_request *)request)->done; }

/* Waits for a request that the caller owns. Charges nothing. */
covey_status request_await(covey_request *self);

/* Frees a request that is done, and returns its status. */
covey_status request_hand_back(covey_request **place);

#endif
