/* MPI_Alloc_mem gives memory that the other ranks of the host can read in place. */
#include "pmpi/host.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Each block is a mapping of its own, which small ones do not repay, and Linux limits mappings. */
enum { SMALLEST_BLOCK = 64 << 10, MOST_BLOCKS = 1024, SMALLEST_PAGE = 4096 };

typedef struct block {
    void *memory;
    size_t bytes;
    void *copy; /* during a fork; MAP_FAILED if there was no room */
} block;

static pthread_mutex_t blocks_lock = PTHREAD_MUTEX_INITIALIZER;
static block blocks[MOST_BLOCKS];
static int block_count, shared_count; /* they differ in a forked child, whose blocks are its own */

/* A fork leaves a shared mapping shared, but MPI's own memory would be private. The child's copy is
 * made beforehand, since the parent may write as soon as fork returns. */
static void copy_blocks(void) {
    pthread_mutex_lock(&blocks_lock);
    for (block *each = blocks; each < blocks + shared_count; each++) {
        each->copy =
            mmap(NULL, each->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (each->copy != MAP_FAILED) memcpy(each->copy, each->memory, each->bytes);
    }
}

static void drop_copies(void) {
    for (const block *each = blocks; each < blocks + shared_count; each++)
        if (each->copy != MAP_FAILED) munmap(each->copy, each->bytes);
    pthread_mutex_unlock(&blocks_lock);
}

/* A child without a copy faults on the block, and so cannot change its parent's. UCX hooks the C
 * library's mremap, and loses the last argument. */
static void adopt_copies(void) {
    for (const block *each = blocks; each < blocks + shared_count; each++)
        if (each->copy == MAP_FAILED || syscall(SYS_mremap, each->copy, each->bytes, each->bytes,
                                                MREMAP_MAYMOVE | MREMAP_FIXED, each->memory) == -1)
            mprotect(each->memory, each->bytes, PROT_NONE);
    shared_count = 0;
    pthread_mutex_unlock(&blocks_lock);
}

static bool watches_forks;

static void watch_forks(void) {
    watches_forks = pthread_atfork(copy_blocks, drop_copies, adopt_copies) == 0;
}

static bool take_block(size_t bytes, void **memory) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&blocks_lock);
    bool taken = watches_forks && block_count == shared_count && block_count < MOST_BLOCKS &&
                 covey_alloc(host.group, bytes, memory) == COVEY_OK;
    if (taken) {
        blocks[block_count++] = (block){.memory = *memory, .bytes = bytes};
        shared_count++;
    }
    pthread_mutex_unlock(&blocks_lock);
    return taken;
}

static bool give_block(void *memory) {
    pthread_mutex_lock(&blocks_lock);
    int index = block_count - 1;
    while (index >= 0 && blocks[index].memory != memory) index--;
    if (index >= 0) {
        covey_free(host.group, memory);
        blocks[index] = blocks[--block_count];
        if (shared_count > 0) shared_count--;
    }
    pthread_mutex_unlock(&blocks_lock);
    return index >= 0;
}

int MPI_Alloc_mem(MPI_Aint size, MPI_Info info, void *baseptr) {
    /* Hints can ask for an alignment or for a device's memory. */
    bool suits = host.group && size >= SMALLEST_BLOCK && info == beneath()->null_info && baseptr;
    return suits && take_block((size_t)size, baseptr) ? MPI_SUCCESS
                                                      : beneath()->Alloc_mem(size, info, baseptr);
}

int MPI_Free_mem(void *base) {
    return (uintptr_t)base % SMALLEST_PAGE == 0 && give_block(base) ? MPI_SUCCESS
                                                                    : beneath()->Free_mem(base);
}
