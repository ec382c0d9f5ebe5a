#include "timing/timeline_file.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static covey_status cannot_write(const char *path, int error) {
    char reason[128];
    return covey_set_error(COVEY_ERR_SYSTEM, "cannot write the trace %s: %s", path,
                           strerror_r(error, reason, sizeof reason));
}

static void note_errno(timeline_file *self) {
    if (!self->error) self->error = errno;
}

static bool is_stream(const char *path) {
    struct stat found;
    return !stat(path, &found) && !S_ISDIR(found.st_mode) &&
           (!S_ISREG(found.st_mode) || !strncmp(path, "/dev/std", 8));
}

/* With its slash. */
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

/* What a link points to is replaced, or made. realpath knows only files that exist. */
static bool follow_links(const char *path, char target[PATH_MAX]) {
    enum { MOST_LINKS = 40 }; /* as in Linux */
    char next[PATH_MAX];
    int start = 0;
    for (int links = 0; links <= MOST_LINKS; links++, path = next) {
        errno = ENAMETOOLONG;
        if (snprintf(target + start, (size_t)(PATH_MAX - start), "%s", path) >= PATH_MAX - start)
            return false;
        ssize_t length = readlink(target, next, sizeof next - 1);
        if (length < 0) return true;
        next[length] = 0;
        start = *next == '/' ? 0 : folder_length(target);
    }
    errno = ELOOP;
    return false;
}

static FILE *open_temporary(timeline_file *self) {
    struct stat old;
    bool exists = !stat(self->path, &old);
    if (exists && S_ISDIR(old.st_mode)) {
        errno = EISDIR;
        return NULL;
    }
    if (!follow_links(self->path, self->target)) return NULL;
    for (unsigned attempt = 0;; attempt++) {
        snprintf(self->temporary, sizeof self->temporary, "%.*s.covey-trace-%d-%u",
                 folder_length(self->target), self->target, getpid(), attempt);
        FILE *out = fopen(self->temporary, "wxe");
        if (out && exists) fchmod(fileno(out), old.st_mode & 0777);
        if (out || errno != EEXIST) return out;
    }
}

void timeline_file_open(timeline_file *self, const char *path) {
    *self = (timeline_file){.path = path};
    self->stream = is_stream(path) ? fopen(path, "ae") : open_temporary(self);
    if (!self->stream) note_errno(self);
}

void timeline_file_write(timeline_file *self, const char *data, size_t bytes) {
    if (self->stream && !self->error && fwrite(data, 1, bytes, self->stream) != bytes)
        note_errno(self);
}

static void close_stream(timeline_file *self, bool keep) {
    if (!self->stream) return;
    bool renames = *self->temporary;
    if (keep && (fflush(self->stream) || (renames && fdatasync(fileno(self->stream)))))
        note_errno(self);
    if (fclose(self->stream)) note_errno(self);
    if (!renames) return;
    if (keep && !self->error && rename(self->temporary, self->target)) note_errno(self);
    if (!keep || self->error) unlink(self->temporary);
}

covey_status timeline_file_close(timeline_file *self, covey_status status) {
    close_stream(self, status == COVEY_OK);
    return status == COVEY_OK && self->error ? cannot_write(self->path, self->error) : status;
}

covey_status timeline_file_prepare(const char *path, char **absolute) {
    char folder[PATH_MAX] = "";
    if (*path != '/' && !getcwd(folder, sizeof folder)) return cannot_write(path, errno);
    if (asprintf(absolute, "%s%s%s", folder, *folder ? "/" : "", path) < 0) {
        *absolute = NULL;
        return cannot_write(path, ENOMEM);
    }
    for (char *slash = *absolute; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        mkdir(*absolute, 0777); /* a failure shows below */
    }
    if (is_stream(path)) return access(path, W_OK) ? cannot_write(path, errno) : COVEY_OK;
    timeline_file trial;
    timeline_file_open(&trial, *absolute);
    close_stream(&trial, false);
    return trial.error ? cannot_write(path, trial.error) : COVEY_OK;
}
