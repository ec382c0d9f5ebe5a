/* Chooses what a program's ranks run on: the launcher's processes, or else threads. */
#include "launch/hosts.h"
#include "launch/join.h"
#include "os/openmp.h"

#define TORCHRUN_JOIN_SECONDS 1800 /* as torch.distributed waits */

/* Set while the launcher's group is open, so that a covey_run on any thread then uses threads. */
static atomic_bool launch_in_use;

static launcher find_launcher(void) {
    launcher found = launcher_find(); /* even inside a rank, so that its children are told */
    return run_is_in_rank() ? (launcher){.seen.size = 1} : found;
}

static covey_status open_launched(const launcher *found, covey_group **group) {
    covey_launch seen = found->seen;
    if (seen.rank < 0 || (found->tells_size && seen.rank >= seen.size))
        return covey_set_error(COVEY_ERR_ARGUMENT,
                               "this process was started by %s, but its environment gives no "
                               "valid rank and size",
                               seen.launcher);
    if (found->spans_hosts)
        return covey_set_error(
            COVEY_ERR_ARGUMENT,
            "covey joins torchrun's ranks on one host only; use mpiexec for more");
    if (found->kind == LAUNCHER_TORCHRUN)
        return covey_group_join(found->job, seen.rank, seen.size, TORCHRUN_JOIN_SECONDS, group);
    if (seen.size != 1) openmp_unbind_rank();
    if (found->kind == LAUNCHER_COVEY)
        return join_group(&(join_request){found->job, seen.rank, seen.size, .supervised = true,
                                          .traced = run_is_traced()},
                          group);
    if (seen.size == 1) return covey_group_create_threads(1, group);
    return hosts_open_world(found, group);
}

/* For the caller that has set launch_in_use. */
static covey_status take_launch(const launcher *found, covey_group **group) {
    covey_status status = open_launched(found, group);
    if (status == COVEY_OK && *group)
        (*group)->family->in_use = &launch_in_use;
    else
        atomic_store(&launch_in_use, false);
    return status;
}

covey_launch covey_launch_info(void) {
    return atomic_load(&launch_in_use) ? (covey_launch){NULL, 0, 1} : find_launcher().seen;
}

covey_status covey_group_open(covey_group **group) {
    if (!group) return covey_set_error(COVEY_ERR_ARGUMENT, "open needs a place for its result");
    *group = NULL;
    launcher found = launcher_find();
    if (found.kind == LAUNCHER_NONE) return covey_group_create_threads(1, group);
    if (atomic_exchange(&launch_in_use, true))
        return covey_set_error(COVEY_ERR_ARGUMENT,
                               "the launcher's group is already open; split it to get another");
    return take_launch(&found, group);
}

covey_status covey_run(int ranks, covey_rank_fn *fn, void *arg) {
    launcher found = find_launcher();
    if (!fn || ranks < 0 || found.kind == LAUNCHER_NONE || atomic_exchange(&launch_in_use, true))
        return covey_run_threads(ranks, fn, arg);
    covey_group *group = NULL;
    COVEY_TRY(take_launch(&found, &group));
    return run_rank(group, fn, arg);
}
