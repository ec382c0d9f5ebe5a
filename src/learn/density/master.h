/* Rank 0's side of the mailbox: it hands out jobs and merges their results.
 *
 * Batches are merged in the order of the rows, whoever summed them and whenever. Every decision is
 * taken between two merges, so the model has the same bits on any number of ranks. */
#ifndef COVEY_LEARN_DENSITY_MASTER_H
#define COVEY_LEARN_DENSITY_MASTER_H

#include "learn/density/worker.h"

typedef struct ticket {
    bool is_back;
    parcel job, reply;
} ticket;

typedef struct master {
    worker *self;
    covey_density *model;
    supply *rows;
    covey_density_result *result;
    solver_plan plan;

    ticket *tickets; /* a ring of the batches that are read and not yet merged */
    size_t ticket_count;
    int *loads;     /* by rank: batches that it holds */
    size_t awaited; /* replies other than sums */
    parcel job;
    size_t held; /* bytes, for the mailbox's copies */
    job_failure failure;
} master;

/* Sets the handlers; `self`, `model`, `rows` and `result` are set already. */
covey_status master_listen(master *m);
void master_free(master *m);

/* Prepares the model, and sends it to the workers as the next version. */
covey_status master_publish(master *m);

typedef struct pass {
    size_t first;     /* adds to the sums from this id on, and to the weights; or */
    double *overlaps; /* adds to these, laid out as count_overlaps gives them */
    /* May change and publish the grids. Batches under way are then completed on the new ones. */
    covey_status (*after_batch)(void *context, const batch *rows);
    void *context;
} pass;

covey_status master_pass(master *m, const pass *how);

/* Has the shared grid factored in the background. */
covey_status master_start_factoring(master *m);

/* Solves for each class on the rank that keeps its factor, and prepares the model. */
covey_status master_solve(master *m);

/* Fills the result's losses from its lambdas. */
covey_status master_validate(master *m, bool sample_only);

#endif
