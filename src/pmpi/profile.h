/* COVEY_PROFILE=1: where the time went, and who served the collectives. */
#ifndef COVEY_PMPI_PROFILE_H
#define COVEY_PMPI_PROFILE_H

#include "pmpi/communicator.h"

/* Also on for a trace, which sees each call through profile_note. */
extern __attribute__((visibility("hidden"))) bool profile_is_on;

extern atomic_bool profile_is_settled; /* profile_is_on will not change any more */

/* Above 0 while MPI calls on this thread are covey's or MPI's own, and not the program's. */
extern _Thread_local int profile_depth;

typedef enum message_kind {
    MESSAGES_SEND,
    MESSAGES_RECEIVE,
    MESSAGES_PROBE,
    MESSAGES_WAIT,
    MESSAGE_KINDS
} message_kind;

/* The ends of the program's wall time: as MPI_Init returns, and as MPI_Finalize begins. */
void profile_begin(void);
void profile_end(void);

/* Begins a call, and returns the time. One of the two below ends it. */
double profile_enter(void);

/* `served_on` is NULL if the call went to MPI. */
void profile_note(call_kind kind, communicator *served_on, double began);
void profile_note_message(message_kind kind, double began);

/* Collective over MPI_COMM_WORLD, whose rank 0 prints. */
void profile_report(void);

#endif
