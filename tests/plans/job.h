/* One collective call as all ranks of a made-up job would plan it. Nothing here runs a plan. */
#ifndef COVEY_TESTS_PLANS_JOB_H
#define COVEY_TESTS_PLANS_JOB_H

#include "coll/algorithm.h"

typedef enum placing { APART_BUFFERS, IN_PLACE, IN_PLACE_ON_ODD_RANKS } placing;

typedef struct problem {
    operation kind;
    const topology *topology;
    int forced, root;
    size_t count; /* elements of the vector or of a block; the most of a block where they vary */
    placing placing;
    bool widens;   /* elements of 2 bytes whose partial results have 4; else both have 4 */
    bool commutes; /* as a user's operator may not */
    bool subset;   /* a reduce-scatter's blocks belong to some of the ranks, in reverse; an exchange
                      is ordered */
    int distance;  /* of a merge's step */
} problem;

/* A rank's task. Its buffers' addresses count from 0 in a memory of its own. */
typedef struct rank_task {
    task task;
    size_t areas[AREAS];
    size_t *lists;
    int *owners;
} rank_task;

rank_task problem_task(const problem *self, int rank);
void rank_task_destroy(rank_task *self);

/* The elements that `from` has for `to`, which is their block in a call that has one for each. */
size_t problem_count(const problem *self, int from, int to);

/* A step, or the end of a window, with its ports in the job's list. */
typedef struct job_step {
    step step;
    int rank;
    int window_start; /* the index of its window's first step */
    bool ends_window; /* it does nothing, after all of the window's steps */
} job_step;

/* What must come before a step. */
typedef enum order {
    AFTER_MESSAGE, /* it reads what that step sends, element by element */
    AFTER_ELEMENT, /* it trails that step */
    AFTER_END      /* it begins when that step has ended */
} order;

typedef struct dependency {
    int before, after;
    order order;
} dependency;

typedef struct job {
    const problem *problem;
    const algorithm *algorithm;
    job_step *steps; /* rank after rank */
    port *ports;
    int *senders; /* by port: the step whose message a source takes */
    int step_count, port_count;
    size_t (*areas)[AREAS];
    dependency *dependencies; /* once matched: ordered by `before` */
    size_t dependency_count;
    size_t *first_dependency; /* by step, and one more */
} job;

typedef struct load {
    uint64_t messages, bytes;
} load;

typedef struct job_counts {
    int rounds;         /* messages in the longest chain */
    load rank_sent;     /* each of these is the most of any rank or host */
    load rank_received; /* a message to a whole host counts once for its sender */
    load link;          /* in one direction between a host and the network */
} job_counts;

/* These fail with COVEY_ERR_DATA and a message. Each needs those before it. */
covey_status job_plan(job *self, const problem *given);
covey_status job_match(job *self, job_counts *counts);
covey_status job_check_progress(const job *self);
covey_status job_check_values(const job *self, job_counts *counts);
void job_destroy(job *self);

/* All of them, on a job that has been planned. */
covey_status job_check(job *self, job_counts *counts);

/* These exit if there is no memory. The second makes room for one more than `count` items, in an
 * array that only it has allocated. */
void *zeroed(size_t count, size_t size);
void *grown(void *array, size_t count, size_t size);

#define FAULT(...) covey_set_error(COVEY_ERR_DATA, __VA_ARGS__)

#endif
