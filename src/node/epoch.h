/* Failure. A job's life is a row of epochs, and each ends with its first failure. Groups belong to
 * one epoch and fail with it for good; groups of a later epoch can work on the same node. */
#ifndef COVEY_NODE_EPOCH_H
#define COVEY_NODE_EPOCH_H

#include "node/node.h"

typedef struct epoch {
    _Atomic int *failure; /* in the roster */
    node *node;
} epoch;

static inline epoch epoch_first(node *owner) { return (epoch){owner->roster->failures, owner}; }

/* The epoch after one that has failed. */
covey_status epoch_next(epoch failed, epoch *next);

static inline bool epoch_failed(epoch self) {
    return atomic_load_explicit(self.failure, memory_order_acquire) != 0;
}

/* Records the failure unless the epoch has one, and wakes everyone. */
void epoch_fail(epoch self, const failure *what);
void epoch_fail_with(epoch self, covey_status status, const char *message);

/* Whether the epoch has failed, and this seat recorded it. */
bool epoch_failed_here(epoch self);

/* The recorded failure. Returns once no thread reads lent memory, so that callers may free it. */
const failure *epoch_failure(epoch self);

/* Bracket each read of memory that a peer lent. After a failure the lender may reuse it, so `begin`
 * then refuses, and `end` tells whether what was read can be trusted. */
bool epoch_borrow_begin(epoch self);
bool epoch_borrow_end(epoch self);

#endif
