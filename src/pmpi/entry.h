/* The body of every collective's entry point. */
#ifndef COVEY_PMPI_ENTRY_H
#define COVEY_PMPI_ENTRY_H

#include "pmpi/moves.h"
#include "pmpi/profile.h"
#include "pmpi/reductions.h"

/* Tries `attempt`, which may name `on` and `kind`, and otherwise calls MPI's `function` with the
 * remaining arguments. Calls that poll MPI or are profiled have a copy of their own. */
#define SERVE_OR_PASS(call, attempt, function, ...)                                                \
    const call_kind kind = call;                                                                   \
    communicator *on = communicator_find_quickly(comm);                                            \
    if (__builtin_expect(on != NULL, 1)) {                                                         \
        int outcome = attempt;                                                                     \
        return outcome != PASS_ON ? outcome : beneath()->function(__VA_ARGS__);                    \
    }                                                                                              \
    on = communicator_find(comm);                                                                  \
    double began = profile_is_on ? profile_enter() : 0;                                            \
    int outcome = on ? attempt : PASS_ON;                                                          \
    bool served = outcome != PASS_ON;                                                              \
    if (!served) outcome = beneath()->function(__VA_ARGS__);                                       \
    if (profile_is_on) profile_note(kind, served ? on : NULL, began);                              \
    if (on && on->scratch) polling_count_call(&on->polling, profile_is_on);                        \
    return outcome

#endif
