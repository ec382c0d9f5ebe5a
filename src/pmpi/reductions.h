/* The collectives that combine data.
 *
 * MPI has all ranks pass the same datatype with a predefined operator, so whether covey serves such
 * a call may depend on both. With a user's operator it depends on the element's size alone. */
#ifndef COVEY_PMPI_REDUCTIONS_H
#define COVEY_PMPI_REDUCTIONS_H

#include "pmpi/communicator.h"
#include "pmpi/operator.h"

/* Serves any call, and returns an MPI error code or PASS_ON. `count` is that of the whole input; a
 * reduce-scatter's blocks are in on->scratch. */
int reduce_any(communicator *on, call_kind kind, const void *send, void *receive, MPI_Count count,
               MPI_Datatype handle, MPI_Op op, int root);

HOT_INLINE bool scatters_result(call_kind kind) {
    return kind == CALL_Reduce_scatter || kind == CALL_Reduce_scatter_block;
}

HOT_INLINE size_t result_count(const communicator *on, call_kind kind, size_t count, int root) {
    if (scatters_result(kind)) return on->scratch[on->rank];
    bool none = kind == CALL_Reduce ? on->rank != root : kind == CALL_Exscan && on->rank == 0;
    return none ? 0 : count;
}

/* MPIs hold this against MPI_Exscan's rank 0 too, although it gets no result. */
HOT_INLINE bool is_aliased(call_kind kind, const void *send, const void *receive, size_t count,
                           size_t results) {
    return send == receive && (kind == CALL_Exscan ? count : results) > 0;
}

/* A prefix of one rank must be that rank's own value, where covey's logical operators give 1. */
HOT_INLINE bool is_native(const datatype *type, int number, call_kind kind) {
    uint32_t excluded = kind == CALL_Scan || kind == CALL_Exscan ? LOGICAL_OPERATORS : 0;
    return type->native_operators & ~excluded & OPERATOR_BIT(number);
}

/* A reduce-scatter in place. covey's own form would change this rank's block of the input too.
 * The standard allows that, but MPIs do not do it and programs notice. */
covey_status scatter_to_front(communicator *on, void *buffer, size_t result_bytes, covey_type type,
                              covey_op op);

/* Reduces packed elements: as native values, or with a local_reducer's `op` as COVEY_CUSTOM. */
HOT_INLINE covey_status reduce_values(communicator *on, call_kind kind, const void *in, void *out,
                                      size_t count, const datatype *elements, bool native,
                                      covey_op op, int root) {
    covey_group *group = on->group;
    covey_type type = native ? elements->native : COVEY_CUSTOM;
    size_t parts = native ? elements->parts : 1;
    switch (kind) {
    case CALL_Allreduce: return covey_allreduce(group, in, out, count * parts, type, op);
    case CALL_Reduce: return covey_reduce(group, in, out, count * parts, type, op, root);
    case CALL_Scan: return covey_scan(group, in, out, count * parts, type, op);
    case CALL_Exscan: return covey_exscan(group, in, out, count * parts, type, op);
    default: break;
    }
    size_t result_bytes = on->scratch[on->rank] * elements->size;
    for (int rank = 0; parts > 1 && rank < on->size; rank++) on->scratch[rank] *= parts;
    if (in == out && on->rank > 0 && result_bytes > 0)
        return scatter_to_front(on, out, result_bytes, type, op);
    return covey_reduce_scatter(group, in, out, on->scratch, type, op);
}

/* The usual case, a type and an operator that covey has, goes straight to covey. */
HOT_INLINE int reduce(communicator *on, call_kind kind, const void *send, void *receive,
                      MPI_Count count, MPI_Datatype handle, MPI_Op op, int root) {
    const datatype *type = datatype_predefined(handle);
    int number = operator_number(op);
    size_t results = result_count(on, kind, (size_t)count, root);
    bool may_be_in_place = kind != CALL_Reduce || on->rank == root;
    const void *in = send == MPI_IN_PLACE && may_be_in_place ? receive : send;
    if (type && is_native(type, number, kind) && is_plain_count(count) &&
        communicator_serves(on, kind, (size_t)count * type->size) &&
        (unsigned)root < (unsigned)on->size && is_plain_address(in) &&
        (results == 0 || is_plain_address(receive)) &&
        !is_aliased(kind, send, receive, (size_t)count, results))
        return communicator_result(
            on, reduce_values(on, kind, in, receive, (size_t)count, type, true, number, root));
    return reduce_any(on, kind, send, receive, count, handle, op, root);
}

/* `counts` is for MPI_Reduce_scatter, and `count` for MPI_Reduce_scatter_block. */
HOT_INLINE int reduce_blocks(communicator *on, call_kind kind, const void *send, void *receive,
                             MPI_Count count, const void *counts, bool large, MPI_Datatype handle,
                             MPI_Op op) {
    if (kind == CALL_Reduce_scatter && !counts) return PASS_ON;
    MPI_Count total = 0;
    for (int rank = 0; rank < on->size; rank++) {
        if (kind == CALL_Reduce_scatter) count = count_at(counts, large, rank);
        if (!is_plain_count(count)) return PASS_ON;
        /* They seldom change, and a store costs more than a load here; see os/hot.h. */
        if (on->scratch[rank] != (size_t)count) on->scratch[rank] = (size_t)count;
        total += count;
    }
    return reduce(on, kind, send, receive, total, handle, op, 0);
}

#endif
