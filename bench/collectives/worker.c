/* Times covey and one peer in alternating batches, under that peer's mpiexec. run.py starts it:
 *
 *   worker SECONDS TYPE apart|in-place OPERATION,... BYTES,... [GLOO_FOLDER]
 *
 * The peer is the MPI, or Gloo if a folder is given. Each line of output is
 * "batches OPERATION BYTES SUBJECT" and the seconds per call of each batch. The operation "late" is
 * an allreduce for which the others have long been waiting, timed on the rank that comes last. */
#include "subjects.h"

#include <covey/mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BATCHES = 7, MOST_SIZES = 256, LATE_MICROSECONDS = 250000, LATE_BYTES = 8 };
enum { THREADS, PROCESSES, DROP_IN, PEER, POLLED_PEER, SUBJECTS };
static const char *const subject_names[] = {"threads", "processes", "drop-in", "peer", "peer"};

typedef struct contest {
    team *threads; /* NULL on several hosts */
    cycle_subject subjects[SUBJECTS];
    bool (*peer_can_run)(const cycle *what, bool polled);
    double seconds; /* for each subject in each cell */
} contest;

static _Noreturn void stop(const char *reason) {
    fprintf(stderr, "collectives benchmark: %s\n", reason);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

void *allocate(size_t bytes) {
    void *memory;
    if (posix_memalign(&memory, 128, bytes) != 0) stop("out of memory");
    return memset(memory, 0, bytes);
}

void spoil_output(const cycle *cell) {
    memset(cell->out, 0xff, cell->read * covey_type_size(cell->type));
}

static void measure(const contest *self, int subject, const cycle *cell, int *rounds,
                    double *seconds) {
    if (subject != THREADS) spoil_output(cell);
    covey_status status = subject == THREADS ? team_measure(self->threads, cell, rounds, seconds)
                          : *rounds
                              ? cycle_time(cell, self->subjects[subject], *rounds, seconds)
                              : cycle_calibrate(cell, self->subjects[subject], *seconds, rounds);
    if (status == COVEY_OK) return;
    covey_set_error(status, "%s: %s", subject_names[subject], covey_error());
    stop(covey_error());
}

static void print_batches(const char *name, const cycle *cell, int subject, const double *seconds) {
    if (cell->rank != 0) return;
    printf("batches %s %zu %s", name, cell->count * covey_type_size(cell->type),
           subject_names[subject]);
    for (int batch = 0; batch < BATCHES; batch++) printf(" %.4g", seconds[batch]);
    printf("\n");
    fflush(stdout);
}

static void time_late_call(const contest *self, const cycle *cell) {
    double seconds[SUBJECTS][BATCHES] = {{0}};
    bool is_late = cell->rank == cell->ranks - 1;
    for (int batch = 0; batch < BATCHES; batch++)
        for (int subject = PROCESSES; subject <= PEER; subject++) {
            cycle_subject each = self->subjects[subject];
            if (is_late) usleep(LATE_MICROSECONDS);
            double began = covey_seconds();
            if (each.call(each.context, cell) != COVEY_OK) stop(covey_error());
            if (is_late) seconds[subject][batch] = covey_seconds() - began;
            if (each.largest(each.context, &seconds[subject][batch]) != COVEY_OK)
                stop(covey_error());
        }
    for (int subject = PROCESSES; subject <= PEER; subject++)
        print_batches("late", cell, subject, seconds[subject]);
}

static void time_cell(const contest *self, const cycle *cell) {
    if (!self->peer_can_run(cell, false)) return;
    int subjects = self->peer_can_run(cell, true) ? SUBJECTS : POLLED_PEER, rounds[SUBJECTS] = {0};
    double seconds[SUBJECTS][BATCHES] = {{0}};
    int first = self->threads ? THREADS : PROCESSES;
    for (int subject = first; subject < subjects; subject++)
        measure(self, subject, cell, &rounds[subject], &(double){self->seconds / BATCHES});
    for (int batch = 0; batch < BATCHES; batch++)
        for (int subject = first; subject < subjects; subject++)
            measure(self, subject, cell, &rounds[subject], &seconds[subject][batch]);
    for (int subject = first; subject < subjects; subject++)
        print_batches(cycle_op_names[cell->op], cell, subject, seconds[subject]);
}

static bool mpi_can_run(const cycle *what, bool polled) {
    (void)what;
    return !polled;
}

static void choose_peer(contest *self, const cycle *cell, const char *gloo_folder) {
    self->subjects[PEER] = subject_on_mpi(false, cell->ranks);
    self->peer_can_run = mpi_can_run;
    if (!gloo_folder) return;
#ifdef WITH_GLOO
    team_spread(self->threads, true); /* Gloo's network threads may run on any core */
    bool crowded = cell->ranks > covey_usable_cores();
    for (int polled = 0; polled < 2; polled++)
        self->subjects[PEER + polled] =
            subject_on_gloo(gloo_folder, cell->rank, cell->ranks, polled, crowded);
    team_spread(self->threads, false);
    self->peer_can_run = gloo_can_run;
#else
    stop("this worker was built without Gloo");
#endif
}

static covey_group *join_processes(const cycle *cell) {
    char job[64];
    snprintf(job, sizeof job, "collectives-benchmark-%d", (int)getpid());
    MPI_Bcast(job, sizeof job, MPI_CHAR, 0, MPI_COMM_WORLD);
    covey_group *group;
    if (covey_group_join(job, cell->rank, cell->ranks, 30, &group) != COVEY_OK) stop(covey_error());
    return group;
}

static covey_group *join_hosts(void) {
    covey_group *group;
    if (covey_group_from_mpi(MPI_COMM_WORLD, &group) != COVEY_OK) stop(covey_error());
    return group;
}

static bool is_on_one_host(const cycle *cell) {
    MPI_Comm host;
    int neighbours;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &neighbours);
    MPI_Comm_free(&host);
    return neighbours == cell->ranks;
}

