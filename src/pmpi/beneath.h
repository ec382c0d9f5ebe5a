/* The MPI beneath the drop-in.
 *
 * The drop-in is not linked to it, but finds it among the loaded libraries at the first MPI call.
 * So one build serves every MPI of an ABI whatever its file is called, a program may dlopen its
 * MPI, and a program without MPI loads none. */
#ifndef COVEY_PMPI_BENEATH_H
#define COVEY_PMPI_BENEATH_H

#pragma GCC visibility push(default)
#include <mpi.h>
#pragma GCC visibility pop

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* NULL if MPI has no such symbol. Slow, and only for use after beneath(). */
void *beneath_symbol(const char *name);

/* Open MPI's predefined handles are addresses in its library, so naming one is a look-up. */
#ifdef OPEN_MPI
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)beneath_symbol(#global))
#endif

/* clang-format off */
/* Those that MPI 4 also has in a form with large counts. */
#define COUNTED_COLLECTIVES(X)                                                                     \
    X(Bcast) X(Gather) X(Gatherv) X(Scatter) X(Scatterv) X(Allgather) X(Allgatherv) X(Alltoall)    \
    X(Alltoallv) X(Alltoallw) X(Reduce) X(Allreduce) X(Reduce_scatter) X(Reduce_scatter_block)     \
    X(Scan) X(Exscan)

#define OTHER_FUNCTIONS(X)                                                                         \
    X(Alloc_mem) X(Barrier) X(Comm_call_errhandler) X(Comm_create_keyval) X(Comm_disconnect)       \
    X(Comm_dup) X(Comm_free) X(Comm_get_attr) X(Comm_get_errhandler) X(Comm_group) X(Comm_rank)    \
    X(Comm_remote_size) X(Comm_set_attr) X(Comm_set_errhandler) X(Comm_size) X(Comm_split_type)    \
    X(Comm_test_inter) X(Errhandler_free) X(Free_mem) X(Group_free) X(Group_translate_ranks)       \
    X(Init) X(Init_thread) X(Iprobe) X(Pack) X(Reduce_local) X(Sendrecv) X(Type_commit)            \
    X(Type_contiguous) X(Type_create_keyval) X(Type_create_struct) X(Type_free) X(Type_get_attr)   \
    X(Type_get_contents) X(Type_get_envelope) X(Type_get_extent_x) X(Type_get_true_extent_x)       \
    X(Type_set_attr) X(Type_size_x) X(Unpack) X(Comm_split) X(Get_count) X(Recv) X(Send)       \
    X(Op_commutative) X(Group_intersection) X(Group_size)

#ifdef OPEN_MPI
#define HANDLE_CONVERSIONS(X) X(Comm_c2f) X(Comm_f2c) X(Info_f2c) X(Op_f2c) X(Type_f2c)
#else
#define HANDLE_CONVERSIONS(X)
#endif

#define BENEATH_FUNCTIONS(X) COUNTED_COLLECTIVES(X) OTHER_FUNCTIONS(X) HANDLE_CONVERSIONS(X)

#if MPI_VERSION >= 4
#define LARGE_FUNCTIONS(X)                                                                         \
    COUNTED_COLLECTIVES(X) X(Sendrecv) X(Type_get_contents) X(Type_get_envelope)
#else
#define LARGE_FUNCTIONS(X)
#endif
/* clang-format on */

typedef struct mpi_library {
#define MEMBER(name) __typeof__(PMPI_##name) *name;
#define LARGE_MEMBER(name) MEMBER(name##_c)
    BENEATH_FUNCTIONS(MEMBER)
    LARGE_FUNCTIONS(LARGE_MEMBER) /* NULL if the MPI is older than the header */
#undef MEMBER
#undef LARGE_MEMBER
    MPI_Comm null_comm, world;
    MPI_Datatype null_type, byte;
    MPI_Info null_info;
} mpi_library;

extern mpi_library beneath_library;
extern atomic_bool beneath_is_bound;

/* Ends the process with a message if it has no MPI of the ABI that this file was compiled for. */
void beneath_bind(void);

static inline const mpi_library *beneath(void) {
    if (!atomic_load_explicit(&beneath_is_bound, memory_order_acquire)) beneath_bind();
    return &beneath_library;
}

/* Has libraries that are loaded later, such as covey's transport, use this MPI. */
void beneath_share(void);

#ifdef OPEN_MPI
#define MPI_KIND "Open MPI"
#define FORTRAN_COMM(comm) beneath()->Comm_c2f(comm)
#else
#define MPI_KIND "MPICH"
#define FORTRAN_COMM(comm) (comm)
#endif

/* Handles are integers in one ABI and pointers in the other. */
#define HANDLE_BITS(handle) ((uint64_t)(uintptr_t)(handle))

static inline unsigned handle_slot(uint64_t handle, int bits) {
    return (unsigned)(handle * 0x9e3779b97f4a7c15 >> (64 - bits));
}

#endif
