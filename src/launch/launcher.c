#include "launch/launcher.h"

#include "launch/claim.h"
#include "os/hash.h"
#include "os/lineage.h"
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { JOB_VARIABLES = 4 };

typedef struct convention {
    launcher_kind kind;
    const char *name;
    const char *sign, *rank, *size; /* variables; the size is NULL if there is none */
    const char *job[JOB_VARIABLES];
} convention;

/* One launcher may follow several, so the more telling come first. In a Slurm allocation mpiexec
 * starts its daemons with srun, so Slurm's come after those. */
/* clang-format off */
static const convention conventions[] = {
    {LAUNCHER_COVEY, "covey run", "COVEY_JOB", "COVEY_RANK", "COVEY_SIZE", {"COVEY_JOB"}},
    {LAUNCHER_TORCHRUN, "torchrun", "TORCHELASTIC_RUN_ID", "RANK", "WORLD_SIZE",
     {"TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT", "MASTER_ADDR", "MASTER_PORT"}},
    {LAUNCHER_OPEN_MPI, "Open MPI's mpiexec", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE", {"PMIX_NAMESPACE"}},
    {LAUNCHER_HYDRA, "MPICH's mpiexec", "PMI_ID", "PMI_ID", NULL, {"PMI_PORT"}}, /* -pmi-port */
    {LAUNCHER_HYDRA, "MPICH's mpiexec", "MPI_LOCALNRANKS", "PMI_RANK", "PMI_SIZE", {"PMI_FD"}},
    {LAUNCHER_PMIX, "prterun", "PRTE_LAUNCHED", "PMIX_RANK", NULL, {"PMIX_NAMESPACE"}},
    {LAUNCHER_SLURM, "srun", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS",
     {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
    {LAUNCHER_OTHER_MPI, "an MPI launcher", "PMI_SIZE", "PMI_RANK", "PMI_SIZE", {"PMI_FD"}},
    {LAUNCHER_PMIX, "a PMIx launcher", "PMIX_RANK", "PMIX_RANK", NULL, {"PMIX_NAMESPACE"}},
};
/* clang-format on */
enum { CONVENTIONS = sizeof conventions / sizeof *conventions };

typedef unsigned convention_set; /* a bit for each */

/* With `from` NULL, of this process. */
static const char *text_in(const first_environment *from, const char *variable) {
    const char *text = !variable ? NULL
                       : from    ? lineage_variable(from, variable)
                                 : getenv(variable);
    return text ? text : "";
}

static int number_in(const char *variable) {
    const char *text = text_in(NULL, variable);
    char *end;
    long number = strtol(text, &end, 10);
    return end == text || *end || number < 0 || number > INT_MAX ? -1 : (int)number;
}

static uint64_t job_hash(const convention *rules, const first_environment *from) {
    uint64_t hash = HASH_START;
    for (int i = 0; i < JOB_VARIABLES && rules->job[i]; i++)
        hash = hash_text(hash, text_in(from, rules->job[i]));
    return hash;
}

/* Tells one rank of one launch from the others. */
static uint64_t rank_hash(const convention *rules, const first_environment *from) {
    uint64_t hash = hash_text(job_hash(rules, from), text_in(from, rules->rank));
    return hash_text(hash, text_in(from, rules->size));
}

/* Where Open MPI 4's MPI_Init sees no launcher, it sets PMIx's variables itself, and this one. */
static bool is_singleton(const first_environment *from) {
    return strcmp(text_in(from, "OMPI_MCA_ess"), "singleton") == 0;
}

static bool has_pmix_from_launcher(void) {
    if (!is_singleton(NULL)) return true;
    first_environment own = lineage_environment(getpid());
    bool had_it = *text_in(&own, "PMIX_RANK") && !is_singleton(&own);
    free(own.entries);
    return had_it;
}

static convention_set find_present(void) {
    convention_set present = 0;
    for (int i = 0; i < CONVENTIONS; i++)
        if (*text_in(NULL, conventions[i].sign) &&
            (conventions[i].kind != LAUNCHER_PMIX || has_pmix_from_launcher()))
            present |= 1U << i;
    return present;
}

/* Those by which `process` may have begun as the same rank as this one. A process that has given
 * itself a title has wiped its variables, and so does not tell. */
static convention_set shared_with(pid_t process, convention_set among) {
    first_environment theirs = lineage_environment(process);
    convention_set shared = process > 1 && !lineage_is_legible(&theirs) ? among : 0;
    for (int i = 0; i < CONVENTIONS; i++)
        if (among >> i & 1 && *text_in(&theirs, conventions[i].sign) &&
            rank_hash(&conventions[i], &theirs) == rank_hash(&conventions[i], NULL))
            shared |= 1U << i;
    free(theirs.entries);
    return shared;
}

static const convention *first_of(convention_set some) { return &conventions[__builtin_ctz(some)]; }

/* A launcher passes on the variables of any that started it. The one that counts is the nearest
 * among this process's ancestors, and the first whose variables are gone on the way up. */
static const convention *find_nearest(convention_set present) {
    if (!(present & (present - 1))) return first_of(present);
    pid_t slurm_task = number_in("SLURM_TASK_PID");
    for (pid_t process = getpid(), parent = getppid();; parent = lineage_parent(process = parent)) {
        /* Slurm's daemon has none of the variables that srun passes on. */
        for (int i = 0; process == slurm_task && i < CONVENTIONS; i++)
            if (present >> i & 1 && conventions[i].kind == LAUNCHER_SLURM) return &conventions[i];
        convention_set gone = present & ~shared_with(parent, present);
        if (gone) return first_of(gone);
    }
}

/* A step of one task is how Slurm runs a threaded program. And what is typed at the shell of
 * `srun --pty` has no peers, since the other tasks' shells have ended for want of input. */
static bool is_alone_in_step(const convention *slurm) {
    if (number_in(slurm->size) == 1) return true;
    pid_t task = number_in("SLURM_TASK_PID");
    if (!getenv("SLURM_PTY_PORT") || number_in(slurm->rank) != 0 || getpid() == task) return false;
    for (pid_t process = getppid(); process > 0; process = lineage_parent(process)) {
        if (lineage_is_interactive_shell(process)) return true;
        if (process == task) break;
    }
    return false;
}

/* The launcher's own process on this host, or 0 if that is unknown. */
static pid_t find_starter(const convention *rules) {
    if (rules->kind == LAUNCHER_COVEY) return number_in("COVEY_SUPERVISOR");
    struct ucred peer;
    bool known =
        rules->kind == LAUNCHER_HYDRA && getsockopt(number_in("PMI_FD"), SOL_SOCKET, SO_PEERCRED,
                                                    &peer, &(socklen_t){sizeof peer}) == 0;
    return known ? peer.pid : 0;
}

/* Hydra does not name its jobs, so one that a rank has started may look like the rank's own. */
static bool is_child_of_rank(const convention *rules) {
    uint64_t rank = rank_hash(rules, NULL);
    pid_t marked = claim_in_environment(rank), starter = find_starter(rules);
    if (marked && !lineage_descends(starter, marked)) return true;
    /* The environment may be a copy from before the rank marked it. */
    for (pid_t process = getppid(); process > 0 && process != starter;
         process = lineage_parent(process)) {
        if (claim_is_held(rank, process)) return true;
        if (!shared_with(process, 1U << (rules - conventions))) break;
    }
    return false;
}

static const convention *find_own(void) {
    convention_set present = find_present();
    if (!present) return NULL;
    for (int i = 0; i < CONVENTIONS; i++)
        if (present >> i & 1 && claim_in_environment(rank_hash(&conventions[i], NULL)) == getpid())
            return &conventions[i];
    const convention *nearest = find_nearest(present);
    if (nearest->kind == LAUNCHER_SLURM && is_alone_in_step(nearest)) return NULL;
    return is_child_of_rank(nearest) ? NULL : nearest;
}

launcher launcher_find(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    const convention *found = find_own();
    launcher result = {.kind = LAUNCHER_NONE, .seen = {NULL, 0, 1}};
    if (found) {
        claim_make(rank_hash(found, NULL));
        result.kind = found->kind;
        result.seen = (covey_launch){found->name, number_in(found->rank), number_in(found->size)};
        result.tells_size = found->size;
    }
    if (result.kind == LAUNCHER_COVEY)
        snprintf(result.job, sizeof result.job, "%s", text_in(NULL, "COVEY_JOB"));
    if (result.kind == LAUNCHER_TORCHRUN) {
        snprintf(result.job, sizeof result.job, "torchrun-%016" PRIx64, job_hash(found, NULL));
        result.spans_hosts = number_in("LOCAL_WORLD_SIZE") != result.seen.size;
    }
    pthread_mutex_unlock(&lock);
    return result;
}

bool launcher_started_world(const launcher *found, int size, bool is_open_mpi) {
    if (found->tells_size) return size == found->seen.size;
    if (size <= found->seen.rank) return false;
    if (size > 1 || found->kind != LAUNCHER_PMIX) return true;
    return is_open_mpi && !is_singleton(NULL); /* from another MPI, a world of one proves nothing */
}
