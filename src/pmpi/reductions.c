#include "pmpi/reductions.h"

#include "pmpi/host.h"
#include <stdlib.h>
#include <string.h>

enum { LARGEST_ELEMENT = 1 << 30, SMALL_COPY_BYTES = 4096 };

static bool is_served(const datatype *type, int number) {
    if (number != OPERATOR_USER) return type->operators & OPERATOR_BIT(number);
    return type->size > 0 && type->size <= LARGEST_ELEMENT;
}

static bool is_buffer(const datatype *type, const void *buffer, size_t count) {
    return count == 0 || (buffer != MPI_IN_PLACE && datatype_start(type, buffer));
}

/* MPI forbids this, but Open MPI lets most such calls through, and programs have come to rely on
 * it. They run in place. */
static bool mpi_refuses_alias(call_kind kind, size_t count) {
    return host.refuses_aliases || kind == CALL_Reduce || (kind == CALL_Allreduce && count > 1);
}

covey_status scatter_to_front(communicator *on, void *buffer, size_t result_bytes, covey_type type,
                              covey_op op) {
    _Alignas(64) char small[SMALL_COPY_BYTES];
    char *result = result_bytes <= sizeof small ? small : malloc(result_bytes);
    if (!result) return covey_abort(on->group, "there is no memory for its result");
    covey_status status = covey_reduce_scatter(on->group, buffer, result, on->scratch, type, op);
    if (status == COVEY_OK) memcpy(buffer, result, result_bytes);
    if (result != small) free(result);
    return status;
}

static int reduce_packed(communicator *on, call_kind kind, const void *in, void *out, size_t count,
                         const datatype *type, covey_op op, int root) {
    covey_status status = reduce_values(on, kind, in, out, count, type, false, op, root);
    if (status == COVEY_OK && local_reducer_failed(on->reducer))
        return communicator_abort(on, "MPI could not apply the operator");
    return communicator_result(on, status);
}

/* Reduces in place in a packed copy, so that gaps in the program's buffer keep their bytes. */
static int reduce_in_copy(communicator *on, call_kind kind, const void *in, void *out, size_t count,
                          const datatype *type, covey_op op, int root) {
    char small[SMALL_COPY_BYTES];
    size_t bytes = count * type->size, results = result_count(on, kind, count, root);
    char *copy = bytes <= sizeof small ? small : malloc(bytes);
    int result = copy && datatype_pack(type, in, count, copy)
                     ? reduce_packed(on, kind, copy, copy, count, type, op, root)
                     : communicator_abort(on, "there is no memory to pack its data in");
    if (result == MPI_SUCCESS && !datatype_unpack(type, copy, results, out))
        result = communicator_abort(on, "MPI could not unpack its data");
    if (copy != small) free(copy);
    return result;
}

int reduce_any(communicator *on, call_kind kind, const void *send, void *receive, MPI_Count count,
               MPI_Datatype handle, MPI_Op op, int root) {
    const datatype *type = datatype_find(handle);
    int number = operator_number(op);
    size_t inputs = (size_t)count, bytes;
    if (!type || !is_served(type, number) || count < 0 || (unsigned)root >= (unsigned)on->size ||
        __builtin_mul_overflow(inputs, type->size, &bytes))
        return PASS_ON;
    if (send == MPI_IN_PLACE && kind == CALL_Reduce && on->rank != root) return PASS_ON;
    const void *in = send == MPI_IN_PLACE ? receive : send;
    size_t results = result_count(on, kind, inputs, root);
    if (!is_buffer(type, in, inputs) || !is_buffer(type, receive, results) ||
        (is_aliased(kind, send, receive, inputs, results) && mpi_refuses_alias(kind, inputs)) ||
        !communicator_is_ready(on, kind, bytes))
        return PASS_ON;

    if (is_native(type, number, kind))
        return communicator_result(
            on, reduce_values(on, kind, in, receive, inputs, type, true, number, root));
    covey_op local;
    if (!local_reducer_use(on->reducer, type, op, inputs, &local))
        return communicator_abort(on, "there is no memory to apply the operator in");
    if (!datatype_is_run(type, inputs))
        return reduce_in_copy(on, kind, in, receive, inputs, type, local, root);
    return reduce_packed(on, kind, datatype_start(type, in), datatype_start(type, receive), inputs,
                         type, local, root);
}
