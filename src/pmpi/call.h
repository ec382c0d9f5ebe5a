/* What the entry points and the code that serves them have in common. */
#ifndef COVEY_PMPI_CALL_H
#define COVEY_PMPI_CALL_H

#include "pmpi/beneath.h"
#include <stddef.h>

#define CALL_KIND(name) CALL_##name,
typedef enum call_kind { CALL_Barrier, COUNTED_COLLECTIVES(CALL_KIND) CALL_KINDS } call_kind;

/* In place of an MPI error code: the call is left to MPI. Either every rank of a legal call comes
 * to this, or none does. */
enum { PASS_ON = -1 };

/* Small enough that a count times a predefined type's size times the ranks cannot overflow. */
static inline bool is_plain_count(MPI_Count count) { return (uint64_t)count < (uint64_t)1 << 44; }

static inline bool is_plain_address(const void *buffer) { return buffer && buffer != MPI_IN_PLACE; }

/* Arrays hold int, or in the large-count forms MPI_Count or MPI_Aint. */
static inline MPI_Count count_at(const void *counts, bool large, int index) {
    return large ? ((const MPI_Count *)counts)[index] : ((const int *)counts)[index];
}

static inline MPI_Aint displacement_at(const void *displacements, bool large, int index) {
    return large ? ((const MPI_Aint *)displacements)[index] : ((const int *)displacements)[index];
}

#endif
