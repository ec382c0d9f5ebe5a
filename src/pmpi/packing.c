/* Packs elements into the bytes of their type signature. On one host, that is what MPI_Pack gives
 * in both ABIs: it adds no header and converts nothing. */
#include "pmpi/datatype.h"

#include "pmpi/host.h"
#include <limits.h>
#include <pthread.h>
#include <string.h>

enum { CHUNK_BYTES = 1 << 30 };

/* A type of that many bytes, for an MPI whose counts are int. The caller frees it. */
static MPI_Datatype make_bytes(size_t bytes) {
    const mpi_library *mpi = beneath();
    int counts[] = {(int)(bytes / CHUNK_BYTES), (int)(bytes % CHUNK_BYTES)};
    MPI_Aint displacements[] = {0, (MPI_Aint)(bytes - bytes % CHUNK_BYTES)};
    MPI_Datatype parts[] = {mpi->null_type, mpi->byte}, whole;
    mpi->Type_contiguous(CHUNK_BYTES, mpi->byte, &parts[0]);
    mpi->Type_create_struct(2, counts, displacements, parts, &whole);
    mpi->Type_commit(&whole);
    mpi->Type_free(&parts[0]);
    return whole;
}

typedef struct message {
    void *buffer;
    size_t count;
    MPI_Datatype type;
} message;

static bool send_to_self(message from, message to) {
#if MPI_VERSION >= 4
    if (from.count > INT_MAX || to.count > INT_MAX)
        return beneath()->Sendrecv_c(from.buffer, (MPI_Count)from.count, from.type, 0, 0, to.buffer,
                                     (MPI_Count)to.count, to.type, 0, 0, host.self,
                                     MPI_STATUS_IGNORE) == MPI_SUCCESS;
#endif
    return beneath()->Sendrecv(from.buffer, (int)from.count, from.type, 0, 0, to.buffer,
                               (int)to.count, to.type, 0, 0, host.self,
                               MPI_STATUS_IGNORE) == MPI_SUCCESS;
}

/* For what MPI_Pack cannot take: over 2 GiB, and in MPICH the address MPI_BOTTOM. */
static bool convert_by_message(const datatype *type, void *buffer, size_t count, char *packed,
                               bool packs) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    message typed = {buffer, count, type->handle};
    message plain = {packed, 1, make_bytes(count * type->size)};
    pthread_mutex_lock(&lock); /* or a thread could receive another's message */
    bool done = packs ? send_to_self(typed, plain) : send_to_self(plain, typed);
    pthread_mutex_unlock(&lock);
    beneath()->Type_free(&plain.type);
    return done;
}

static inline bool convert(const datatype *type, void *buffer, size_t count, char *packed,
                           bool packs) {
    size_t bytes = count * type->size;
    if (bytes == 0) return true;
    if (type->dense) {
        size_t run = type->tight ? bytes : type->size;
        char *element = datatype_start(type, buffer);
        for (char *end = packed + bytes; packed < end; packed += run, element += type->extent)
            memcpy(packs ? packed : element, packs ? element : packed, run);
        return true;
    }
    if (!buffer || bytes > INT_MAX) return convert_by_message(type, buffer, count, packed, packs);
    int position = 0;
    int result = packs ? beneath()->Pack(buffer, (int)count, type->handle, packed, (int)bytes,
                                         &position, host.self)
                       : beneath()->Unpack(packed, (int)bytes, &position, buffer, (int)count,
                                           type->handle, host.self);
    return result == MPI_SUCCESS && position == (int)bytes;
}

bool datatype_pack(const datatype *type, const void *buffer, size_t count, char *packed) {
    return convert(type, (void *)buffer, count, packed, true);
}

bool datatype_unpack(const datatype *type, const char *packed, size_t count, void *buffer) {
    return convert(type, buffer, count, (char *)packed, false);
}
