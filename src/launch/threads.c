/* Groups whose ranks are threads. */
#include "launch/run.h"

#include "node/places.h"
#include "os/openmp.h"
#include "timing/trace.h"
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

static covey_status create_groups(int ranks, node **nodes, covey_group **groups) {
    COVEY_TRY(node_create_threads(ranks, nodes));
    uint64_t place = 0;
    covey_status status = place_reserve(nodes[0], mesh_bytes(ranks), &place);
    for (int rank = 0; rank < ranks; rank++) {
        groups[rank] = NULL;
        if (status == COVEY_OK)
            status = group_create_first(run_create_family(nodes[rank]),
                                        &(membership){.rank = rank, .size = ranks}, place,
                                        &groups[rank]);
        else
            node_release(nodes[rank]);
    }
    if (status == COVEY_OK && run_is_traced()) status = trace_open_threads(groups, ranks);
    for (int rank = 0; status != COVEY_OK && rank < ranks; rank++) {
        covey_group_free(groups[rank]);
        groups[rank] = NULL;
    }
    return status;
}

covey_status covey_group_create_threads(int ranks, covey_group **groups) {
    COVEY_TRY(run_check_host_ranks(ranks));
    if (!groups) return covey_set_error(COVEY_ERR_ARGUMENT, "the array of groups is NULL");
    node **nodes = calloc((size_t)ranks, sizeof(node *));
    covey_status status = nodes ? create_groups(ranks, nodes, groups) : error_no_memory();
    free(nodes);
    return status;
}

typedef struct worker {
    pthread_t thread;
    covey_group *group;
    covey_rank_fn *fn;
    void *arg;
    const core_set *cores; /* NULL if the thread was not placed */
} worker;

static void *work(void *context) {
    worker *self = context;
    if (self->cores) cores_confine(self->cores);
    run_rank(self->group, self->fn, self->arg);
    return NULL;
}

/* Linux is slow to move a new thread off its busy parent's core, so each starts on a core of its
 * own. It is then set free: threads that it starts, and other jobs, need the whole mask. */
static int start(worker *self, int rank, int first_core) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (self->cores) {
        core_set one = cores_only(cores_after(self->cores, first_core, rank));
        pthread_attr_setaffinity_np(&attributes, sizeof one, (const cpu_set_t *)&one);
    }
    int error = pthread_create(&self->thread, &attributes, work, self);
    pthread_attr_destroy(&attributes);
    if (error && self->cores) error = pthread_create(&self->thread, NULL, work, self);
    return error;
}

static covey_status run_threads(int ranks, worker *workers, covey_group **groups, covey_rank_fn *fn,
                                void *arg) {
    COVEY_TRY(covey_group_create_threads(ranks, groups));
    epoch witness = groups[0]->family->epoch;
    node_retain(witness.node);
    core_set own_cores = cores_allowed(), cores = own_cores;
    bool was_bound = ranks > 1 && openmp_find_cores(&cores);
    if (was_bound) cores_confine(&cores);
    int first_core = sched_getcpu(), started = 1;
    for (; started < ranks; started++) {
        workers[started] = (worker){.group = groups[started],
                                    .fn = fn,
                                    .arg = arg,
                                    .cores = first_core < 0 ? NULL : &cores};
        errno = start(&workers[started], started, first_core);
        if (errno == 0) continue;
        covey_status status = error_from_errno("cannot start a thread");
        family_fail(groups[0]->family, status, "rank %d: %s", started, covey_error());
        break;
    }
    for (int rank = started; rank < ranks; rank++) covey_group_free(groups[rank]);
    run_rank(groups[0], fn, arg);
    for (int rank = 1; rank < started; rank++) pthread_join(workers[rank].thread, NULL);
    if (was_bound) cores_confine(&own_cores);
    covey_status status = run_outcome(witness);
    node_release(witness.node);
    return status;
}

covey_status covey_run_threads(int ranks, covey_rank_fn *fn, void *arg) {
    if (!fn) return covey_set_error(COVEY_ERR_ARGUMENT, "covey_run needs a function");
    if (ranks == 0) {
        ranks = covey_usable_cores();
        if (ranks > COVEY_MAX_HOST_RANKS) ranks = COVEY_MAX_HOST_RANKS;
    }
    COVEY_TRY(run_check_host_ranks(ranks));
    worker *workers = calloc((size_t)ranks, sizeof *workers);
    covey_group **groups = calloc((size_t)ranks, sizeof(covey_group *));
    covey_status status =
        workers && groups ? run_threads(ranks, workers, groups, fn, arg) : error_no_memory();
    free(groups);
    free(workers);
    return status;
}
