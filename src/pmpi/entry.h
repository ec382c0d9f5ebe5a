/* The body of every collective's entry point. */
#ifndef COVEY_PMPI_ENTRY_H
#define COVEY_PMPI_ENTRY_H

#include "pmpi/moves.h"
#include "pmpi/profile.h"
#include "pmpi/reductions.h"

/* Tries `attempt`, which may name `on` and `kind`, and otherwise calls MPI's `function` with the
 * remaining arguments. The profile has a copy of its own, so it costs other runs one branch. */
#define SERVE_OR_PASS(call, attempt, function, ...)                                                \
    const call_kind kind = call;                                                                   \
    communicator *on = communicator_find(comm);                                                    \
    if (__builtin_expect(profile_is_on, 0)) {                                                      \
        double began = covey_seconds();                                                            \
        int outcome = on ? attempt : PASS_ON;                                                      \
        bool served = outcome != PASS_ON;                                                          \
        if (!served) outcome = beneath()->function(__VA_ARGS__);                                   \
        profile_note(kind, served ? on : NULL, began);                                             \
        return outcome;                                                                            \
    }                                                                                              \
    int outcome = on ? attempt : PASS_ON;                                                          \
    return outcome != PASS_ON ? outcome : beneath()->function(__VA_ARGS__)

#endif
