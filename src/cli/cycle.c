#include "cli/cycle.h"

#include <math.h>
#include <stdlib.h>

const char *const cycle_op_names[CYCLE_OPS] = {
    "barrier", "allreduce", "broadcast",      "reduce",    "allgather", "gather",
    "scatter", "alltoall",  "reduce_scatter", "subset_rs", "scan",      "exscan"};

enum { MOST_ROUNDS = 20000, READ_STRIDE_BYTES = 64 };

static int sharers(const cycle *self) {
    switch (self->op) {
    case CYCLE_ALLGATHER:
    case CYCLE_GATHER:
    case CYCLE_SCATTER:
    case CYCLE_ALLTOALL:
    case CYCLE_REDUCE_SCATTER: return self->ranks;
    case CYCLE_SUBSET: return self->ranks > 1 ? self->ranks / 2 : 1;
    default: return 1;
    }
}

bool cycle_prepare(cycle *self, size_t bytes, char *in, char *out) {
    size_t size = covey_type_size(self->type);
    size_t block = self->op == CYCLE_BARRIER ? 0 : bytes / size / (size_t)sharers(self);
    size_t count = block * (size_t)sharers(self), own = (size_t)self->rank * block * size;
    for (int rank = 0; rank < self->ranks; rank++)
        self->counts[rank] = rank < sharers(self) ? block : 0;
    bool root = self->rank == 0, gathers = self->op == CYCLE_ALLGATHER || self->op == CYCLE_GATHER;
    self->count = self->written = self->read = count;
    self->block = block;
    if (gathers) self->written = block;
    switch (self->op) {
    case CYCLE_BROADCAST: *(root ? &self->read : &self->written) = 0; break;
    case CYCLE_REDUCE:
    case CYCLE_GATHER: self->read = root ? count : 0; break;
    case CYCLE_SCATTER: self->written = root ? count : 0; __attribute__((fallthrough));
    case CYCLE_REDUCE_SCATTER:
    case CYCLE_SUBSET: self->read = self->counts[self->rank]; break;
    case CYCLE_EXSCAN: self->read = root ? 0 : count; break;
    default: break;
    }
    self->in = self->in_place ? out + (gathers ? own : 0) : in;
    self->out = out;
    return block > 0 || self->op == CYCLE_BARRIER;
}

/* Small whole numbers, so that sums are exact in any order. */
static inline int value_of(int rank, unsigned index, int round) {
    return (int)((index + (unsigned)round) & 1023) + rank;
}

#define FOR_TYPE(type, ACTION)                                                                     \
    do {                                                                                           \
        if ((type) == COVEY_F32) {                                                                 \
            ACTION(float);                                                                         \
        } else if ((type) == COVEY_F64) {                                                          \
            ACTION(double);                                                                        \
        } else {                                                                                   \
            ACTION(int32_t);                                                                       \
        }                                                                                          \
    } while (0)

static void write_input(const cycle *self, int round) {
    char *in = self->in;
    int rank = self->rank;
    size_t count = self->written;
#define WRITE(T)                                                                                   \
    for (size_t i = 0; i < count; i++) ((T *)in)[i] = (T)value_of(rank, (unsigned)i, round)
    FOR_TYPE(self->type, WRITE);
}

static void read_output(const cycle *self) {
    size_t bytes = self->read * covey_type_size(self->type);
    for (size_t at = 0; at < bytes; at += READ_STRIDE_BYTES) (void)((volatile char *)self->out)[at];
}

static double expected(const cycle *self, size_t i, int round) {
    size_t own = (size_t)self->rank * self->block;
    int from = (int)(i / self->block), inputs = self->ranks;
    switch (self->op) {
    case CYCLE_BROADCAST: return value_of(0, (unsigned)i, round);
    case CYCLE_ALLGATHER:
    case CYCLE_GATHER: return value_of(from, (unsigned)(i % self->block), round);
    case CYCLE_SCATTER:
    case CYCLE_ALLTOALL: return value_of(from, (unsigned)(own + i % self->block), round);
    case CYCLE_REDUCE_SCATTER:
    case CYCLE_SUBSET: i += own; break;
    case CYCLE_SCAN: inputs = self->rank + 1; break;
    case CYCLE_EXSCAN: inputs = self->rank; break;
    default: break;
    }
    return inputs * (value_of(0, (unsigned)i, round) + (inputs - 1) / 2.0);
}

