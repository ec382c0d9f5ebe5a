/* A group's beginning and end. */
#include "core/group.h"

#include "core/deadlock.h"
#include "core/mismatch.h"
#include "core/tuning.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void close_pipes(covey_group *group) {
    for (int i = 0; i < group->mesh.size; i++)
        for (size_t which = 0; which < LANES; which++)
            pipe_close_writer(
                &group->writers[which * (size_t)group->size + (size_t)group_neighbours(group)[i]]);
    if (group->remote) group->family->other_hosts->drop_group(group);
    free(group->writers);
    free(group->readers);
    free((void *)group->fold_inputs);
    free(group->scratch);
}

static void destroy(covey_group *group) {
    if (group->mesh.header) mesh_close(&group->mesh);
    topology_destroy(&group->topology);
    free(group->job_ranks);
    free(group);
}

static covey_status build(covey_group *group, const membership *members, uint64_t place) {
    size_t ranks = (size_t)group->size;
    COVEY_TRY(topology_init(&group->topology, members->host_keys, group->size, FAN_IN));
    const level *hosts = group_hosts(group);
    int neighbours = level_size(hosts, hosts->domain_of[group->rank]);
    group->job_ranks = calloc(2 * ranks + (size_t)neighbours, sizeof *group->job_ranks);
    group->writers = calloc(LANES * ranks, sizeof *group->writers);
    group->readers = calloc(LANES * ranks, sizeof *group->readers);
    group->fold_inputs = calloc(ranks, sizeof *group->fold_inputs);
    if (!group->job_ranks || !group->writers || !group->readers || !group->fold_inputs)
        return error_no_memory();

    group->first_ranks = group->job_ranks + ranks;
    group->seats = group->first_ranks + ranks;
    for (int rank = 0; rank < group->size; rank++) {
        group->job_ranks[rank] = members->job_ranks ? members->job_ranks[rank] : rank;
        group->first_ranks[rank] = members->first_ranks ? members->first_ranks[rank] : rank;
        if (group_is_local(group, rank))
            group->seats[hosts->index_of[rank]] = members->seats ? members->seats[rank] : rank;
    }
    group->id = members->id;
    snprintf(group->name, sizeof group->name, "%s",
             members->name ? members->name : FIRST_GROUP_NAME);
    COVEY_TRY(mesh_open(&group->mesh, group->family->node, place, group->seats, neighbours,
                        hosts->index_of[group->rank]));
    group->log = &group_neighbour(group, group->rank)->log;
    return hosts->domains > 1 ? group->family->other_hosts->add_group(group) : COVEY_OK;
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
        if (group) close_pipes(group);
        if (group) destroy(group);
        return status;
    }
    if (!owner->first) owner->first = group;
    owner->references++;
    owner->program_groups++;
    group->next_in_family = owner->groups;
    owner->groups = *created = group;
    return COVEY_OK;
}

covey_status group_create_first(family *kin, const membership *members, uint64_t place,
                                covey_group **group) {
    if (!kin) return error_no_memory();
    covey_status status = group_create(kin, members, place, group);
    family_release(kin);
    return status;
}

void group_leave(covey_group *group) {
    if (group->left) return;
    group->left = true;
    mesh_leave(&group->mesh);
    for (int i = 0; i < group->mesh.size && !family_has_failed(group->family); i++)
        mismatch_at_leaving(group, group_neighbours(group)[i]);
    if (group->remote) group->family->other_hosts->leave_group(group);
}

static void end_family(family *owner) {
    while (owner->parts) {
        family_part *part = owner->parts;
        owner->parts = part->next;
        part->end(part, owner);
    }
    deadlock_end(owner);
    destroy(owner->first);
    owner->first = NULL;
    if (owner->in_use) atomic_store(owner->in_use, false);
}

covey_status covey_group_free(covey_group *group) {
    if (!group) return COVEY_OK;
    family *owner = group->family;
    if (node_is_inherited(owner->node)) return COVEY_OK;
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
    bool last = !group->is_part && --owner->program_groups == 0;
    close_pipes(group);
    if (group != owner->first) destroy(group);
    if (last) end_family(owner);
    covey_status status = family_check(owner);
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
