#include "data/stored_file.h"

#include "data/inputs.h"
#include "data/memory.h"
#include "data/stream.h"

#include <covey/system.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { PIPE_BYTES = 1 << 20 };

static covey_status system_refusal(void) { return BAD_DATA("%s", strerror(errno)); }

bool is_pipe_path(const char *path) {
    struct stat file;
    return !strcmp(path, "-") ||
           (!stat(path, &file) && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode));
}

static covey_status open_pipe(const char *path, stored_file *file) {
    file->piped = true;
    file->size = SIZE_MAX;
    file->fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC)
                                 : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (file->fd < 0) return system_refusal();
    fcntl(file->fd, F_SETPIPE_SZ, PIPE_BYTES); /* only a gain in speed, so it may fail */
    return COVEY_OK;
}

covey_status stored_open(const char *path, bool may_pipe, stored_file *file) {
    *file = (stored_file){.fd = -1};
    if (is_pipe_path(path))
        return may_pipe ? open_pipe(path, file)
                        : BAD_DATA("this cannot come from a pipe; save it to a file first");
    COVEY_TRY(inputs_note_read(path, NULL));
    struct stat found;
    file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->fd < 0 || fstat(file->fd, &found)) return system_refusal();
    if (!S_ISREG(found.st_mode)) return BAD_DATA("a folder, not a file");
    file->size = (size_t)found.st_size;
    return COVEY_OK;
}

void stored_close(stored_file *file) {
    if (file->fd >= 0) close(file->fd);
    file->fd = -1;
}

static ssize_t read_at(const stored_file *file, void *to, size_t room, size_t offset) {
    ssize_t count;
    do count = file->piped ? read(file->fd, to, room) : pread(file->fd, to, room, (off_t)offset);
    while (count < 0 && errno == EINTR);
    return count;
}

bool stored_starts_with(stored_file *file, const char *magic) {
    for (size_t i = 0; magic[i]; i++) {
        if (i == file->magic_bytes) {
            ssize_t count = read_at(file, file->magic + i, MAGIC_BYTES - i, i);
            if (count <= 0) return false;
            file->magic_bytes += (size_t)count;
        }
        if (file->magic[i] != magic[i]) return false;
    }
    return true;
}

covey_status stored_read(stored_file *file, void *to, size_t room, size_t *got) {
    if (file->piped && file->offset < file->magic_bytes) {
        *got = smaller(room, file->magic_bytes - file->offset);
        memcpy(to, file->magic + file->offset, *got);
    } else {
        ssize_t count = read_at(file, to, room, file->offset);
        if (count < 0) return system_refusal();
        *got = (size_t)count;
    }
    file->offset += *got;
    return COVEY_OK;
}

static covey_status cannot_spool(const char *folder, const char *cause) {
    return FAILURE(COVEY_ERR_SYSTEM,
                   "cannot keep the pipe's data in %s: %s; set TMPDIR, or save it to a file",
                   folder, cause);
}

/* An endless pipe must not fill the disk, or the memory that a tmpfs lives in. */
static double spool_limit(int fd) {
    struct statfs disk;
    if (fstatfs(fd, &disk)) return 0;
    double room = (double)disk.f_bavail * (double)disk.f_bsize;
    double memory = (double)covey_usable_memory();
    return (disk.f_type == TMPFS_MAGIC && (memory < room || !disk.f_blocks) ? memory : room) / 2;
}

static covey_status copy_all(stored_file *from, char *buffer, const char *folder,
                             stored_file *copy) {
    const double limit = spool_limit(copy->fd);
    for (size_t got;;) {
        COVEY_TRY(stored_read(from, buffer, PIPE_BYTES, &got));
        if (!got) return COVEY_OK;
        if ((double)(copy->size += got) > limit)
            return cannot_spool(folder, "it takes more than half of the free space");
        for (const char *at = buffer, *end = at + got; at < end;) {
            ssize_t count = write(copy->fd, at, (size_t)(end - at));
            if (count < 0 && errno != EINTR) return cannot_spool(folder, strerror(errno));
            if (count > 0) at += count;
        }
    }
}

static covey_status spool(stored_file *from, stored_file *copy) {
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder) folder = P_tmpdir;
    char name[PATH_MAX], *buffer;
    snprintf(name, sizeof name, "%s/covey-pipe-XXXXXX", folder);
    *copy = (stored_file){.fd = mkostemp(name, O_CLOEXEC)};
    if (copy->fd < 0) return cannot_spool(folder, strerror(errno));
    unlink(name);
    COVEY_TRY(array_alloc(&buffer, PIPE_BYTES, 1));
    covey_status status = copy_all(from, buffer, folder, copy);
    array_free(buffer);
    return status;
}

covey_status stored_spool(stored_file *file) {
    stored_file pipe = *file;
    covey_status status = spool(&pipe, file);
    stored_close(&pipe);
    return status;
}
