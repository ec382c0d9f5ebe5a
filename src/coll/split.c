/* Groups made from other groups. */
#include "coll/schedule.h"
#include "node/places.h"

#include <covey/collectives.h>
#include <stdio.h>
#include <stdlib.h>

/* Describes the ranks `chosen` of `parent` as a group. `arrays` has room for four ints each. */
static membership select_members(const covey_group *parent, const int *chosen, int size,
                                 int *arrays) {
    int *job_ranks = arrays, *seats = job_ranks + size, *host_keys = seats + size;
    int *first_ranks = host_keys + size, own = -1;
    const level *hosts = group_hosts(parent);
    for (int i = 0; i < size; i++) {
        int rank = chosen[i];
        if (rank == parent->rank) own = i;
        job_ranks[i] = group_job_rank(parent, rank);
        seats[i] = group_is_local(parent, rank) ? parent->seats[hosts->index_of[rank]] : -1;
        host_keys[i] = hosts->domain_of[rank];
        first_ranks[i] = parent->first_ranks[rank];
    }
    return (membership){own, size, job_ranks, first_ranks, seats, .host_keys = host_keys};
}

typedef struct wish {
    int colour, key;
} wish;

static int by_key_then_rank(const void *a, const void *b, void *context) {
    const wish *wishes = context;
    int x = *(const int *)a, y = *(const int *)b;
    if (wishes[x].key != wishes[y].key) return wishes[x].key < wishes[y].key ? -1 : 1;
    return x - y;
}

/* For the host's leader: one mesh's place for each colour, by the place of each rank on the host.
 */
static covey_status reserve_places(covey_group *group, const wish *wishes, uint64_t *places) {
    const int *neighbours = group_neighbours(group);
    for (int i = 0; i < group->mesh.size; i++) {
        int colour = wishes[neighbours[i]].colour, first = i, members = 0;
        for (int other = group->mesh.size; colour != COVEY_NO_COLOUR && other-- > 0;) {
            if (wishes[neighbours[other]].colour != colour) continue;
            first = other;
            members++;
        }
        places[i] = places[first];
        if (first != i || !members) continue;
        covey_status status = place_reserve(group->family->node, mesh_bytes(members), &places[i]);
        if (status != COVEY_OK) return group_refuse(group, status, "%s", covey_error());
    }
    return COVEY_OK;
}

/* A call of the whole group, in which each leader broadcasts to its own host alone. */
static covey_status spread_places(covey_group *group, uint64_t *places) {
    collective call;
    COVEY_TRY(collective_init(&call, group, OPERATION_BROADCAST, COVEY_U64, 0, NULL));
    COVEY_TRY(collective_set_buffers(
        &call, (blocks){0}, blocks_uniform(places, 1, (size_t)group->mesh.size), sizeof *places));
    port pipe = port_of(LANE_SPREAD, group_neighbours(group)[0]), memory = port_at(AREA_OUT, 0);
    bool leads = pipe.peer == group->rank;
    call_plan steps = {0};
    if (group->mesh.size > 1)
        plan_copy(&steps, leads ? memory : pipe, leads ? pipe : memory, step_of(call.out.bytes, 1));
    call.coding = &(coding){.steps = &steps};
    if (!steps.out_of_memory) steps_bind(group, NULL, &steps);
    covey_status status = steps.out_of_memory
                              ? group_refuse(group, COVEY_ERR_MEMORY, "out of memory")
                              : schedule_run_own_steps(&call, NULL);
    plan_destroy(&steps);
    return status;
}

/* `wishes` has one entry per rank of `group`, `ints` has five, and `places` one per rank of this
 * host. */
static covey_status split(covey_group *group, wish own, wish *wishes, uint64_t *places, int *ints,
                          covey_group **part) {
    COVEY_TRY(covey_allgather(group, &own, wishes, 2, COVEY_I32));
    if (group->mesh.index == 0) COVEY_TRY(reserve_places(group, wishes, places));
    COVEY_TRY(spread_places(group, places));
    group->splits++;
    int size = 0;
    for (int rank = 0; own.colour != COVEY_NO_COLOUR && rank < group->size; rank++)
        if (wishes[rank].colour == own.colour) ints[size++] = rank;
    if (size == 0) return COVEY_OK;

    qsort_r(ints, (size_t)size, sizeof *ints, by_key_then_rank, wishes);
    membership members = select_members(group, ints, size, ints + size);
    char name[GROUP_NAME_BYTES];
    /* A long line of splits keeps its latest steps. */
    bool is_long = strlen(group->name) + 12 > sizeof name;
    snprintf(name, sizeof name, "%s%.34s.%u", is_long ? "..." : "",
             group->name + (is_long ? strlen(group->name) - 24 : 0), group->splits);
    members.name = name;
    members.id = call_mix(call_mix(group->id, 1), call_log_count(group->log));
    COVEY_TRY(group_create(group->family, &members, places[group->mesh.index], part));
    (*part)->deadline = group->deadline;
    return COVEY_OK;
}

