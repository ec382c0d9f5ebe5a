/* Brings the processes of one host to the same arena. */
#ifndef COVEY_LAUNCH_JOIN_H
#define COVEY_LAUNCH_JOIN_H

#include "launch/run.h"

typedef struct join_request {
    const char *job;
    int seat, seats;
    const int *job_ranks; /* by seat; NULL if they equal the seats */
    double seconds;       /* 0 waits for ever */
    bool supervised;      /* by `covey run`, which knows of ranks that end before they arrive */
    bool traced;          /* only seat 0 is heard */
} join_request;

/* Returns once every seat is taken. */
covey_status join_node(const join_request *request, node **joined);

/* The same, for a group that lies on one host. */
covey_status join_group(const join_request *request, covey_group **group);

#endif
