/* COVEY_TRACE for a family of groups. Rank 0's environment decides for all ranks.
 *
 * Between processes the events travel in a group of their own, once a rank has left all of the
 * program's groups. So a peer that still waits for that rank in one of those gets the same error as
 * without a trace. Threads leave their events behind instead, and the last to go writes them all:
 * one thread may well free the handles of several ranks. A family that has failed writes no file
 * and waits for nobody. An error in writing fails it. */
#ifndef COVEY_TIMING_TRACE_H
#define COVEY_TIMING_TRACE_H

#include <covey/group.h>

/* For the first groups of a job's threads. The caller frees the groups on failure. */
covey_status trace_open_threads(covey_group **groups, int ranks);

/* Collective on a family's only group. The trace keeps that group, and puts in its place a twin in
 * which no call has been made. On failure it frees the group and fails the job. */
covey_status trace_open_processes(covey_group **group);

#endif