static cycle_op operation_named(const char *name) {
    for (cycle_op op = 0; op < CYCLE_OPS; op++)
        if (strcmp(name, cycle_op_names[op]) == 0) return op;
    stop("there is no such operation");
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    if (argc < 6) stop("run.py starts this program");
    cycle cell = {.type = strcmp(argv[2], "f32") == 0   ? COVEY_F32
                          : strcmp(argv[2], "f64") == 0 ? COVEY_F64
                                                        : COVEY_I32,
                  .in_place = strcmp(argv[3], "in-place") == 0};
    MPI_Comm_rank(MPI_COMM_WORLD, &cell.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &cell.ranks);
    cell.counts = allocate((size_t)cell.ranks * sizeof(size_t));
    size_t sizes[MOST_SIZES] = {0}, size_count = 0, largest = LATE_BYTES;
    for (char *word; (word = strsep(&argv[5], ",")); size_count++) {
        if (size_count == MOST_SIZES) stop("too many sizes");
        sizes[size_count] = strtoull(word, NULL, 10);
        if (sizes[size_count] > largest) largest = sizes[size_count];
    }

    bool one_host = is_on_one_host(&cell);
    covey_group *processes = one_host ? join_processes(&cell) : join_hosts();
    contest all = {
        .threads = one_host ? team_create(cell.rank, cell.ranks, largest) : NULL,
        .subjects =
            {[PROCESSES] = cycle_on_covey(processes), [DROP_IN] = subject_on_mpi(true, cell.ranks)},
        .seconds = strtod(argv[1], NULL)};
    choose_peer(&all, &cell, argv[6]);
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(version, &(int){0});
    if (cell.rank == 0) printf("library %.*s\n", (int)strcspn(version, ",\n"), version);

    char *in = allocate(largest), *out = allocate(largest);
    for (char *name; (name = strsep(&argv[4], ","));) {
        if (strcmp(name, "late") == 0) {
            cell.op = CYCLE_ALLREDUCE;
            if (cycle_prepare(&cell, LATE_BYTES, in, out)) time_late_call(&all, &cell);
            continue;
        }
        cell.op = operation_named(name);
        for (size_t i = 0; i < (cell.op == CYCLE_BARRIER ? 1 : size_count); i++)
            if (cycle_prepare(&cell, sizes[i], in, out)) time_cell(&all, &cell);
    }
    if (all.threads) team_destroy(all.threads);
    covey_group_free(processes);
    free(cell.counts);
    free(in);
    free(out);
    return MPI_Finalize();
}
