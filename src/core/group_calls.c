/* The calls on a group that involve no other rank. */
#include "core/group.h"

#include "node/memory_sum.h"
#include <covey/embed.h>

int covey_rank(const covey_group *group) { return group ? group->rank : -1; }
int covey_size(const covey_group *group) { return group ? group->size : 0; }
int covey_host_count(const covey_group *group) { return group ? group_hosts(group)->domains : 0; }

int covey_host(const covey_group *group, int rank) {
    return group && rank >= 0 && rank < group->size ? group_hosts(group)->domain_of[rank] : -1;
}

bool covey_is_threads(const covey_group *group) {
    return group && group->family->node->file == ARENA_PRIVATE && group_hosts(group)->domains == 1;
}

covey_status covey_set_deadline(covey_group *group, double seconds) {
    if (!group) return group_missing();
    if (!(seconds >= 0))
        return covey_set_error(COVEY_ERR_ARGUMENT, "a deadline cannot be %g seconds", seconds);
    group->deadline = seconds;
    return COVEY_OK;
}

covey_status covey_set_idle(covey_group *group, covey_idle_fn *idle, void *context,
                            double seconds) {
    if (!group) return group_missing();
    if (idle && !(seconds >= 0))
        return covey_set_error(COVEY_ERR_ARGUMENT, "the idle interval cannot be negative");
    family_set_idle(group->family, idle, context, seconds);
    return COVEY_OK;
}

covey_status covey_abort(covey_group *group, const char *reason) {
    if (!group) return group_missing();
    family_fail(group->family, COVEY_ERR_ABORTED, "rank %d aborted: %s",
                group_job_rank(group, group->rank), reason ? reason : "no reason given");
    return family_failure(group->family);
}

covey_status covey_alloc(covey_group *group, size_t bytes, void **memory) {
    if (!group) return group_missing();
    if (!memory)
        return covey_set_error(COVEY_ERR_ARGUMENT, "covey_alloc needs a place for its result");
    return heap_allocate(&group->family->node->heap, bytes, memory);
}

covey_status covey_free(covey_group *group, void *memory) {
    if (!group) return group_missing();
    node *owner = group->family->node;
    return memory && !node_is_inherited(owner) ? heap_free(&owner->heap, memory) : COVEY_OK;
}

covey_status covey_memory_sum_join(const covey_group *group) {
    if (!group) return group_missing();
    const node *own = group->family->node;
    if (own->file != ARENA_PRIVATE && !node_is_inherited(own)) memory_sum_join(own->roster);
    return COVEY_OK;
}

const char *covey_version(void) { return COVEY_VERSION; }
