/* The first member of whatever a nonblocking call allocates. One free() releases the whole. */
#ifndef COVEY_COMM_REQUEST_H
#define COVEY_COMM_REQUEST_H

#include "comm/family.h"
#include <covey/request.h>

struct covey_request {
    covey_group *group; /* valid until `done` */
    family *family;     /* a nonblocking call's request holds a reference */
    operation kind;     /* what waiting for it is charged to */
    covey_status status;
    bool done;
};

static inline void request_complete(covey_request *self, covey_status status) {
    self->status = status;
    self->done = true;
}

static inline bool request_is_done(void *request) { return ((covey_request *)request)->done; }

#endif
