#include "data/held_file.h"

#include "data/memory.h"
#include "data/stored_file.h"

#include <covey/collectives.h>
#include <covey/data.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* How the processes of one host reach a file that has no name. */
typedef struct copy_address {
    char path[48]; /* empty if there is no copy */
    dev_t device;
    ino_t inode;
} copy_address;

static covey_status keep_path(const char *path, held_file *held) {
    return (held->path = strdup(path)) ? COVEY_OK : out_of_memory();
}

static covey_status keep_copy(covey_status status, const stored_file *copy, held_file *held) {
    held->copied = copy->fd >= 0;
    held->fd = copy->fd;
    COVEY_TRY(status);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", copy->fd);
    if (access(path, R_OK))
        return BAD_DATA("a pipe cannot be read without /proc; save it to a file");
    return keep_path(path, held);
}

covey_status hold_file(const char *path, held_file *held) {
    if (!is_pipe_path(path)) return keep_path(path, held);
    struct stat found;
    stored_file file;
    covey_status status = stored_open(path, true, &file);
    if (status == COVEY_OK && !fstat(file.fd, &found) && S_ISCHR(found.st_mode) && !isatty(file.fd))
        status = BAD_DATA("a device, not a file or a pipe");
    if (status == COVEY_OK) status = stored_spool(&file);
    return keep_copy(status, &file, held);
}

static covey_status hold_for_all(covey_group *group, const char *path, held_file *held,
                                 copy_address *address) {
    if (is_pipe_path(path) && covey_host_count(group) > 1)
        return BAD_DATA("a pipe reaches only one host; save it to a file that all of them see");
    COVEY_TRY(hold_file(path, held));
    struct stat file;
    if (!held->copied || fstat(held->fd, &file)) return COVEY_OK;
    snprintf(address->path, sizeof address->path, "/proc/%d/fd/%d", (int)getpid(), held->fd);
    if (covey_is_threads(group)) snprintf(address->path, sizeof address->path, "%s", held->path);
    address->device = file.st_dev;
    address->inode = file.st_ino;
    return COVEY_OK;
}

static covey_status reach_copy(const copy_address *address, held_file *held) {
    struct stat file;
    if (stat(address->path, &file) || file.st_dev != address->device ||
        file.st_ino != address->inode)
        return BAD_DATA("not every rank can reach rank 0's pipe; save it to a file first");
    return keep_path(address->path, held);
}

covey_status hold_file_together(covey_group *group, const char *path, held_file *held) {
    copy_address address = {0};
    const bool first = covey_rank(group) == 0;
    covey_status status = first ? hold_for_all(group, path, held, &address) : COVEY_OK;
    COVEY_TRY(covey_broadcast(group, &address, sizeof address, COVEY_U8, 0));
    if (!first) status = *address.path ? reach_copy(&address, held) : keep_path(path, held);
    return covey_agree(group, in_file(path, status));
}

void held_close(held_file *held) {
    if (held->copied) close(held->fd);
    free(held->path);
    *held = (held_file){0};
}
