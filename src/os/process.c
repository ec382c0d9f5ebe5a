#include "os/process.h"

#include "os/error.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>

static struct flock seat_lock(int seat) {
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = seat, .l_len = 1};
}

covey_status process_claim(int file, int seat) {
    struct flock lock = seat_lock(seat);
    if (fcntl(file, F_SETLK, &lock) == 0) return COVEY_OK;
    if (errno != EAGAIN && errno != EACCES) return error_from_errno("cannot claim this rank");
    return covey_set_error(COVEY_ERR_ARGUMENT, "another process has already joined as rank %d",
                           seat);
}

bool process_holds(int file, int seat, pid_t *pid) {
    struct flock lock = seat_lock(seat);
    bool held = fcntl(file, F_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
    *pid = held && lock.l_pid > 0 ? lock.l_pid : 0;
    return held;
}

bool process_read(pid_t pid, void *to, uint64_t from, size_t bytes) {
    while (bytes > 0) {
        struct iovec local = {to, bytes}, remote = {(void *)(uintptr_t)from, bytes};
        ssize_t copied = process_vm_readv(pid, &local, 1, &remote, 1, 0);
        if (copied <= 0) return false;
        to = (char *)to + copied;
        from += (uint64_t)copied;
        bytes -= (size_t)copied;
    }
    return true;
}
