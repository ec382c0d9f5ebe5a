/* COVEY_PROFILE=1: where the time in collectives went, and who served them. */
#ifndef COVEY_PMPI_PROFILE_H
#define COVEY_PMPI_PROFILE_H

#include "pmpi/communicator.h"

/* Also on for a trace, which sees each call through profile_note. */
extern __attribute__((visibility("hidden"))) bool profile_is_on;

/* Counts a call that began at that covey_seconds(). `served_on` is NULL if it went to MPI. */
void profile_note(call_kind kind, communicator *served_on, double began);

/* Collective over MPI_COMM_WORLD, whose rank 0 prints. */
void profile_report(void);

#endif
