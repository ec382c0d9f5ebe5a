/* The body of every collective's entry point. */
#ifndef COVEY_PMPI_ENTRY_H
#define COVEY_PMPI_ENTRY_H

#include "pmpi/moves.h"
#include "pmpi/profile.h"
#include "pmpi/reductions.h"

/* Tries `attempt`, which may name `on` and `kind`, and otherwise calls MPI's `function` with the
 * remaining arguments. Polling and the profile share a copy of their own, so together they cost
 * other calls one branch. */
#define SERVE_OR_PASS(call, attempt, function, ...)                                                \
    const call_kind kind = call;                                                                   \
    communicator *on = communicator_find(comm);                                                    \
    if (__builtin_expect(on ? --on->polling.calls_left < 0 : profile_is_on, 0)) {                  \
        double began = profile_is_on ? covey_seconds() : 0;                                        \
        int outcome = on ? attempt : PASS_ON;                                                      \
        bool served = outcome != PASS_ON;                                                          \
        if (!served) outcome = beneath()->function(__VA_ARGS__);                                   \
        if (profile_is_on) profile_note(kind, served ? on : NULL, began);                          \
        if (on) polling_resume(&on->polling, profile_is_on);                                       \
        return outcome;                                                                            \
    }                                                                                              \
    int outcome = on ? attempt : PASS_ON;                                                          \
    return outcome != PASS_ON ? outcome : beneath()->function(__VA_ARGS__)

#endif
