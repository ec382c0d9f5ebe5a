/* COVEY_TRACE for a family of groups.
 *
 * The events travel in a group of their own, once a rank has left all of the program's groups. So a
 * peer that still waits for that rank in one of those gets the same error as without a trace. */
#ifndef COVEY_COMM_TRACE_H
#define COVEY_COMM_TRACE_H

#include "comm/family.h"

/* Collective on a family's only group, if the environment asks for a trace. The trace keeps that
 * group, and puts in its place a twin in which no call has been made. An error fails the family. */
covey_status trace_open(covey_group **group);

/* Once the trace's group is the family's last, writes the trace and frees that group; until then it
 * does nothing. A family that has failed writes none and waits for nobody. An error fails it. */
void trace_close_if_last(family *owner);

#endif
