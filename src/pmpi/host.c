#include "pmpi/host.h"

#include "launch/host_layout.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

/* All ranks are known to be there, so this passes only if they cannot reach each other, as when
 * each has a network namespace of its own. */
#define JOIN_SECONDS 10.0

host_state host;

static covey_status join(int rank, int size, covey_group **group) {
    uint64_t key = (uint64_t)getpid() << 32 ^ (uint64_t)(covey_seconds() * 1e9), noise;
    if (getrandom(&noise, sizeof noise, GRND_NONBLOCK) == sizeof noise) key ^= noise;
    beneath()->Allreduce(MPI_IN_PLACE, &key, 1, MPI_UINT64_T, MPI_BXOR, host.comm);
    if (MPI_VERSION < 4 && beneath_symbol("PMPI_Bcast_c"))
        return covey_set_error(COVEY_ERR_SYSTEM, "libcovey-pmpi.so was built for an older MPI, "
                                                 "without the large-count calls");
    char job[32];
    snprintf(job, sizeof job, "mpi-%016" PRIx64, key);
    return covey_group_join_untraced(job, rank, size, JOIN_SECONDS, group);
}

/* A wrong layout divides nothing. */
static void divide_host(void) {
    const mpi_library *mpi = beneath();
    int rank, size;
    mpi->Comm_rank(mpi->world, &rank);
    mpi->Comm_size(mpi->world, &size);
    const char *layout = getenv("COVEY_HOSTS");
    int number = layout ? host_layout_host(layout, rank, size) : -1;
    if (number < 0 && layout && rank == 0)
        fprintf(stderr, "covey: ignoring COVEY_HOSTS=%s, which is no layout of %d ranks\n", layout,
                size);
    MPI_Comm whole = host.comm;
    mpi->Comm_split(whole, number < 0 ? 0 : number, 0, &host.comm);
    mpi->Comm_free(&whole);
}

void host_open(bool pretends) {
    const mpi_library *mpi = beneath();
    mpi->Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host.comm);
    if (pretends) divide_host();
    mpi->Comm_dup(MPI_COMM_SELF, &host.self);
    mpi->Comm_set_errhandler(host.self, MPI_ERRORS_RETURN);
    char byte = 0;
    host.refuses_aliases =
        mpi->Allgather(&byte, 1, MPI_BYTE, &byte, 1, MPI_BYTE, host.self) != MPI_SUCCESS;

    int rank, size;
    mpi->Comm_rank(host.comm, &rank);
    mpi->Comm_size(host.comm, &size);
    if (size == 1) return;
    covey_group *group = NULL;
    int first_failed = join(rank, size, &group) == COVEY_OK ? size : rank;
    mpi->Allreduce(MPI_IN_PLACE, &first_failed, 1, MPI_INT, MPI_MIN, host.comm);
    if (first_failed == rank)
        fprintf(stderr, "covey: MPI will serve all calls on this host: %s\n", covey_error());
    if (first_failed == size)
        host.group = group;
    else
        covey_group_free(group);
}

void host_close(void) {
    beneath()->Comm_free(&host.comm);
    beneath()->Comm_free(&host.self);
}

/* No message ever waits on this communicator, and a probe that finds none makes progress. */
covey_status host_keep_mpi_moving(void *unused) {
    (void)unused;
    int found;
    beneath()->Iprobe(MPI_ANY_SOURCE, 0, host.comm, &found, MPI_STATUS_IGNORE);
    return COVEY_OK;
}
