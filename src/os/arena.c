#include "os/arena.h"

#include "os/error.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

covey_status arena_create(int *file) {
    /* Growing a file past RLIMIT_FSIZE raises SIGXFSZ. */
    rlim_t bytes = (rlim_t)1 << 62;
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes) bytes = limit.rlim_cur;

    *file = memfd_create("covey", MFD_CLOEXEC);
    if (*file < 0) return error_from_errno("cannot create shared memory");
    if (fchmod(*file, S_IRUSR | S_IWUSR) == 0 && ftruncate(*file, (off_t)bytes) == 0)
        return COVEY_OK;
    covey_status status = error_from_errno("cannot size shared memory");
    close(*file);
    return status;
}

covey_status arena_size(int file, uint64_t *bytes) {
    struct stat facts;
    if (fstat(file, &facts) != 0) return error_from_errno("cannot inspect shared memory");
    *bytes = (uint64_t)facts.st_size;
    return COVEY_OK;
}

covey_status arena_map(int file, uint64_t offset, size_t bytes, void **memory) {
    int access = PROT_READ | PROT_WRITE;
    void *mapped =
        file == ARENA_PRIVATE
            ? mmap(NULL, bytes, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
            : mmap(NULL, bytes, access, MAP_SHARED, file, (off_t)offset);
    if (mapped == MAP_FAILED) return error_from_errno("cannot map shared memory");
    /* A core dump would fill in every untouched page of the file. */
    if (file != ARENA_PRIVATE) madvise(mapped, bytes, MADV_DONTDUMP);
    *memory = mapped;
    return COVEY_OK;
}

void arena_unmap(void *memory, size_t bytes) { munmap(memory, bytes); }

/* UCX hooks the C library's mremap, and loses the last argument. */
void arena_replace(void *memory, void *replacement, size_t bytes) {
    if (!replacement ||
        syscall(SYS_mremap, replacement, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, memory) == -1)
        mprotect(memory, bytes, PROT_NONE);
}

void arena_populate(void *memory, size_t bytes) {
    enum { POPULATE_WRITE = 23 }; /* from Linux 5.14, which older headers lack */
    size_t lead = (uintptr_t)memory % (size_t)getpagesize();
    madvise((char *)memory - lead, lead + bytes, POPULATE_WRITE);
}

void arena_discard(int file, uint64_t offset, size_t bytes) {
    if (file != ARENA_PRIVATE)
        fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)bytes);
}

void arena_discard_mapped(void *memory, size_t bytes) {
    munlock(memory, bytes); /* madvise refuses what mlockall has locked */
    madvise(memory, bytes, MADV_REMOVE);
}
