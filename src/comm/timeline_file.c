#include "comm/timeline_file.h"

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

static FILE *open_temporary(timeline_file *self) {
    struct stat old;
    bool exists = !stat(self->path, &old);
    if (exists && S_ISDIR(old.st_mode)) {
        errno = EISDIR;
        return NULL;
    }
    /* A link is followed, so that what it points to is replaced. */
    if (!realpath(self->path, self->target))
        snprintf(self->target, sizeof self->target, "%s", self->path);
    for (unsigned attempt = 0;; attempt++) {
        snprintf(self->temporary, sizeof self->temporary, "%s.%d-%u.part", self->target, getpid(),
                 attempt);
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
