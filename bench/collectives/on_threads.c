#include "subjects.h"

#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

typedef struct member {
    _Alignas(128) cycle cell;
    covey_group *group;
    char *in, *out;
    pthread_t thread;
    int rounds;
    double seconds;
    covey_status status;
} member;

struct team {
    int rank, ranks;
    cpu_set_t *cores, all_cores;
    MPI_Win window;
    pthread_barrier_t *gate; /* in `window` */
    member *members;
};

void team_spread(const team *self, bool over_all) {
    sched_setaffinity(0, sizeof(cpu_set_t), over_all ? &self->all_cores : &self->cores[self->rank]);
}

/* MPI's barriers spin, which would take the cores from the threads. */
static pthread_barrier_t *make_gate(int rank, int ranks, MPI_Win *window) {
    pthread_barrier_t *gate;
    MPI_Aint bytes;
    int unit;
    MPI_Win_allocate_shared(rank == 0 ? sizeof *gate : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &gate,
                            window);
    MPI_Win_shared_query(*window, 0, &bytes, &unit, &gate);
    if (rank == 0) {
        pthread_barrierattr_t shared;
        pthread_barrierattr_init(&shared);
        pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
        pthread_barrier_init(gate, &shared, (unsigned)ranks);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return gate;
}

static void add_members(team *self, size_t largest_bytes) {
    covey_group *groups[COVEY_MAX_HOST_RANKS];
    team_spread(self, true); /* or covey would take the threads to outnumber the cores */
    if (covey_group_create_threads(self->ranks, groups) != COVEY_OK) MPI_Abort(MPI_COMM_WORLD, 1);
    team_spread(self, false);
    self->members = allocate((size_t)self->ranks * sizeof(member));
    for (int i = 0; i < self->ranks; i++)
        self->members[i] = (member){.cell.counts = allocate((size_t)self->ranks * sizeof(size_t)),
                                    .group = groups[i],
                                    .in = allocate(largest_bytes),
                                    .out = allocate(largest_bytes)};
}

team *team_create(int rank, int ranks, size_t largest_bytes) {
    team *self = allocate(sizeof *self);
    *self = (team){rank, ranks, .cores = allocate((size_t)ranks * sizeof(cpu_set_t))};
    sched_getaffinity(0, sizeof(cpu_set_t), &self->cores[rank]);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, self->cores, sizeof(cpu_set_t), MPI_BYTE,
                  MPI_COMM_WORLD);
    for (int i = 0; i < ranks; i++) CPU_OR(&self->all_cores, &self->all_cores, &self->cores[i]);
    self->gate = make_gate(rank, ranks, &self->window);
    if (rank == 0) add_members(self, largest_bytes);
    return self;
}

void team_destroy(team *self) {
    for (int i = 0; self->members && i < self->ranks; i++) {
        covey_group_free(self->members[i].group);
        free(self->members[i].cell.counts);
        free(self->members[i].in);
        free(self->members[i].out);
    }
    MPI_Win_free(&self->window);
    free(self->members);
    free(self->cores);
    free(self);
}

static void *work(void *context) {
    member *self = context;
    cycle_subject subject = cycle_on_covey(self->group);
    spoil_output(&self->cell);
    self->status = self->rounds
                       ? cycle_time(&self->cell, subject, self->rounds, &self->seconds)
                       : cycle_calibrate(&self->cell, subject, self->seconds, &self->rounds);
    if (self->status != COVEY_OK) covey_abort(self->group, covey_error());
    return NULL;
}

static covey_status run_threads(team *self, const cycle *what, int *rounds, double *seconds) {
    for (int i = self->ranks - 1; i >= 0; i--) {
        member *each = &self->members[i];
        each->cell = (cycle){what->op, what->type,  what->in_place,
                             i,        self->ranks, .counts = each->cell.counts};
        cycle_prepare(&each->cell, what->count * covey_type_size(what->type), each->in, each->out);
        each->rounds = *rounds;
        each->seconds = *seconds;
        if (i == 0) break;
        pthread_attr_t placed;
        pthread_attr_init(&placed);
        pthread_attr_setaffinity_np(&placed, sizeof(cpu_set_t), &self->cores[i]);
        if (pthread_create(&each->thread, &placed, work, each) != 0)
            return covey_set_error(COVEY_ERR_SYSTEM, "cannot start a thread");
        pthread_attr_destroy(&placed);
    }
    work(&self->members[0]);
    for (int i = 1; i < self->ranks; i++) pthread_join(self->members[i].thread, NULL);
    for (int i = 0; i < self->ranks; i++) /* the group holds the first failure's message */
        if (self->members[i].status != COVEY_OK) return covey_barrier(self->members[0].group);
    *rounds = self->members[0].rounds;
    *seconds = self->members[0].seconds;
    return COVEY_OK;
}

covey_status team_measure(team *self, const cycle *what, int *rounds, double *seconds) {
    if (self->rank == 0) COVEY_TRY(run_threads(self, what, rounds, seconds));
    pthread_barrier_wait(self->gate);
    return COVEY_OK;
}
