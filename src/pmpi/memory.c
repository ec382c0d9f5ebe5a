/* MPI_Alloc_mem gives memory that the other ranks of the host can read in place. */
#include "pmpi/host.h"

/* Each block is a mapping of its own, which small ones do not repay, and Linux limits mappings. */
enum { SMALLEST_BLOCK = 64 << 10, MOST_BLOCKS = 1024, SMALLEST_PAGE = 4096 };

static atomic_int blocks;

int MPI_Alloc_mem(MPI_Aint size, MPI_Info info, void *baseptr) {
    /* Hints can ask for an alignment or for a device's memory. */
    if (host.group && size >= SMALLEST_BLOCK && info == beneath()->null_info && baseptr) {
        if (blocks++ < MOST_BLOCKS && covey_alloc(host.group, (size_t)size, baseptr) == COVEY_OK)
            return MPI_SUCCESS;
        blocks--;
    }
    return beneath()->Alloc_mem(size, info, baseptr);
}

int MPI_Free_mem(void *base) {
    bool may_be_ours = blocks > 0 && base && (uintptr_t)base % SMALLEST_PAGE == 0;
    if (!may_be_ours || covey_free(host.group, base) != COVEY_OK) return beneath()->Free_mem(base);
    blocks--;
    return MPI_SUCCESS;
}
