/* The messages of training, and the side of it that does the work. Rank 0 is a worker too.
 *
 * Batches travel in the ordinary lane. Everything else takes the priority lane, so a job there
 * always finds the model that was published before it. */
#ifndef COVEY_LEARN_DENSITY_WORKER_H
#define COVEY_LEARN_DENSITY_WORKER_H

#include "learn/density/solver.h"
#include "learn/density/validate.h"

#include <covey/mailbox.h>

enum {
    MAIL_MODEL,    /* the next version, encoded */
    MAIL_BATCH,    /* batch_head, rows, classes */
    MAIL_SOLVE,    /* solve_head, right-hand sides */
    MAIL_VALIDATE, /* validate_head, the sample's rows and classes */
    MAIL_STOP,

    /* A reply starts with its job's head. */
    MAIL_SUMS,      /* as summer_sum_classes gives them */
    MAIL_SOLVED,    /* coefficients */
    MAIL_VALIDATED, /* nothing more */
    MAIL_FAILED     /* job_failure, in place of any reply */
};

typedef struct batch_head {
    size_t number, count;
    size_t version;    /* the least that will do */
    size_t first, end; /* of the ids; the worker sets `end` from the version that it has */
    size_t batches;
    int step;
    int counts_overlaps; /* in place of sums */
} batch_head;

typedef struct solve_head {
    solver_plan plan;
    size_t class_index; /* the first of those that have this grid */
    size_t vectors;     /* with none, the job only prepares the shared factor */
    size_t was_stored;
} solve_head;

typedef struct validate_head {
    validation how;
    size_t index, count;
    double loss;
} validate_head;

typedef struct job_failure {
    covey_status status;
    char message[1024];
} job_failure;

/* The rows and classes that follow a head. */
static inline batch batch_after(const void *head, size_t head_bytes, size_t count, size_t dims) {
    double *rows = (double *)((char *)head + head_bytes);
    return (batch){count, rows, (uint32_t *)(rows + count * dims)};
}

static inline size_t batch_bytes(size_t count, size_t dims) {
    return count * (dims * sizeof(double) + sizeof(uint32_t));
}

typedef struct parcel {
    void *data;
    size_t bytes, room;
} parcel;

covey_status parcel_resize(parcel *self, size_t bytes);

typedef struct worker {
    covey_group *group;
    covey_mailbox *box;
    const covey_density_options *options;
    covey_density *model; /* rank 0's is the master's own */
    size_t version;
    bool stopped, failed;
    summer sums;
    solver solver;
    parcel reply;
} worker;

/* Sets the handlers; `group`, `box` and `options` are set already. */
covey_status worker_listen(worker *self);
void worker_free(worker *self);

covey_status worker_sum(worker *self, const batch_head *job, parcel *reply);

/* The rank that keeps a class's factor. Class 0's also has the shared one, and is not the master,
 * which meanwhile hands out batches. */
static inline int keeper_of(const covey_group *group, size_t c) {
    return covey_size(group) - 1 - (int)(c % (size_t)covey_size(group));
}

/* Ends the open phase, and returns `status` unless that fails. */
covey_status end_phase(covey_group *group, covey_status status);

#endif
