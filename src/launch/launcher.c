#include "launch/launcher.h"

#include "os/hash.h"
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct convention {
    launcher_kind kind;
    const char *name;
    const char *sign, *rank, *size, *job; /* variables; the sign is set by this launcher alone */
} convention;

static const convention own_convention = {LAUNCHER_COVEY, "covey run",  "COVEY_JOB",
                                          "COVEY_RANK",   "COVEY_SIZE", "COVEY_JOB"};

/* In a Slurm allocation mpiexec starts its daemons with srun, so Slurm's variables come after. */
static const convention mpi_conventions[] = {
    {LAUNCHER_OPEN_MPI, "Open MPI's mpiexec", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE"},
    {LAUNCHER_HYDRA, "MPICH's mpiexec", "MPI_LOCALNRANKS", "PMI_RANK", "PMI_SIZE", "PMI_FD"},
    {LAUNCHER_SLURM, "srun", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS",
     "SLURM_STEP_ID"},
    {LAUNCHER_OTHER_MPI, "an MPI launcher", "PMI_SIZE", "PMI_RANK", "PMI_SIZE", "PMI_FD"},
};

static const char *text_in(const char *variable) {
    const char *text = getenv(variable);
    return text ? text : "";
}

static int number_in(const char *variable) {
    const char *text = text_in(variable);
    char *end;
    long number = strtol(text, &end, 10);
    return end == text || *end || number < 0 || number > INT_MAX ? -1 : (int)number;
}

/* Marks the launch as this process's, unless an ancestor has. A mark from an outer launch does not
 * count, since a rank may itself start a launcher. */
static bool claim(const convention *found, const char *mark_variable) {
    uint64_t launch = hash_text(HASH_START, text_in(found->job));
    launch = hash_text(hash_text(launch, text_in(found->rank)), text_in(found->size));
    char mark[48];
    int prefix = snprintf(mark, sizeof mark, "%016" PRIx64 ":", launch);
    snprintf(mark + prefix, sizeof mark - (size_t)prefix, "%d", getpid());
    const char *existing = text_in(mark_variable);
    if (strncmp(existing, mark, (size_t)prefix) == 0) return strcmp(existing, mark) == 0;
    setenv(mark_variable, mark, 1);
    return true;
}

static const convention *find_mpi_convention(void) {
    for (size_t i = 0; i < sizeof mpi_conventions / sizeof *mpi_conventions; i++) {
        const convention *each = &mpi_conventions[i];
        if (!*text_in(each->sign)) continue;
        /* A step of one task is how Slurm runs a threaded program, or a shell. */
        return each->kind == LAUNCHER_SLURM && number_in(each->size) == 1 ? NULL : each;
    }
    return NULL;
}

launcher launcher_find(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    const convention *found = find_mpi_convention();
    if (found && !claim(found, "COVEY_MPI_CLAIM")) found = NULL;
    if (*text_in(own_convention.sign) && claim(&own_convention, "COVEY_RUN_CLAIM"))
        found = &own_convention;
    launcher result = {LAUNCHER_NONE, {NULL, 0, 1}, NULL};
    if (found)
        result = (launcher){found->kind,
                            {found->name, number_in(found->rank), number_in(found->size)},
                            text_in(found->job)};
    pthread_mutex_unlock(&lock);
    return result;
}
