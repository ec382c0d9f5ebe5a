/* The collectives with int counts, and the barrier. */
#define COUNT int
#define DISPLACEMENT int
#define LARGE false
#define NAMED(name) name
#include "pmpi/counted_entries.h"

HOT_INLINE int barrier(communicator *on) {
    return communicator_is_ready(on, CALL_Barrier, 0)
               ? communicator_result(on, covey_barrier(on->group))
               : PASS_ON;
}

int MPI_Barrier(MPI_Comm comm) { SERVE(Barrier, barrier(on), comm); }
