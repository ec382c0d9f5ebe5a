/* Communicators of every kind and length of life. */
#include "program.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum { ENOUGH_CALLS = 20 }; /* for the drop-in to take a communicator over */

static void use(MPI_Comm comm, int calls) {
    int own, size;
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &size);
    for (int i = 0; i < calls; i++) check_sum(comm, own + i, size * (size - 1) / 2 + size * i);
}

static MPI_Comm copy_of(MPI_Comm comm) {
    MPI_Comm copy;
    MPI_Comm_dup(comm, &copy);
    return copy;
}

static size_t covey_bytes(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    size_t bytes = 0;
    for (char line[512], *end; fgets(line, sizeof line, maps);) {
        size_t start = strtoull(line, &end, 16);
        if (strstr(line, "memfd:covey")) bytes += strtoull(end + 1, NULL, 16) - start;
    }
    fclose(maps);
    return bytes;
}

void brief_communicators(void) {
    size_t before = covey_bytes();
    MPI_Comm comm = copy_of(MPI_COMM_WORLD);
    use(comm, 3);
    CHECK(covey_bytes() == before);
    use(comm, ENOUGH_CALLS);
    CHECK(covey_bytes() > before);
    MPI_Comm_free(&comm);
    CHECK(covey_bytes() == before);
}

/* MPI gives a freed handle to the next communicator, whose ranks are in another order here. */
static void come_and_go(int turns) {
    for (int turn = 0; turn < turns; turn++) {
        MPI_Comm comm;
        MPI_Comm_split(MPI_COMM_WORLD, 0, turn % 2 ? -rank : rank, &comm);
        int first = rank;
        MPI_Bcast(&first, 1, MPI_INT, 0, comm);
        CHECK(first == (turn % 2 ? ranks - 1 : 0));
        (turn % 3 ? MPI_Comm_free : PMPI_Comm_free)(&comm);
    }
}

void many_communicators(void) {
    enum { ALIVE = 300 };
    size_t before = covey_bytes();
    come_and_go(2000);
    MPI_Comm alive[ALIVE];
    for (int i = 0; i < ALIVE; i++) use(alive[i] = copy_of(MPI_COMM_WORLD), 1);
    for (int i = 0; i < ALIVE; i++) {
        use(alive[i], 1);
        MPI_Comm_free(&alive[i]);
    }
    CHECK(covey_bytes() == before);
}

static int count_copy(MPI_Comm comm, int key, void *copies, void *value, void *copy, int *copied) {
    (void)comm, (void)key, (void)value, (void)copy;
    ++*(int *)copies;
    *copied = 0;
    return MPI_SUCCESS;
}

/* On two ranks: more than can be served across hosts, freed by one rank long before the other. */
void crowd_of_communicators(void) {
    enum { ALIVE = 40 };
    int key, copies = 0;
    MPI_Comm_create_keyval(count_copy, MPI_COMM_NULL_DELETE_FN, &key, &copies);
    MPI_Comm alive[ALIVE];
    for (int i = 0; i < ALIVE; i++) {
        MPI_Comm_set_attr(alive[i] = copy_of(MPI_COMM_WORLD), key, NULL);
        use(alive[i], 2);
    }
    CHECK(copies == 0);
    if (rank == 1) MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 1; i < ALIVE; i++) MPI_Comm_free(&alive[rank ? i : ALIVE - i]);
    if (rank == 0) MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    come_and_go(10);
}

/* One rank has too little address space left to map a group. */
void no_room(void) {
    MPI_Comm comm = copy_of(MPI_COMM_WORLD);
    struct rlimit before;
    char pages[64];
    FILE *sizes = fopen("/proc/self/statm", "r");
    CHECK(sizes && fgets(pages, sizeof pages, sizes) && getrlimit(RLIMIT_AS, &before) == 0);
    fclose(sizes);
    rlim_t in_use = strtoull(pages, NULL, 10) * (rlim_t)getpagesize();
    if (rank == 1) setrlimit(RLIMIT_AS, &(struct rlimit){in_use + (512 << 10), before.rlim_max});
    use(comm, 1);
    setrlimit(RLIMIT_AS, &before);
    use(comm, 2);
    use(MPI_COMM_WORLD, 1);
    MPI_Comm_free(&comm);
}

void other_communicators(void) {
    MPI_Comm half, inter, merged;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    use(half, 3);
    use(MPI_COMM_SELF, 3);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &inter);
    check_sum(inter, 1, rank % 2 ? (ranks + 1) / 2 : ranks / 2);
    MPI_Intercomm_merge(inter, rank % 2, &merged);
    use(merged, 3);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);

    /* Freeing waits for nobody, and what the root sent outlives its part in the communicator. */
    int value = rank == 0 ? 7 : 0;
    if (rank == 1) MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(&value, 1, MPI_INT, 0, merged);
    MPI_Comm_free(&merged);
    if (rank == 0) MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    CHECK(value == 7);
}

static int use_at_the_end(MPI_Comm comm, int key, void *other, void *extra) {
    (void)key, (void)extra;
    use(other ? MPI_COMM_WORLD : comm, 2);
    if (rank == 0) printf("callback at %s\n", other ? "finalize" : "free");
    return MPI_SUCCESS;
}

void callbacks(void) {
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, use_at_the_end, &key, NULL);
    MPI_Comm comm = copy_of(MPI_COMM_WORLD);
    if (rank == 0) MPI_Comm_set_attr(comm, key, NULL); /* before the drop-in's, and after it */
    use(comm, ENOUGH_CALLS);
    if (rank != 0) MPI_Comm_set_attr(comm, key, NULL);
    MPI_Comm_free(&comm);
    come_and_go(2);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, &rank);
}

static void *work(void *comm) {
    for (int turn = 0; turn < 3; turn++) {
        MPI_Comm own = copy_of(*(MPI_Comm *)comm);
        for (int i = 0; i < 50; i++) {
            int spread[WIDEST_UNIT] = {[6] = rank + i};
            MPI_Bcast(spread, 1, layout_at(3)->type, 0, own);
            CHECK(spread[6] == i);
            use(own, 2);
        }
        MPI_Comm_free(&own);
    }
    return NULL;
}

void threads(void) {
    enum { THREADS = 3 };
    pthread_t workers[THREADS];
    MPI_Comm comms[THREADS];
    layout_at(0);
    for (int i = 0; i < THREADS; i++) comms[i] = copy_of(MPI_COMM_WORLD);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&workers[i], NULL, work, &comms[i]) == 0);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i], NULL);
        MPI_Comm_free(&comms[i]);
    }
}

/* Run on two pretend hosts of two ranks each. */
void hosts(void) {
    MPI_Comm neighbours, across;
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, 0, &neighbours);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &across);
    use(neighbours, 5);
    use(across, 2);
    use(MPI_COMM_WORLD, 1);
    MPI_Comm_free(&neighbours);
    MPI_Comm_free(&across);
}
