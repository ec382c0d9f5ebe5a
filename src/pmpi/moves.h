/* The collectives that move data. It moves as bytes, so ranks whose datatypes differ but have one
 * signature make the same covey call, and a rank with a scattered type packs it on its own. */
#ifndef COVEY_PMPI_MOVES_H
#define COVEY_PMPI_MOVES_H

#include "pmpi/communicator.h"
#include "pmpi/datatype.h"

/* The send or the receive arguments of a call. */
typedef struct side {
    const void *buffer;
    enum { SIDE_UNIFORM, SIDE_LISTED, SIDE_TYPED } form; /* of the plain, v and w calls */
    bool large;                                          /* see count_at */
    MPI_Count count;
    const void *counts, *displacements;
    MPI_Datatype type;
    const MPI_Datatype *types;
} side;

/* Serves any call, and returns an MPI error code or PASS_ON. A broadcast has one side twice. */
int move_sides(communicator *on, call_kind kind, const side *send, const side *receive, int root);

/* The calls with equal blocks, of `bytes` each. */
HOT_INLINE covey_status move_bytes(covey_group *group, call_kind kind, const void *in, void *out,
                                   size_t bytes, int root) {
    switch (kind) {
    case CALL_Bcast: return covey_broadcast(group, out, bytes, COVEY_U8, root);
    case CALL_Gather: return covey_gather(group, in, out, bytes, COVEY_U8, root);
    case CALL_Scatter: return covey_scatter(group, in, out, bytes, COVEY_U8, root);
    case CALL_Allgather: return covey_allgather(group, in, out, bytes, COVEY_U8);
    default: return covey_alltoall(group, in, out, bytes, COVEY_U8);
    }
}

/* How many blocks this rank sends or receives: none, one, or one for each rank. */
HOT_INLINE int blocks_sent(const communicator *on, call_kind kind, int root) {
    switch (kind) {
    case CALL_Bcast: return on->rank == root;
    case CALL_Scatter:
    case CALL_Scatterv: return on->rank == root ? on->size : 0;
    case CALL_Alltoall:
    case CALL_Alltoallv:
    case CALL_Alltoallw: return on->size;
    default: return 1;
    }
}

HOT_INLINE int blocks_received(const communicator *on, call_kind kind, int root) {
    switch (kind) {
    case CALL_Bcast: return on->rank != root;
    case CALL_Scatter:
    case CALL_Scatterv: return 1;
    case CALL_Gather:
    case CALL_Gatherv: return on->rank == root ? on->size : 0;
    default: return on->size;
    }
}

/* The size of a call with equal blocks. */
HOT_INLINE size_t whole_bytes(const communicator *on, call_kind kind, size_t block_bytes) {
    return kind == CALL_Bcast ? block_bytes : block_bytes * (size_t)on->size;
}

HOT_INLINE bool ranges_meet(const void *a, size_t a_bytes, const void *b, size_t b_bytes) {
    return (uintptr_t)a < (uintptr_t)b + b_bytes && (uintptr_t)b < (uintptr_t)a + a_bytes;
}

/* Serves a call with equal blocks. The usual case, one predefined type, goes straight to covey. */
HOT_INLINE int move_uniform(communicator *on, call_kind kind, const void *send,
                            MPI_Count send_count, MPI_Datatype send_type, void *receive,
                            MPI_Count receive_count, MPI_Datatype receive_type, int root) {
    bool scatters = kind == CALL_Scatter, one_side = kind == CALL_Bcast;
    size_t sent = (size_t)blocks_sent(on, kind, root);
    size_t received = (size_t)blocks_received(on, kind, root);
    bool in_place = !one_side && sent && received && (scatters ? receive : send) == MPI_IN_PLACE;
    bool uses_send = sent && (scatters || !in_place);
    bool uses_receive = received && !(scatters && in_place);
    MPI_Count count = uses_send ? send_count : receive_count;
    const datatype *type = datatype_predefined(uses_send ? send_type : receive_type);

    if (type && type->tight && is_plain_count(count) &&
        communicator_serves(on, kind, whole_bytes(on, kind, (size_t)count * type->size)) &&
        (unsigned)root < (unsigned)on->size && (!uses_send || is_plain_address(send)) &&
        (!uses_receive || is_plain_address(receive))) {
        size_t bytes = (size_t)count * type->size;
        size_t own = kind == CALL_Alltoall ? 0 : bytes * (size_t)on->rank;
        if (!uses_send || !uses_receive ||
            (send_type == receive_type && send_count == receive_count &&
             !ranges_meet(send, sent * bytes, receive, received * bytes)))
            return communicator_result(
                on,
                move_bytes(on->group, kind, in_place && !scatters ? (char *)receive + own : send,
                           in_place && scatters ? (char *)send + own : receive, bytes, root));
    }
    return move_sides(on, kind, &(side){send, .count = send_count, .type = send_type},
                      &(side){receive, .count = receive_count, .type = receive_type}, root);
}

#endif
