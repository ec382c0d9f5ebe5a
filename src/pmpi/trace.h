/* COVEY_TRACE=FILE: a timeline of every rank's collectives, served or passed on. */
#ifndef COVEY_PMPI_TRACE_H
#define COVEY_PMPI_TRACE_H

#include <covey/embed.h>

/* Collective over MPI_COMM_WORLD, whose rank 0 names the file. Returns whether there is a trace. */
bool tracing_open(void);

/* A call that ends now. `served` is what covey spent on it, or NULL if it went to MPI. */
void tracing_note(const char *name, double began, const covey_usage *served);

/* Collective over MPI_COMM_WORLD. */
void tracing_close(void);

#endif
