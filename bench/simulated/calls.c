#include "calls.h"

#include <covey/collectives.h>
#include <mpi.h>
#include <string.h>
#include <xbt/sysdep.h>

enum { OWNER_SPACING = 4 }; /* every fourth rank owns a block of the subset reduce-scatter */

/* Element i of rank r is values[r + i], so a sum over ranks is a difference of two `sums`. The
 * values are small whole numbers, whose sums are exact in any order. */
static float *values;
static uint32_t *sums;
static size_t value_count;

static void provide_values(size_t count) {
    if (count <= value_count) return;
    value_count = count;
    values = xbt_realloc(values, count * sizeof *values);
    sums = xbt_realloc(sums, (count + 1) * sizeof *sums);
    sums[0] = 0;
    uint64_t state = 1;
    for (size_t i = 0; i < count; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        uint32_t value = 1 + (uint32_t)(state >> 54);
        values[i] = (float)value;
        sums[i + 1] = sums[i] + value;
    }
}

call_kind call_named(const char *name) {
    static const char *const names[] = {"barrier",  "allreduce",      "broadcast",
                                        "reduce",   "scan",           "allgather",
                                        "alltoall", "reduce_scatter", "subset_rs"};
    call_kind kind = 0;
    while (kind < CALL_KINDS && strcmp(names[kind], name) != 0) kind++;
    return kind;
}

static int owner_spacing(const call *self) { return self->kind == SUBSET_RS ? OWNER_SPACING : 1; }

static size_t output_count(const call *self) {
    if (self->kind == REDUCE && self->rank != 0) return 0;
    if (self->rank % owner_spacing(self) != 0) return 0;
    bool from_each = self->kind == ALLGATHER || self->kind == ALLTOALL;
    return (size_t)self->count * (size_t)(from_each ? self->ranks : 1);
}

call call_create(call_kind kind, int rank, int ranks, int count) {
    provide_values((size_t)count * (size_t)(kind > ALLGATHER ? ranks : 1) + (size_t)ranks);
    call self = {kind, rank, ranks, count, .in = values + rank};
    self.out_count = output_count(&self);
    self.out = xbt_new0(float, count > (int)self.out_count ? (size_t)count : self.out_count + 1);
    if (kind == BROADCAST && rank == 0) memcpy(self.out, self.in, (size_t)count * sizeof(float));
    if (kind < REDUCE_SCATTER) return self;
    self.owners = xbt_new(int, ranks);
    self.mpi_counts = xbt_new0(int, ranks);
    self.counts = xbt_new(size_t, ranks);
    for (int owner = 0; owner < ranks; owner += owner_spacing(&self)) {
        self.mpi_counts[owner] = count;
        self.owners[self.blocks] = owner;
        self.counts[self.blocks++] = (size_t)count;
    }
    return self;
}

void call_destroy(call *self) {
    free(self->out);
    free(self->owners);
    free(self->mpi_counts);
    free(self->counts);
}

covey_status call_covey(const call *self, covey_group *group) {
    const float *in = self->in;
    float *out = self->out;
    size_t count = (size_t)self->count;
    switch (self->kind) {
    case ALLREDUCE: return covey_allreduce(group, in, out, count, COVEY_F32, COVEY_SUM);
    case BROADCAST: return covey_broadcast(group, out, count, COVEY_F32, 0);
    case REDUCE: return covey_reduce(group, in, out, count, COVEY_F32, COVEY_SUM, 0);
    case SCAN: return covey_scan(group, in, out, count, COVEY_F32, COVEY_SUM);
    case ALLGATHER: return covey_allgather(group, in, out, count, COVEY_F32);
    case ALLTOALL: return covey_alltoall(group, in, out, count, COVEY_F32);
    case REDUCE_SCATTER:
        return covey_reduce_scatter(group, in, out, self->counts, COVEY_F32, COVEY_SUM);
    case SUBSET_RS:
        return covey_reduce_scatter_to(group, in, out, self->owners, self->counts, self->blocks,
                                       COVEY_F32, COVEY_SUM);
    default: return covey_barrier(group);
    }
}

static void scan_by_doubling(const call *self) {
    size_t bytes = (size_t)self->count * sizeof(float);
    float *block_sum = memcpy(xbt_malloc(bytes), self->in, bytes), *other = xbt_malloc(bytes);
    memcpy(self->out, self->in, bytes);
    for (int distance = 1; distance < self->ranks; distance *= 2) {
        int peer = self->rank ^ distance;
        if (peer >= self->ranks) continue;
        MPI_Sendrecv(block_sum, self->count, MPI_FLOAT, peer, 0, other, self->count, MPI_FLOAT,
                     peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < self->count; i++) {
            block_sum[i] += other[i];
            if (peer < self->rank) self->out[i] += other[i];
        }
    }
    free(block_sum);
    free(other);
}

void call_mpi(const call *self, bool doubling_scan) {
    const float *in = self->in;
    float *out = self->out;
    int count = self->count;
    MPI_Comm all = MPI_COMM_WORLD;
    switch (self->kind) {
    case ALLREDUCE: MPI_Allreduce(in, out, count, MPI_FLOAT, MPI_SUM, all); break;
    case BROADCAST: MPI_Bcast(out, count, MPI_FLOAT, 0, all); break;
    case REDUCE: MPI_Reduce(in, out, count, MPI_FLOAT, MPI_SUM, 0, all); break;
    case SCAN:
        if (doubling_scan)
            scan_by_doubling(self);
        else
            MPI_Scan(in, out, count, MPI_FLOAT, MPI_SUM, all);
        break;
    case ALLGATHER: MPI_Allgather(in, count, MPI_FLOAT, out, count, MPI_FLOAT, all); break;
    case ALLTOALL: MPI_Alltoall(in, count, MPI_FLOAT, out, count, MPI_FLOAT, all); break;
    case REDUCE_SCATTER:
    case SUBSET_RS: MPI_Reduce_scatter(in, out, self->mpi_counts, MPI_FLOAT, MPI_SUM, all); break;
    default: MPI_Barrier(all);
    }
}

static float sum_of(int ranks, size_t at) { return (float)(sums[at + (size_t)ranks] - sums[at]); }

/* Of the `count` elements of the output's given block. */
static bool block_is_right(const call *self, size_t block) {
    size_t count = (size_t)self->count, first = block;
    if (self->kind >= ALLTOALL) first += count * (size_t)(self->rank / owner_spacing(self));
    bool copies = self->kind == BROADCAST || self->kind == ALLGATHER || self->kind == ALLTOALL;
    int ranks = copies ? 1 : self->kind == SCAN ? self->rank + 1 : self->ranks;
    const float *out = self->out + block * count;
    bool right = true;
    for (size_t i = 0; i < count; i++) right &= out[i] == sum_of(ranks, first + i);
    return right;
}

bool call_is_right(const call *self) {
    for (size_t block = 0; block * (size_t)self->count < self->out_count; block++)
        if (!block_is_right(self, block)) return false;
    return true;
}
