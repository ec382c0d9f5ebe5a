/* The arguments that each rank would pass. */
#include "plans/job.h"

#include "coll/algorithms/merge.h"
#include <stdlib.h>

#define OUT_ADDRESS ((size_t)1 << 50)
#define WORK_ADDRESS ((size_t)1 << 51)

static bool is_one_of(const problem *self, unsigned calls) { return calls >> self->kind & 1; }

size_t problem_count(const problem *self, int from, int to) {
    if (is_one_of(self, CALLS(GATHERV) | CALLS(ALLGATHERV))) to = 0;
    if (is_one_of(self, CALLS(SCATTERV) | CALLS(REDUCE_SCATTER))) from = 0;
    if (!is_one_of(self, CALLS(GATHERV) | CALLS(ALLGATHERV) | CALLS(SCATTERV) | CALLS(ALLTOALLV) |
                             CALLS(EXCHANGE) | CALLS(REDUCE_SCATTER)))
        return self->count;
    /* In place, two ranks have as much for each other. Every fifth block is empty. */
    int mixed = self->placing == APART_BUFFERS ? 2 * from + to : from + to;
    return self->count * (size_t)(4 - mixed % 5) / 4;
}

static blocks list_blocks(const problem *self, size_t *counts, int from, int to) {
    int size = self->topology->size;
    for (int rank = 0; rank < size; rank++)
        counts[rank] = problem_count(self, from < 0 ? rank : from, to < 0 ? rank : to);
    return blocks_listed(NULL, size, counts, NULL);
}

static int set_reduce_scatter(const problem *self, rank_task *made) {
    task *own = &made->task;
    int own_block = own->rank;
    own->in = list_blocks(self, made->lists, 0, -1);
    if (self->subset) {
        own->in.count = (own->size + 2) / 3;
        own->owners = made->owners = zeroed((size_t)own->in.count, sizeof(int));
        own_block = -1;
        for (int i = 0; i < own->in.count; i++)
            if ((made->owners[i] = own->size - 1 - 3 * i) == own->rank) own_block = i;
    }
    own->out = blocks_uniform(NULL, 1, own_block < 0 ? 0 : made->lists[own_block]);
    return own_block;
}

/* Returns the block of the larger buffer that the smaller one is, in place. */
static int set_buffers(const problem *self, rank_task *made) {
    task *own = &made->task;
    int rank = own->rank, size = own->size;
    bool is_root = rank == self->root;
    bool varies = is_one_of(self, CALLS(GATHERV) | CALLS(ALLGATHERV) | CALLS(SCATTERV) |
                                      CALLS(ALLTOALLV) | CALLS(EXCHANGE));
    blocks each = blocks_uniform(NULL, size, self->count), none = {0};
    blocks one = blocks_uniform(NULL, 1, problem_count(self, rank, rank));
    if (varies || self->kind == OPERATION_REDUCE_SCATTER)
        made->lists = zeroed(2 * (size_t)size, sizeof(size_t));
    blocks to_each = varies ? list_blocks(self, made->lists, rank, -1) : each;
    blocks from_each = varies ? list_blocks(self, made->lists + size, -1, rank) : each;
    own->in = own->out = one;
    if (self->kind == OPERATION_REDUCE_SCATTER) return set_reduce_scatter(self, made);
    if (self->kind == OPERATION_ALLMERGE) {
        merge_role role = merge_role_of(rank, size, self->distance);
        if (role != MERGE_SENDS) own->in = none;
        if (role != MERGE_RECEIVES) own->out = none;
    }
    if (self->kind == OPERATION_BROADCAST) own->in = none;
    if (is_one_of(self, CALLS(ALLGATHER) | CALLS(ALLGATHERV))) own->out = from_each;
    if (is_one_of(self, CALLS(GATHER) | CALLS(GATHERV))) own->out = is_root ? from_each : none;
    if (is_one_of(self, CALLS(SCATTER) | CALLS(SCATTERV))) own->in = is_root ? to_each : none;
    if ((self->kind == OPERATION_REDUCE && !is_root) || (self->kind == OPERATION_EXSCAN && !rank))
        own->out = none;
    if (!is_one_of(self, CALLS(ALLTOALL) | CALLS(ALLTOALLV) | CALLS(EXCHANGE))) return rank;
    own->in = to_each;
    own->out = from_each;
    return 0;
}

rank_task problem_task(const problem *self, int rank) {
    rank_task made = {{.kind = self->kind,
                       .topology = self->topology,
                       .rank = rank,
                       .size = self->topology->size,
                       .root = self->root,
                       .distance = self->distance,
                       .ordered = self->subset,
                       .element_size = self->widens ? 2 : 4,
                       .wide_size = 4,
                       .widens = self->widens,
                       .is_users = !self->commutes,
                       .commutes = self->commutes},
                      .areas = {[AREA_OUT] = OUT_ADDRESS, [AREA_WORK] = WORK_ADDRESS}};
    task *own = &made.task;
    int shared_block = set_buffers(self, &made);
    blocks_measure(&own->in, own->element_size);
    blocks_measure(&own->out, own->element_size);
    own->in_place = own->in.bytes && own->out.bytes && self->kind != OPERATION_EXCHANGE &&
                    (self->placing == IN_PLACE || (self->placing != APART_BUFFERS && rank % 2));
    if (!own->in_place) return made;
    made.areas[AREA_IN] = own->out.count > 1 ? blocks_at(&own->out, shared_block).offset : 0;
    made.areas[AREA_OUT] = own->in.count > 1 ? blocks_at(&own->in, shared_block).offset : 0;
    own->shifts = self->kind == OPERATION_REDUCE_SCATTER && rank % 3 && made.areas[AREA_OUT];
    if (own->shifts) made.areas[AREA_OUT] = 0;
    return made;
}

void rank_task_destroy(rank_task *self) {
    free(self->lists);
    free(self->owners);
}
