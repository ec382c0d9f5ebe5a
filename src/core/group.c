#include "core/group.h"

#include "coll/collective.h"
#include "core/mismatch.h"
#include "net/remote.h"
#include "timing/trace.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void destroy(covey_group *group) {
    for (size_t i = 0; group->writers && i < (size_t)LANES * (size_t)group->size; i++)
        pipe_close_writer(&group->writers[i]);
    if (group->remote) remote_disown(group->remote);
    if (group->mesh.header) mesh_close(&group->mesh);
    schedule_destroy(&group->schedule);
    topology_destroy(&group->topology);
    free(group->job_ranks);
    free(group->writers);
    free(group->readers);
    free((void *)group->fold_inputs);
    free(group->scratch);
    free(group);
}

static covey_status build(covey_group *group, const membership *members, uint64_t place) {
    size_t ranks = (size_t)group->size;
    COVEY_TRY(topology_init(&group->topology, members->host_keys, group->size));
    group->job_ranks = calloc(2 * ranks, sizeof *group->job_ranks);
    group->writers = calloc(LANES * ranks, sizeof *group->writers);
    group->readers = calloc(LANES * ranks, sizeof *group->readers);
    group->fold_inputs = calloc(ranks, sizeof *group->fold_inputs);
    if (!group->job_ranks || !group->writers || !group->readers || !group->fold_inputs)
        return error_no_memory();

    const topology *hosts = &group->topology;
    group->seats = group->job_ranks + ranks;
    for (int rank = 0; rank < group->size; rank++) {
        group->job_ranks[rank] = members->job_ranks ? members->job_ranks[rank] : rank;
        if (group_is_local(group, rank))
            group->seats[hosts->local_index[rank]] = members->seats ? members->seats[rank] : rank;
    }
    int index = hosts->local_index[group->rank];
    COVEY_TRY(mesh_open(&group->mesh, group->family->node, place, group->seats,
                        topology_host_size(hosts, hosts->host_of[group->rank]), index));
    group->log = &group->mesh.header->members[index].log;
    COVEY_TRY(schedule_init(&group->schedule, group));
    return hosts->hosts > 1 ? remote_create(group, members->id) : COVEY_OK;
}

covey_status group_create(family *owner, const membership *members, uint64_t place,
                          covey_group **created) {
    covey_group *group = malloc(sizeof *group);
    if (group) *group = (covey_group){members->rank, members->size, .family = owner};
    covey_status status = group ? build(group, members, place) : error_no_memory();
    if (status != COVEY_OK) {
        if (!members->fails_alone)
            family_fail(owner, status, "rank %d cannot set up its group: %s",
                        members->job_ranks ? members->job_ranks[members->rank] : members->rank,
                        covey_error());
        if (group) destroy(group);
        return status;
    }
    owner->references++;
    group->next_in_family = owner->groups;
    owner->groups = *created = group;
    return COVEY_OK;
}

covey_status group_create_root(node *owner, const membership *members, uint64_t place,
                               covey_group **group) {
    family *kin = family_create(owner);
    if (!kin) return error_no_memory();
    covey_status status = group_create(kin, members, place, group);
    family_release(kin);
    return status;
}

void group_leave(covey_group *group) {
    if (group->left) return;
    group->left = true;
    mesh_leave(&group->mesh);
    const int *neighbours = topology_ranks(&group->topology, group->topology.host_of[group->rank]);
    for (int i = 0; i < group->mesh.size && !node_failed(group->family->node); i++)
        mismatch_at_leaving(group, neighbours[i]);
    if (group->remote) remote_leave(group->remote);
}

covey_status covey_group_free(covey_group *group) {
    if (!group) return COVEY_OK;
    family *owner = group->family;
    if (node_is_inherited(owner->node)) return COVEY_OK;
    if (group->schedule.first)
        group_refuse(group, COVEY_ERR_ARGUMENT, "it left with a collective still under way");
    while (group->attached) {
        engine *closing = group->attached;
        group_detach(closing);
        closing->class->close(closing);
    }
    group_leave(group);
    family_check(owner); /* engines let go of the group before it goes */

    covey_group **link = &owner->groups;
    while (*link != group) link = &(*link)->next_in_family;
    *link = group->next_in_family;
    destroy(group);
    bool last = !owner->groups; /* the trace's group sees to these itself */
    trace_close_if_last(owner);
    if (last && owner->network) network_destroy(owner->network);
    covey_status status = family_check(owner);
    if (last && owner->in_use) atomic_store(owner->in_use, false);
    family_release(owner);
    return status;
}

covey_status group_refuse(covey_group *group, covey_status status, const char *format, ...) {
    char reason[ERROR_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    family_fail(group->family, status, "rank %d: %s", group_job_rank(group, group->rank), reason);
    return family_failure(group->family);
}

void group_attach(engine *added) {
    added->next_attached = added->group->attached;
    added->group->attached = added;
}

void group_detach(engine *removed) {
    engine **link = &removed->group->attached;
    while (*link && *link != removed) link = &(*link)->next_attached;
    if (*link) *link = removed->next_attached;
}

const call_log *group_log(const covey_group *group, int peer) {
    if (!group_is_local(group, peer)) return remote_log(group->remote, peer);
    return &group->mesh.header->members[group->topology.local_index[peer]].log;
}

void group_open_writer(covey_group *group, lane which, int peer, pipe_writer *writer) {
    if (group_is_local(group, peer))
        mesh_open_writer(&group->mesh, which, group->topology.local_index[peer], writer);
    else
        remote_open_writer(group->remote, which, peer, writer);
}

void group_open_reader(covey_group *group, lane which, int peer, pipe_reader *reader) {
    if (group_is_local(group, peer))
        mesh_open_reader(&group->mesh, which, group->topology.local_index[peer], reader);
    else
        remote_open_reader(group->remote, which, peer, reader);
}

char *group_scratch(covey_group *group, size_t bytes) {
    if (bytes <= group->scratch_bytes) return group->scratch;
    free(group->scratch);
    bytes = (bytes + 63) / 64 * 64;
    group->scratch = aligned_alloc(64, bytes);
    group->scratch_bytes = group->scratch ? bytes : 0;
    if (!group->scratch)
        family_fail(group->family, COVEY_ERR_MEMORY, "rank %d is out of memory",
                    group_job_rank(group, group->rank));
    return group->scratch;
}

int covey_rank(const covey_group *group) { return group ? group->rank : -1; }
int covey_size(const covey_group *group) { return group ? group->size : 0; }
int covey_host_count(const covey_group *group) { return group ? group->topology.hosts : 0; }

int covey_host(const covey_group *group, int rank) {
    return group && rank >= 0 && rank < group->size ? group->topology.host_of[rank] : -1;
}

bool covey_is_threads(const covey_group *group) {
    return group && group->family->node->file == ARENA_PRIVATE && group->topology.hosts == 1;
}

covey_status covey_set_deadline(covey_group *group, double seconds) {
    if (!group) return group_missing();
    if (!(seconds >= 0))
        return covey_set_error(COVEY_ERR_ARGUMENT, "a deadline cannot be %g seconds", seconds);
    group->deadline = seconds;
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

const char *covey_version(void) { return COVEY_VERSION; }
