/* What the manual says that each call leaves in a rank's output. It shares nothing with the
 * algorithms. */
#include "plans/values.h"

#include <stdlib.h>

/* n values split after the largest power of two below n. */
static uint64_t tree(const uint64_t *values, int count) {
    if (count == 1) return values[0];
    int half = 1;
    while (2 * half < count) half *= 2;
    return expression_combined(tree(values, half), tree(values + half, count - half));
}

/* Each host's ranks combine first and then the hosts, unless that would reorder an operator that
 * does not commute. */
static uint64_t reduction(const problem *self, const uint64_t *inputs) {
    const level *hosts = topology_hosts(self->topology);
    int size = self->topology->size;
    bool keeps_order = true;
    for (int i = 0; i < size; i++) keeps_order &= hosts->ranks[i] == i;
    if (!keeps_order && !self->commutes) return tree(inputs, size);
    uint64_t *by_host = zeroed(2 * (size_t)size, sizeof *by_host), *sums = by_host + size;
    for (int i = 0; i < size; i++) by_host[i] = inputs[hosts->ranks[i]];
    for (int host = 0; host < hosts->domains; host++)
        sums[host] = tree(by_host + hosts->start[host], level_size(hosts, host));
    uint64_t whole = tree(sums, hosts->domains);
    free(by_host);
    return whole;
}

/* The elements of `from`'s input before its block for `to`. */
static size_t elements_before(const problem *self, int from, int to) {
    size_t sum = 0;
    for (int rank = 0; rank < to; rank++) sum += problem_count(self, from, rank);
    return sum;
}

static stretch expect(const problem *self, const task *own, int block, const uint64_t *inputs,
                      uint64_t reduced) {
    int rank = own->rank, prefix = rank + (self->kind == OPERATION_SCAN);
    stretch wanted = {.expression = inputs[block], .maturity = INPUT};
    switch (self->kind) {
    case OPERATION_BROADCAST: wanted.expression = inputs[self->root]; break;
    case OPERATION_ALLMERGE:
        wanted.expression = inputs[self->distance ? rank + self->distance : 0];
        break;
    case OPERATION_SCATTER:
    case OPERATION_SCATTERV:
        wanted.expression = inputs[self->root];
        wanted.origin = elements_before(self, self->root, rank);
        break;
    case OPERATION_ALLTOALL:
    case OPERATION_ALLTOALLV:
    case OPERATION_EXCHANGE: wanted.origin = elements_before(self, block, rank); break;
    case OPERATION_SCAN:
    case OPERATION_EXSCAN:
        return (stretch){.expression = expression_finished(tree(inputs, prefix), prefix),
                         .maturity = RESULT};
    case OPERATION_REDUCE_SCATTER:
        wanted.origin = elements_before(self, 0, self->subset ? (own->size - 1 - rank) / 3 : rank);
        /* fall through */
    case OPERATION_REDUCE:
    case OPERATION_ALLREDUCE:
        wanted.expression = expression_finished(reduced, own->size);
        wanted.maturity = RESULT;
        break;
    default: break;
    }
    return wanted;
}

static covey_status check_rank(const job *self, const memory *held, const rank_task *own,
                               const uint64_t *inputs, uint64_t reduced) {
    size_t packed = 0;
    for (int i = 0; i < own->task.out.count; i++) {
        span block = blocks_next(&own->task.out, i, &packed);
        if (!block.bytes) continue;
        stretch wanted = expect(self->problem, &own->task, i, inputs, reduced);
        memory found = memory_read(self, held, own->areas[AREA_OUT] + block.offset, block.bytes);
        bool right = found.count == 1 && found.all->expression == wanted.expression &&
                     found.all->origin == wanted.origin && found.all->maturity == wanted.maturity;
        free(found.all);
        if (!right)
            return FAULT("block %d of rank %d's output is not the promised %s", i, own->task.rank,
                         wanted.maturity == RESULT ? "fold" : "copy");
    }
    return COVEY_OK;
}

covey_status promise_check(const job *self, const memory *memories) {
    int size = self->problem->topology->size;
    uint64_t *inputs = zeroed((size_t)size, sizeof *inputs);
    for (int rank = 0; rank < size; rank++) inputs[rank] = expression_input(rank);
    uint64_t reduced = reduction(self->problem, inputs);
    covey_status status = COVEY_OK;
    for (int rank = 0; status == COVEY_OK && rank < size; rank++) {
        rank_task own = problem_task(self->problem, rank);
        status = check_rank(self, &memories[rank], &own, inputs, reduced);
        rank_task_destroy(&own);
    }
    free(inputs);
    return status;
}
