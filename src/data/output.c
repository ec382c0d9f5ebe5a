/* Each output is a draft in its own folder until all are whole, and is then renamed. A draft has no
 * name before that where the file system allows it, so that even SIGKILL leaves nothing. */
#include "data/formats.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 /* as Linux has it */ };

typedef struct covey_output {
    struct covey_output *next, *next_named;
    FILE *stream;
    bool direct;   /* a pipe, device or descriptor, which has no draft */
    bool replaces; /* an earlier file, so it must reach the disk before that one goes */
    struct stat folder;
    char target[PATH_MAX];     /* the path, with links followed */
    char draft[PATH_MAX + 48]; /* "" while it has no name */
    char aside[PATH_MAX + 64]; /* the earlier file, during the commit */
    char shown[];              /* for messages */
} output;

/* The drafts that have names. Signals are blocked while the lock is held, so a handler may wait for
 * it, and finds a commit either done or not begun. */
static output *named;
static atomic_flag named_lock = ATOMIC_FLAG_INIT;

static sigset_t lock_names(void) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    while (atomic_flag_test_and_set(&named_lock)) sched_yield();
    return before;
}

static void unlock_names(const sigset_t *before) {
    atomic_flag_clear(&named_lock);
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

static void forget_name(output *file) {
    output **at = &named;
    while (*at != file) at = &(*at)->next_named;
    *at = file->next_named;
    *file->draft = 0;
}

void covey_outputs_abandon(void) {
    lock_names();
    for (const output *file = named; file; file = file->next_named) unlink(file->draft);
}

static covey_status cannot_write(const char *path) {
    return covey_set_error(COVEY_ERR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
}

/* Failures show when the folder is used. */
static void make_folders(char *folder) {
    for (char *slash = folder; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(folder, 0777);
        *slash = '/';
    }
}

covey_status covey_prepare_folder(const char *path) {
    char inside[PATH_MAX];
    snprintf(inside, sizeof inside, "%s/", path);
    if (!access(inside, W_OK | X_OK)) return COVEY_OK;
    make_folders(inside);
    return mkdir(path, 0777) && (errno != EEXIST || access(inside, W_OK | X_OK))
               ? cannot_write(path)
               : COVEY_OK;
}

/* The length up to and with the last slash. */
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* Opened again by its name, a file behind such a descriptor would be written at two offsets. */
static int descriptor_of(const char *path) {
    int number = -1, end = 0;
    if (!strcmp(path, "/dev/stdout")) return STDOUT_FILENO;
    if (!strcmp(path, "/dev/stderr")) return STDERR_FILENO;
    if (sscanf(path, "/dev/fd/%9d%n", &number, &end) != 1)
        sscanf(path, "/proc/self/fd/%9d%n", &number, &end);
    return path[end] ? -1 : number;
}

/* Unlike realpath, this reaches a file that is not there yet. */
static bool follow_links(char path[PATH_MAX]) {
    for (int links = 0; links < MOST_LINKS; links++) {
        char to[PATH_MAX];
        ssize_t length = descriptor_of(path) < 0 ? readlink(path, to, sizeof to) : -1;
        if (length <= 0) return true;
        int kept = *to == '/' ? 0 : folder_length(path);
        if (kept + length >= PATH_MAX) {
            errno = ENAMETOOLONG;
            return false;
        }
        snprintf(path + kept, (size_t)(PATH_MAX - kept), "%.*s", (int)length, to);
    }
    errno = ELOOP;
    return false;
}

static bool link_unnamed(int fd, const char *path) {
    char source[32];
    snprintf(source, sizeof source, "/proc/self/fd/%d", fd);
    return !linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

/* Links the draft that is open as `unnamed`, or else creates one. Returns its descriptor or -1. */
static int name_draft(output *file, int unnamed, mode_t mode) {
    static atomic_uint serial;
    sigset_t before = lock_names();
    int fd;
    do {
        snprintf(file->draft, sizeof file->draft, "%.*s.covey-%d-%u.part",
                 folder_length(file->target), file->target, getpid(), serial++);
        if (unnamed < 0)
            fd = open(file->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        else
            fd = link_unnamed(unnamed, file->draft) ? unnamed : -1;
    } while (fd < 0 && errno == EEXIST);
    file->next_named = named;
    named = file;
    if (fd < 0) forget_name(file);
    unlock_names(&before);
    return fd;
}

static int open_draft(output *file, mode_t mode) {
    char folder[PATH_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s.", folder_length(file->target), file->target);
    if (stat(folder, &file->folder)) {
        make_folders(folder);
        if (stat(folder, &file->folder)) return -1;
    }
    /* NFS and Lustre have no unnamed files, and naming one takes /proc. */
    int fd =
        access("/proc/self/fd", X_OK) ? -1 : open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    return fd >= 0 ? fd : name_draft(file, -1, mode);
}

/* A rename would pass over the earlier file's permissions, so they are checked and handed on. */
static int open_replacement(output *file, const struct stat *old) {
    file->replaces = true;
    int fd = access(file->target, W_OK) ? -1 : open_draft(file, 0600);
    if (fd < 0) return -1;
    bool same_group = !fchown(fd, old->st_uid, old->st_gid) || !fchown(fd, (uid_t)-1, old->st_gid);
    mode_t others = old->st_mode & 07;
    fchmod(fd, same_group ? old->st_mode & 0777 : (old->st_mode & 0707) | others << 3);
    return fd;
}

static int open_target(output *file) {
    if (!follow_links(file->target)) return -1;
    int descriptor = descriptor_of(file->target);
    struct stat old;
    bool exists = !stat(file->target, &old);
    file->direct = descriptor >= 0 || (exists && !S_ISREG(old.st_mode));
    if (descriptor >= 0 && (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) {
        errno = EBADF;
        return -1;
    }
    if (descriptor >= 0) return fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (file->direct) return open(file->target, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (exists) return open_replacement(file, &old);
    if (errno != ENOENT || !*file->target) return -1;
    if (file->target[folder_length(file->target)]) return open_draft(file, 0666);
    errno = EISDIR;
    return -1;
}

static bool same_target(const output *a, const output *b) {
    return !a->direct && !b->direct && a->folder.st_dev == b->folder.st_dev &&
           a->folder.st_ino == b->folder.st_ino &&
           !strcmp(a->target + folder_length(a->target), b->target + folder_length(b->target));
}

static void discard(output *file) {
    if (file->stream) fclose(file->stream);
    if (*file->draft) {
        sigset_t before = lock_names();
        unlink(file->draft);
        forget_name(file);
        unlock_names(&before);
    }
    free(file);
}

static covey_status open_output(output *file, const char *path, const output *others) {
    errno = ENAMETOOLONG;
    int fd = snprintf(file->target, PATH_MAX, "%s", path) < PATH_MAX ? open_target(file) : -1;
    if (fd < 0) return cannot_write(file->shown);
    if (!(file->stream = fdopen(fd, "w"))) {
        close(fd);
        return out_of_memory();
    }
    for (; others; others = others->next) {
        if (same_target(file, others))
            return covey_set_error(COVEY_ERR_ARGUMENT, "two outputs would both be %s", path);
        if (others->direct) fflush(others->stream); /* the two may share a pipe */
    }
    if (file->direct) fflush(stdout);
    return COVEY_OK;
}

covey_status covey_outputs_open(covey_outputs *outputs, const char *path, FILE **out) {
    *out = NULL;
    COVEY_TRY(covey_check_output(path));
    bool standard = !strcmp(path, "-");
    const char *shown = standard ? "to standard output" : path;
    output *file = calloc(1, sizeof *file + strlen(shown) + 1);
    if (!file) return out_of_memory();
    memcpy(file->shown, shown, strlen(shown) + 1);
    covey_status status = open_output(file, standard ? "/dev/stdout" : path, outputs->files);
    if (status != COVEY_OK) {
        discard(file);
        return status;
    }
    output **end = &outputs->files;
    while (*end) end = &(*end)->next;
    *end = file;
    outputs->count++;
    *out = file->stream;
    return COVEY_OK;
}

/* A stream remembers that a write failed but not why, so one more write asks for the cause. */
static bool flush_stream(FILE *out) {
    bool failed = ferror(out);
    if (failed) fputc('\n', out);
    if (fflush(out)) return false;
    errno = EIO;
    return !failed;
}

static bool seal(output *file) {
    int fd = fileno(file->stream);
    if (file->replaces && fdatasync(fd)) return false;
    if (!file->direct && !*file->draft && name_draft(file, fd, 0) < 0) return false;
    FILE *out = file->stream;
    file->stream = NULL;
    return !fclose(out);
}

/* Keeps the earlier file under a second name, and takes its own from it unless it `stays`. */
static bool set_aside(output *file, bool stays) {
    snprintf(file->aside, sizeof file->aside, "%s.old", file->draft);
    if ((stays && !link(file->target, file->aside)) || !rename(file->target, file->aside))
        return true;
    *file->aside = 0;
    return errno == ENOENT;
}

static void take_back(const output *file) {
    if (*file->aside && !rename(file->aside, file->target)) unlink(file->aside);
    if (!*file->aside && !file->direct && !*file->draft) unlink(file->target);
}

/* Of several files, the first is replaced in one step, while the others' earlier ones are away. So
 * neither SIGKILL nor a failed rename leaves files of two runs under their names. */
static covey_status rename_drafts(output *files) {
    const output *failed = NULL;
    size_t drafts = 0, place = 0;
    sigset_t before = lock_names();
    for (const output *file = files; file; file = file->next) drafts += !file->direct;
    for (output *file = files; file && !failed && drafts > 1; file = file->next) {
        if (file->replaces && !set_aside(file, place == 0)) failed = file;
        place += !file->direct;
    }
    for (output *file = files; file && !failed; file = file->next) {
        if (file->direct) continue;
        if (rename(file->draft, file->target))
            failed = file;
        else
            forget_name(file);
    }
    covey_status status = failed ? cannot_write(failed->shown) : COVEY_OK;
    for (const output *file = files; file; file = file->next) {
        if (failed)
            take_back(file);
        else if (*file->aside)
            unlink(file->aside);
    }
    unlock_names(&before);
    return status;
}

/* All files start for the disk before any is waited for. A pipe whose reader has left, as `head`
 * does, holds no file back. */
static covey_status put_in_place(output *files) {
    const output *unread = NULL;
    for (output *file = files; file; file = file->next) {
        if (file->replaces) COVEY_TRY(covey_check_output(file->shown)); /* it may have been read */
        if (!flush_stream(file->stream)) {
            if (errno != EPIPE) return cannot_write(file->shown);
            unread = file;
        }
        if (file->replaces) sync_file_range(fileno(file->stream), 0, 0, SYNC_FILE_RANGE_WRITE);
    }
    /* A lone new file takes its name in one step, so SIGKILL can leave no draft's name. */
    if (!files->next && !files->direct && !files->replaces && !*files->draft &&
        link_unnamed(fileno(files->stream), files->target))
        return COVEY_OK;
    for (output *file = files; file; file = file->next)
        if (!seal(file)) return cannot_write(file->shown);
    COVEY_TRY(rename_drafts(files));
    errno = EPIPE;
    return unread ? cannot_write(unread->shown) : COVEY_OK;
}

covey_status covey_outputs_commit(covey_outputs *outputs, covey_status status) {
    if (status == COVEY_OK && outputs->files) status = put_in_place(outputs->files);
    for (output *file = outputs->files, *next; file; file = next) {
        next = file->next;
        discard(file);
    }
    *outputs = (covey_outputs){0};
    return status;
}