covey_status covey_group_split(covey_group *group, int colour, int key, covey_group **part) {
    if (!group) return group_missing();
    if (!part) return group_refuse(group, COVEY_ERR_ARGUMENT, "split needs a place for its result");
    *part = NULL;
    if (colour < 0 && colour != COVEY_NO_COLOUR)
        return group_refuse(group, COVEY_ERR_ARGUMENT, "split's colour %d is negative", colour);

    size_t ranks = (size_t)group->size;
    wish *wishes = calloc(ranks, sizeof *wishes);
    uint64_t *places = calloc((size_t)group->mesh.size, sizeof *places);
    int *ints = calloc(5 * ranks, sizeof *ints);
    operation before = ledger_enter_outer(&group->family->ledger, OPERATION_SPLIT);
    covey_status status = wishes && places && ints
                              ? split(group, (wish){colour, key}, wishes, places, ints, part)
                              : group_refuse(group, COVEY_ERR_MEMORY, "out of memory");
    ledger_leave_outer(&group->family->ledger, before);
    free(wishes);
    free(places);
    free(ints);
    return status;
}

covey_status covey_group_grid(covey_group *group, int rows, int columns, covey_group **row_group,
                              covey_group **column_group) {
    if (!group) return group_missing();
    if (!row_group || !column_group)
        return group_refuse(group, COVEY_ERR_ARGUMENT, "grid needs places for its results");
    *row_group = *column_group = NULL;
    if (rows < 1 || (int64_t)rows * columns != group->size)
        return group_refuse(group, COVEY_ERR_ARGUMENT, "a %d x %d grid does not hold %d ranks",
                            rows, columns, group->size);
    int row = group->rank / columns, column = group->rank % columns;
    COVEY_TRY(covey_group_split(group, row, column, row_group));
    covey_status status = covey_group_split(group, column, row, column_group);
    if (status == COVEY_OK &&
        (covey_size(*row_group) != columns || covey_size(*column_group) != rows))
        status =
            group_refuse(group, COVEY_ERR_MISMATCH,
                         "it asked for a %d x %d grid, but other ranks did not", rows, columns);
    if (status == COVEY_OK) return COVEY_OK;
    covey_group_free(*row_group);
    covey_group_free(*column_group);
    *row_group = *column_group = NULL;
    return status;
}

covey_status covey_group_reserve(const covey_group *parent, int size, uint64_t *ticket) {
    if (!parent) return group_missing();
    if (!ticket || size < 1 || size > parent->mesh.size)
        return covey_set_error(COVEY_ERR_ARGUMENT, "a ticket is for 1 to %d ranks, not %d",
                               parent->mesh.size, size);
    return place_reserve(parent->family->node, mesh_bytes(size), ticket);
}

static bool are_neighbours(const covey_group *parent, const int *members, int size) {
    bool seen[COVEY_MAX_HOST_RANKS] = {false};
    for (int i = 0; i < size; i++) {
        int rank = members[i];
        if (rank < 0 || rank >= parent->size || !group_is_local(parent, rank)) return false;
        if (seen[group_hosts(parent)->index_of[rank]]) return false;
        seen[group_hosts(parent)->index_of[rank]] = true;
    }
    return seen[parent->mesh.index];
}

covey_status covey_group_enter(const covey_group *parent, uint64_t ticket, const int *members,
                               int size, covey_group **group) {
    if (!parent) return group_missing();
    if (!members || !group || !are_neighbours(parent, members, size))
        return covey_set_error(
            COVEY_ERR_ARGUMENT,
            "the members must be distinct ranks of this host, this one included");
    int *arrays = malloc(4 * (size_t)size * sizeof *arrays);
    if (!arrays) return error_no_memory();
    membership chosen = select_members(parent, members, size, arrays);
    chosen.fails_alone = true;
    chosen.first_ranks = NULL;
    const family *kin = parent->family;
    node_retain(kin->node);
    covey_status status =
        group_create_first(family_create(kin->epoch, kin->relieve), &chosen, ticket, group);
    free(arrays);
    return status;
}
