/* troubles [NAME]: two ranks on two hosts meet what the transport makes hard. It stands between
 * covey and MPI through the profiling interface. Prints "ok" on each rank. */
#include <covey/covey.h>
#include <covey/mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REQUIRE(CONDITION)                                                                         \
    do {                                                                                           \
        if (!(CONDITION)) return covey_set_error(COVEY_ERR_DATA, "not so: %s", #CONDITION);        \
    } while (0)

enum { EAGER_WIRE = 300 << 10, LARGE = 8 << 20 };
static char data[LARGE];

static int largest_tag = 7;
static bool spoils_piece, spoils_packet;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each MPI has its own */

COVEY_API int MPI_Comm_get_attr(MPI_Comm comm, int key, void *value, int *found) {
    int code = PMPI_Comm_get_attr(comm, key, value, found);
    if (key == MPI_TAG_UB) *(int **)value = &largest_tag;
    return code;
}

#ifndef OPEN_MPI
/* MPICH 5.0 on UCX may never complete such a receive. */
COVEY_API int MPI_Irecv(void *room, int count, MPI_Datatype type, int source, int tag,
                        MPI_Comm comm, MPI_Request *request) {
    if (source == MPI_ANY_SOURCE) abort();
    return PMPI_Irecv(room, count, type, source, tag, comm, request);
}
#endif

COVEY_API int MPI_Testsome(int count, MPI_Request requests[], int *ended, int indices[],
                           MPI_Status statuses[]) {
    int code = PMPI_Testsome(count, requests, ended, indices, statuses);
    bool spoils = false;
    for (int i = 0; spoils_piece && i < *ended; i++) {
        statuses[i].MPI_ERROR = statuses[i].MPI_TAG > 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS;
        spoils |= statuses[i].MPI_TAG > 0;
    }
    spoils_piece &= !spoils;
    return spoils ? MPI_ERR_IN_STATUS : code;
}

COVEY_API int MPI_Test(MPI_Request *request, int *ended, MPI_Status *status) {
    int code = PMPI_Test(request, ended, status);
    if (!spoils_packet || !*ended) return code;
    spoils_packet = false;
    return MPI_ERR_OTHER;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static covey_status broadcast_of(covey_group *group, char value) {
    memset(data, covey_rank(group) == 0 ? value : 0, EAGER_WIRE);
    COVEY_TRY(covey_broadcast(group, data, EAGER_WIRE, COVEY_U8, 0));
    REQUIRE(data[0] == value && data[EAGER_WIRE - 1] == value);
    return COVEY_OK;
}

/* One message waits for its receiver while more messages and groups pass than there are tags. */
static covey_status tags_run_out(covey_group *group, int rank) {
    static char held[EAGER_WIRE];
    covey_group *slow, *brief;
    covey_request *request = NULL;
    COVEY_TRY(covey_group_split(group, 0, 0, &slow));
    held[0] = (char)(rank == 0 ? 100 : 0);
    if (rank == 0) COVEY_TRY(covey_ibroadcast(slow, held, EAGER_WIRE, COVEY_U8, 0, &request));
    for (int round = 1; round < 3 * largest_tag; round++) {
        COVEY_TRY(covey_group_split(group, 0, 0, &brief));
        COVEY_TRY(broadcast_of(round % 3 ? brief : group, (char)round));
        COVEY_TRY(covey_group_free(brief));
    }
    COVEY_TRY(rank ? covey_broadcast(slow, held, EAGER_WIRE, COVEY_U8, 0) : covey_wait(&request));
    REQUIRE(held[0] == 100);
    return covey_group_free(slow);
}

/* Rank 1 relieves the sender in a long wait, and leaves before the bytes come. */
static covey_status a_message_is_never_received(covey_group *group, int rank) {
    covey_group *part;
    covey_request *request = NULL;
    COVEY_TRY(covey_group_split(group, 0, 0, &part));
    if (rank == 0) {
        COVEY_TRY(covey_isend(part, data, EAGER_WIRE, 1, 1, &request));
        usleep(250000);
        COVEY_TRY(covey_send(group, NULL, 0, 1, 2));
        usleep(50000);
    } else {
        COVEY_TRY(covey_receive(group, NULL, 0, 0, 2, NULL));
    }
    covey_wait(&request); /* an error, unless MPI sends that much at once */
    covey_group_free(part);
    return COVEY_OK;
}

/* By the time of rank 1's call, rank 0 waits in MPI. */
static covey_status a_large_call_comes_long_after_a_failure(covey_group *group, int rank) {
    COVEY_TRY(covey_barrier(group));
    usleep(rank ? 800000 : 20000);
    covey_status status =
        rank ? covey_broadcast(group, data, LARGE, COVEY_U8, 1) : covey_abort(group, "enough");
    REQUIRE(status == COVEY_ERR_ABORTED);
    return COVEY_OK;
}

static covey_status mpi_fails_in(covey_group *group, size_t bytes, int root) {
    covey_status status = covey_broadcast(group, data, bytes, COVEY_U8, root);
    REQUIRE((status == COVEY_OK ? covey_barrier(group) : status) == COVEY_ERR_SYSTEM);
    REQUIRE(strstr(covey_error(), "rank 1: MPI_Test"));
    return COVEY_OK;
}

static covey_status mpi_fails_a_piece(covey_group *group, int rank) {
    spoils_piece = rank == 1;
    return mpi_fails_in(group, LARGE, 0);
}

static covey_status mpi_fails_a_packet(covey_group *group, int rank) {
    COVEY_TRY(covey_barrier(group));
    spoils_packet = rank == 1;
    return mpi_fails_in(group, 8, 1);
}

/* What the root sends ahead would wait in the memory of rank 1's MPI. */
static covey_status a_root_runs_ahead(covey_group *group, int rank) {
    enum { CALLS = 100 };
    double woken = covey_seconds() + 0.2;
    MPI_Bcast(&woken, 1, MPI_DOUBLE, 1, MPI_COMM_WORLD); /* pretend hosts share a clock */
    while (rank == 1 && covey_seconds() < woken) {
        MPI_Iprobe(0, 0, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
        usleep(20);
    }
    int early = 0;
    for (int call = 1; call <= CALLS; call++) {
        COVEY_TRY(broadcast_of(group, (char)call));
        early += covey_seconds() < woken;
    }
    REQUIRE(early * EAGER_WIRE < 4 << 20);
    return COVEY_OK;
}

#define TROUBLE(NAME)                                                                              \
    { #NAME, NAME }
static const struct {
    const char *name;
    covey_status (*meet)(covey_group *group, int rank);
} troubles[] = {TROUBLE(tags_run_out),
                TROUBLE(a_message_is_never_received),
                TROUBLE(a_large_call_comes_long_after_a_failure),
                TROUBLE(mpi_fails_a_piece),
                TROUBLE(mpi_fails_a_packet),
                TROUBLE(a_root_runs_ahead)};

static void meet(size_t which) {
    covey_group *group = NULL;
    covey_status status = covey_group_from_mpi(MPI_COMM_WORLD, &group);
    if (status == COVEY_OK) status = troubles[which].meet(group, covey_rank(group));
    if (status != COVEY_OK) {
        printf("%s: %s\n", troubles[which].name, covey_error());
        fflush(stdout);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    covey_group_free(group);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    for (size_t i = 0; i < sizeof troubles / sizeof *troubles; i++)
        if (argc < 2 || strcmp(argv[1], troubles[i].name) == 0) meet(i);
    MPI_Finalize();
    return write(STDOUT_FILENO, "ok\n", 3) != 3;
}