/* A stride keeps large checks quick; being odd, it meets every place in a vector and a fragment. */
static covey_status check(const cycle *self, int round) {
    for (size_t i = 0; i < self->read; i += self->read < 4096 ? 1 : 61) {
        double found;
#define LOAD(T) found = ((T *)self->out)[i]
        FOR_TYPE(self->type, LOAD);
        if (found != expected(self, i, round))
            return covey_set_error(COVEY_ERR_DATA,
                                   "wrong result of %s on rank %d at element %zu of %zu",
                                   cycle_op_names[self->op], self->rank, i, self->read);
    }
    return COVEY_OK;
}

static covey_status run_rounds(const cycle *self, cycle_subject subject, bool calls, int rounds,
                               double *seconds) {
    *seconds = 0;
    COVEY_TRY(subject.largest(subject.context, seconds));
    double start = covey_seconds();
    for (int round = 0; round < rounds; round++) {
        write_input(self, round);
        if (calls) COVEY_TRY(subject.call(subject.context, self));
        read_output(self);
    }
    *seconds = (covey_seconds() - start) / rounds;
    return subject.largest(subject.context, seconds);
}

covey_status cycle_calibrate(const cycle *self, cycle_subject subject, double seconds,
                             int *rounds) {
    /* A library's first calls fault in its buffers, so go on while the calls get much faster. */
    *rounds = 2;
    for (int before = 0; *rounds > before + before / 2;) {
        double each;
        COVEY_TRY(run_rounds(self, subject, true, *rounds, &each));
        int fitting = (int)fmin(fmax(seconds / (each + 1e-8), 1), MOST_ROUNDS);
        before = before ? *rounds : 1;
        *rounds = fitting;
    }
    return COVEY_OK;
}

covey_status cycle_time(const cycle *self, cycle_subject subject, int rounds, double *seconds) {
    double alone, whole;
    COVEY_TRY(run_rounds(self, subject, false, rounds, &alone));
    COVEY_TRY(run_rounds(self, subject, true, rounds, &whole));
    *seconds = fmax(whole - alone, whole / 20); /* noise must not make a call look free */
    return check(self, rounds - 1);
}

static int ascending(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double cycle_median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, ascending);
    return values[count / 2];
}

static covey_status call_covey(void *context, const cycle *c) {
    covey_group *group = context;
    switch (c->op) {
    case CYCLE_ALLREDUCE:
        return covey_allreduce(group, c->in, c->out, c->count, c->type, COVEY_SUM);
    case CYCLE_BROADCAST:
        return covey_broadcast(group, c->rank ? c->out : c->in, c->count, c->type, 0);
    case CYCLE_REDUCE: return covey_reduce(group, c->in, c->out, c->count, c->type, COVEY_SUM, 0);
    case CYCLE_ALLGATHER: return covey_allgather(group, c->in, c->out, c->block, c->type);
    case CYCLE_GATHER: return covey_gather(group, c->in, c->out, c->block, c->type, 0);
    case CYCLE_SCATTER: return covey_scatter(group, c->in, c->out, c->block, c->type, 0);
    case CYCLE_ALLTOALL: return covey_alltoall(group, c->in, c->out, c->block, c->type);
    case CYCLE_REDUCE_SCATTER:
    case CYCLE_SUBSET:
        return covey_reduce_scatter(group, c->in, c->out, c->counts, c->type, COVEY_SUM);
    case CYCLE_SCAN: return covey_scan(group, c->in, c->out, c->count, c->type, COVEY_SUM);
    case CYCLE_EXSCAN: return covey_exscan(group, c->in, c->out, c->count, c->type, COVEY_SUM);
    default: return covey_barrier(group);
    }
}

static covey_status largest_on_covey(void *group, double *value) {
    return covey_allreduce(group, value, value, 1, COVEY_F64, COVEY_MAX);
}

cycle_subject cycle_on_covey(covey_group *group) {
    return (cycle_subject){call_covey, largest_on_covey, group};
}
