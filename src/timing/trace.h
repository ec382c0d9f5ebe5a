/* COVEY_TRACE for a family of groups. Rank 0's environment decides for all ranks.
 *
 * Between processes the events travel in a group of their own, once a rank has left all of the
 * program's groups. So a peer that still waits for that rank in one of those gets the same error as
 * without a trace. Threads leave their events behind instead, and the last to go writes them all:
 * one thread may well free the handles of several ranks. */
#ifndef COVEY_TIMING_TRACE_H
#define COVEY_TIMING_TRACE_H

#include "core/family.h"

/* Whether a job that the calling thread makes now is to be traced. */
bool trace_is_wanted(void);

/* For the first groups of a job's threads. The caller frees the groups on failure. */
covey_status trace_open_threads(covey_group **groups, int ranks);

/* Collective on a family's only group. The trace keeps that group, and puts in its place a twin in
 * which no call has been made. On failure it frees the group and fails the job. */
covey_status trace_open_processes(covey_group **group);

/* To call whenever one of the program's groups has gone. After the last, it sees to the file. A
 * family that has failed writes none and waits for nobody. An error fails it. */
void trace_close_if_last(family *owner);

#endif
