#include "subjects.h"

#include <mpi.h>

typedef struct layer {
    bool drop_in;
    int counts[];
} layer;

#define VIA(name) (self->drop_in ? MPI_##name : PMPI_##name)

static int call(layer *self, const cycle *c) {
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Datatype type = c->type == COVEY_F32   ? MPI_FLOAT
                        : c->type == COVEY_F64 ? MPI_DOUBLE
                                               : MPI_INT;
    int count = (int)c->count, block = (int)c->block;
    bool root_in_place = c->in_place && c->rank == 0;
    void *in = c->in_place ? MPI_IN_PLACE : c->in,
         *rooted_in = root_in_place ? MPI_IN_PLACE : c->in;
    switch (c->op) {
    case CYCLE_ALLREDUCE: return VIA(Allreduce)(in, c->out, count, type, MPI_SUM, world);
    case CYCLE_BROADCAST: return VIA(Bcast)(c->rank ? c->out : c->in, count, type, 0, world);
    case CYCLE_REDUCE:
        return VIA(Reduce)(rooted_in, c->rank ? NULL : c->out, count, type, MPI_SUM, 0, world);
    case CYCLE_ALLGATHER: return VIA(Allgather)(in, block, type, c->out, block, type, world);
    case CYCLE_GATHER: return VIA(Gather)(rooted_in, block, type, c->out, block, type, 0, world);
    case CYCLE_SCATTER:
        return VIA(Scatter)(c->in, block, type, root_in_place ? MPI_IN_PLACE : c->out, block, type,
                            0, world);
    case CYCLE_ALLTOALL: return VIA(Alltoall)(in, block, type, c->out, block, type, world);
    case CYCLE_REDUCE_SCATTER:
        return VIA(Reduce_scatter_block)(in, c->out, block, type, MPI_SUM, world);
    case CYCLE_SUBSET:
        if (self->counts[0] != block)
            for (int rank = 0; rank < c->ranks; rank++) self->counts[rank] = (int)c->counts[rank];
        return VIA(Reduce_scatter)(in, c->out, self->counts, type, MPI_SUM, world);
    case CYCLE_SCAN: return VIA(Scan)(in, c->out, count, type, MPI_SUM, world);
    case CYCLE_EXSCAN: return VIA(Exscan)(in, c->out, count, type, MPI_SUM, world);
    default: return VIA(Barrier)(world);
    }
}

static covey_status status_of(int result) {
    return result == MPI_SUCCESS ? COVEY_OK : covey_set_error(COVEY_ERR_SYSTEM, "MPI failed");
}

static covey_status call_mpi(void *context, const cycle *c) { return status_of(call(context, c)); }

static covey_status largest(void *context, double *value) {
    (void)context;
    return status_of(MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD));
}

cycle_subject subject_on_mpi(bool drop_in, int ranks) {
    layer *self = allocate(sizeof *self + (size_t)ranks * sizeof(int));
    self->drop_in = drop_in;
    return (cycle_subject){call_mpi, largest, self};
}
