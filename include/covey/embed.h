/* For libraries that build on covey, such as the MPI drop-in. */
#ifndef COVEY_EMBED_H
#define COVEY_EMBED_H

#include <covey/group.h>
#include <stdint.h>

/* Must not call covey on the waiting family. Anything but COVEY_OK fails the group, with the
 * thread's message as the reason. */
typedef covey_status covey_idle_fn(void *context);

/* Has every longer wait of this family call `idle`, at least every `seconds`. With 0, such a wait
 * yields the core but never sleeps. `context` must last until NULL turns it off. */
COVEY_API covey_status covey_set_idle(covey_group *group, covey_idle_fn *idle, void *context,
                                      double seconds);

/* Forms a group from some ranks of one host without a collective call on `parent`: one member
 * reserves a ticket and passes it to the others by its own means, and then each enters.
 * `members` are ranks of `parent`, in their new order. The group starts a family of its own, so
 * another thread may use it, but it fails together with its parent.
 * Any thread may make these two calls at any time. A member that cannot enter fails nobody else:
 * it tells the others by the same means, and they free the group unused. */
COVEY_API covey_status covey_group_reserve(const covey_group *parent, int size, uint64_t *ticket);
COVEY_API covey_status covey_group_enter(const covey_group *parent, uint64_t ticket,
                                         const int *members, int size, covey_group **group);

/* Collective. A split of all ranks in their order, which error messages call by the name of
 * `group`. A library hands it to its user, and keeps `group` for itself. */
COVEY_API covey_status covey_group_stand_in(covey_group *group, covey_group **twin);

/* Collective. covey_group_join for a library that answers COVEY_TRACE itself. */
COVEY_API covey_status covey_group_join_untraced(const char *job, int rank, int size,
                                                 double seconds, covey_group **group);

typedef struct covey_usage {
    uint64_t bytes;
    double waiting; /* seconds */
} covey_usage;

/* This rank's own totals for the family, as covey_timing_gather counts them. Not collective. */
COVEY_API covey_usage covey_timing_usage(covey_group *group);

typedef struct covey_memory_sum {
    size_t bytes, processes;
} covey_memory_sum;

/* From now on this process's need of memory is added to that of the job's other processes on its
 * host that call this. That lasts until it frees its last group with them. Not collective. */
COVEY_API covey_status covey_memory_sum_join(const covey_group *group);

/* Sets this process's need, and returns the sum. Of two processes that raise theirs at once, at
 * least one sees both. The learners keep their budget by this. */
COVEY_API covey_memory_sum covey_memory_sum_set(size_t bytes);

/* Collective. covey_group_from_mpi for callers without <mpi.h>. The handle is the communicator's
 * Fortran handle: MPI_Comm_c2f(comm), or comm.py2f() in mpi4py. */
COVEY_API covey_status covey_group_from_mpi_handle(int handle, covey_group **group);

/* Collective. The same for a library that answers COVEY_TRACE itself. */
COVEY_API covey_status covey_group_from_mpi_untraced(int handle, covey_group **group);

/* covey_group_free that waits for no other host, even for a family's last group, and so may miss a
 * mismatch in the last calls. Either all ranks free that group this way, or none does. */
COVEY_API covey_status covey_group_free_at_once(covey_group *group);

/* Gives COVEY_ERR_SYSTEM unless covey was built for this kind of MPI: "Open MPI", or "MPICH" for
 * all of its ABI. */
COVEY_API covey_status covey_mpi_require(const char *kind);

#endif
