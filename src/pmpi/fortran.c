/* Entry points for those of MPI's Fortran bindings that call PMPI_ functions directly.
 *
 * Without them, a rank that makes a call in Fortran would wait in MPI for a rank that makes it in
 * C and waits in covey. Open MPI has this for every call. The MPICH ABI has it for the calls of
 * mpi_f08 that take no buffer. In both, a handle of mpi_f08 is a struct of one integer, and its
 * error argument is optional. Names end in one underscore, as Linux compilers have it by default.
 */
#include "pmpi/beneath.h"

#include <pthread.h>
#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default")))
#define ALIAS(name, spelling) EXPORTED __typeof__(name) spelling __attribute__((alias(#name)));

/* Takes the parameters in brackets, less the last, and the C call that they stand for. */
#define UNBRACKET(...) __VA_ARGS__
#define FORTRAN(name, parameters, call)                                                            \
    static void name(UNBRACKET parameters MPI_Fint *error) {                                       \
        int result = call;                                                                         \
        if (error) *error = result;                                                                \
    }                                                                                              \
    SPELLINGS(name)

#ifdef OPEN_MPI
#define SPELLINGS(name) ALIAS(name, mpi_##name##_) ALIAS(name, mpi_##name##_f08_)
#define COMM(handle) beneath()->Comm_f2c(*(handle))
#else
#define SPELLINGS(name) ALIAS(name, mpi_##name##_f08_)
#define COMM(handle) (*(handle))
#endif

typedef const MPI_Fint *integer;

static int end_comm(int (*end)(MPI_Comm *), MPI_Fint *handle) {
    MPI_Comm comm = COMM(handle);
    int result = end(&comm);
    if (result == MPI_SUCCESS) *handle = FORTRAN_COMM(comm);
    return result;
}

FORTRAN(init, (), MPI_Init(NULL, NULL))
FORTRAN(init_thread, (integer required, MPI_Fint *provided, ),
        MPI_Init_thread(NULL, NULL, *required, provided))
FORTRAN(barrier, (integer comm, ), MPI_Barrier(COMM(comm)))
FORTRAN(comm_free, (MPI_Fint * comm, ), end_comm(MPI_Comm_free, comm))
FORTRAN(comm_disconnect, (MPI_Fint * comm, ), end_comm(MPI_Comm_disconnect, comm))

#ifdef OPEN_MPI
#define TYPE(handle) beneath()->Type_f2c(*(handle))
#define OP(handle) beneath()->Op_f2c(*(handle))

/* In Fortran, MPI_IN_PLACE and MPI_BOTTOM are variables, known by their addresses. */
static void *fortran_in_place, *fortran_bottom;

static void find_variables(void) {
    beneath();
    fortran_in_place = beneath_symbol("mpi_fortran_in_place_");
    fortran_bottom = beneath_symbol("mpi_fortran_bottom_");
}

static void *buffer(void *address) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_variables);
    if (address == fortran_bottom) return MPI_BOTTOM;
    return address == fortran_in_place ? MPI_IN_PLACE : address;
}

FORTRAN(alloc_mem, (const MPI_Aint *size, integer info, void *base, ),
        MPI_Alloc_mem(*size, beneath()->Info_f2c(*info), base))
FORTRAN(free_mem, (void *base, ), MPI_Free_mem(base))
ALIAS(alloc_mem, mpi_alloc_mem_cptr_)

FORTRAN(bcast, (void *data, integer count, integer type, integer root, integer comm, ),
        MPI_Bcast(buffer(data), *count, TYPE(type), *root, COMM(comm)))

/* A side's parameters, and the arguments that they become. */
#define BLOCK(side) void *side, integer side##_count, integer side##_type
#define BLOCK_IN_C(side) buffer(side), *side##_count, TYPE(side##_type)
#define BLOCKS(side) void *side, integer side##_counts, integer side##_places, integer side##_type
#define BLOCKS_IN_C(side) buffer(side), side##_counts, side##_places, TYPE(side##_type)

#define ROOTED_MOVE(name, function, SEND, RECEIVE)                                                 \
    FORTRAN(name, (SEND(in), RECEIVE(out), integer root, integer comm, ),                          \
            function(SEND##_IN_C(in), RECEIVE##_IN_C(out), *root, COMM(comm)))
ROOTED_MOVE(gather, MPI_Gather, BLOCK, BLOCK)
ROOTED_MOVE(gatherv, MPI_Gatherv, BLOCK, BLOCKS)
ROOTED_MOVE(scatter, MPI_Scatter, BLOCK, BLOCK)
ROOTED_MOVE(scatterv, MPI_Scatterv, BLOCKS, BLOCK)

#define MOVE(name, function, SEND, RECEIVE)                                                        \
    FORTRAN(name, (SEND(in), RECEIVE(out), integer comm, ),                                        \
            function(SEND##_IN_C(in), RECEIVE##_IN_C(out), COMM(comm)))
MOVE(allgather, MPI_Allgather, BLOCK, BLOCK)
MOVE(allgatherv, MPI_Allgatherv, BLOCK, BLOCKS)
MOVE(alltoall, MPI_Alltoall, BLOCK, BLOCK)
MOVE(alltoallv, MPI_Alltoallv, BLOCKS, BLOCKS)

static int count_peers(MPI_Comm comm) {
    int inter = 0, peers = 0;
    if (!comm || comm == beneath()->null_comm) return 0;
    beneath()->Comm_test_inter(comm, &inter);
    (inter ? beneath()->Comm_remote_size : beneath()->Comm_size)(comm, &peers);
    return peers;
}

static int exchange_typed(BLOCKS(in), BLOCKS(out), MPI_Comm comm) {
    int peers = count_peers(comm);
    MPI_Datatype *types = calloc(2 * (size_t)peers + 1, sizeof(MPI_Datatype));
    if (!types) {
        beneath()->Comm_call_errhandler(comm, MPI_ERR_NO_MEM);
        return MPI_ERR_NO_MEM;
    }
    for (int i = 0; i < peers; i++) {
        if (buffer(in) != MPI_IN_PLACE) types[i] = TYPE(in_type + i);
        types[peers + i] = TYPE(out_type + i);
    }
    int result = MPI_Alltoallw(buffer(in), in_counts, in_places, types, buffer(out), out_counts,
                               out_places, types + peers, comm);
    free((void *)types);
    return result;
}

FORTRAN(alltoallw, (BLOCKS(in), BLOCKS(out), integer comm, ),
        exchange_typed(in, in_counts, in_places, in_type, out, out_counts, out_places, out_type,
                       COMM(comm)))

#define OPERANDS void *in, void *out, integer count, integer type, integer op
FORTRAN(reduce, (OPERANDS, integer root, integer comm, ),
        MPI_Reduce(buffer(in), buffer(out), *count, TYPE(type), OP(op), *root, COMM(comm)))
FORTRAN(reduce_scatter, (OPERANDS, integer comm, ),
        MPI_Reduce_scatter(buffer(in), buffer(out), count, TYPE(type), OP(op), COMM(comm)))

#define REDUCTION(name, function)                                                                  \
    FORTRAN(name, (OPERANDS, integer comm, ),                                                      \
            function(buffer(in), buffer(out), *count, TYPE(type), OP(op), COMM(comm)))
REDUCTION(allreduce, MPI_Allreduce)
REDUCTION(reduce_scatter_block, MPI_Reduce_scatter_block)
REDUCTION(scan, MPI_Scan)
REDUCTION(exscan, MPI_Exscan)
#endif
