/* The checks on a job's files that come before its work. */
#include "cli/learner.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COMMON_OUTPUTS = 3, ALL_OUTPUTS = LEARNER_OUTPUTS + COMMON_OUTPUTS };

/* The learner's own outputs, and then the common ones. NULL for one that was not asked for. */
static const char *output_path(const learner *self, size_t index, char room[PATH_MAX]) {
    const char *common[COMMON_OUTPUTS] = {self->summary_path, self->report_path, self->trace_path};
    if (index >= LEARNER_OUTPUTS) return common[index - LEARNER_OUTPUTS];
    const char *name = self->files.outputs[index];
    if (!name || !self->files.folder) return name;
    snprintf(room, PATH_MAX, "%s/%s", self->files.folder, name);
    return room;
}

static bool find_file(const char *path, int standard, struct stat *file) {
    return path && !(strcmp(path, "-") ? stat(path, file) : fstat(standard, file));
}

static bool is_file(const char *path, int standard, const struct stat *file) {
    struct stat found;
    return find_file(path, standard, &found) && found.st_dev == file->st_dev &&
           found.st_ino == file->st_ino;
}

covey_status learner_protect_inputs(const learner *self) {
    const learner_files *files = &self->files;
    for (size_t i = 0; i < files->shard_count; i++)
        COVEY_TRY(covey_protect_input(files->shards[i], NULL));
    for (size_t i = 0; i < LEARNER_INPUTS; i++) {
        COVEY_TRY(covey_protect_input(files->inputs[i], NULL));
        COVEY_TRY(covey_protect_input(files->starts[i],
                                      files->folder ? files->folder : files->outputs[i]));
    }
    covey_protect_reads();
    return COVEY_OK;
}

covey_status learner_check_paths(const learner *self) {
    if (self->files.folder && !strcmp(self->files.folder, "-"))
        return covey_set_error(COVEY_ERR_ARGUMENT, "a folder cannot go to standard output");
    for (size_t i = 0; i < ALL_OUTPUTS; i++) {
        char room[PATH_MAX];
        const char *path = output_path(self, i, room);
        if (path && !*path) return covey_set_error(COVEY_ERR_ARGUMENT, "an output's name is empty");
        if (path) COVEY_TRY(covey_check_output(path));
    }
    const char *trace = getenv("COVEY_TRACE");
    return trace ? covey_check_output(trace) : COVEY_OK;
}

bool learner_writes_to_stdout(const learner *self) {
    struct stat standard;
    if (fstat(STDOUT_FILENO, &standard) || is_file("/dev/null", STDOUT_FILENO, &standard))
        return false;
    char room[PATH_MAX];
    for (size_t i = 0; i < ALL_OUTPUTS; i++)
        if (is_file(output_path(self, i, room), STDOUT_FILENO, &standard)) return true;
    return false;
}

static covey_status cannot_write(const char *path) {
    return covey_set_error(COVEY_ERR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
}

/* A folder that is not there is more likely a slip than a wish. */
static covey_status check_folder_of(const char *path) {
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    const char *folder = dirname(copy);
    if (!access(folder, F_OK) || errno != ENOENT) return COVEY_OK;
    return covey_set_error(COVEY_ERR_SYSTEM, "cannot write %s: there is no folder %s", path,
                           folder);
}

/* As a container's single shared file is. Nothing can be renamed onto it. */
static bool is_mount_point(const char *path) {
    struct statx file;
    return !statx(AT_FDCWD, path, 0, STATX_TYPE, &file) &&
           file.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

/* Opening a named pipe would be seen at its other end. A byte in a draft shows a full disk. */
static covey_status try_output(covey_outputs *trial, const char *path) {
    struct stat file;
    bool exists = !stat(path, &file);
    if (exists && S_ISFIFO(file.st_mode)) return access(path, W_OK) ? cannot_write(path) : COVEY_OK;
    COVEY_TRY(check_folder_of(path));
    FILE *out;
    COVEY_TRY(covey_outputs_open(trial, path, &out));
    bool is_draft =
        !fstat(fileno(out), &file) && S_ISREG(file.st_mode) && !is_file(path, STDOUT_FILENO, &file);
    if (!is_draft) return COVEY_OK;
    if (exists && is_mount_point(path))
        return covey_set_error(COVEY_ERR_SYSTEM,
                               "cannot replace %s, which is mounted by itself; mount its folder",
                               path);
    return fputc(0, out) < 0 || fflush(out) ? cannot_write(path) : COVEY_OK;
}

/* Whether the two name one file, which need not be there yet. */
static bool same_place(const char *a, const char *b) {
    char copies[4][PATH_MAX];
    for (int i = 0; i < 4; i++) snprintf(copies[i], PATH_MAX, "%s", i % 2 ? b : a);
    struct stat file;
    if (!stat(a, &file)) return is_file(b, STDOUT_FILENO, &file);
    return !strcmp(basename(copies[0]), basename(copies[1])) && !stat(dirname(copies[2]), &file) &&
           is_file(dirname(copies[3]), STDOUT_FILENO, &file);
}

covey_status learner_open_own_output(const learner *self, int rank, const char *path,
                                     covey_outputs *outputs, FILE **out) {
    char own[PATH_MAX], room[PATH_MAX];
    snprintf(own, sizeof own, "%s.%d", path, rank);
    for (size_t i = 0; i < ALL_OUTPUTS; i++) {
        const char *other = output_path(self, i, room);
        if (other && other != path && same_place(own, other))
            return covey_set_error(COVEY_ERR_ARGUMENT, "two outputs would both be %s", own);
    }
    return covey_outputs_open(outputs, own, out);
}

covey_status learner_try_outputs(learner *self) {
    if (self->has_tried_outputs) return COVEY_OK;
    self->has_tried_outputs = true;
    covey_outputs trial = {0};
    covey_status status = COVEY_OK;
    for (size_t i = 0; i < ALL_OUTPUTS && status == COVEY_OK; i++) {
        char room[PATH_MAX];
        const char *path = output_path(self, i, room);
        if (path) status = try_output(&trial, path);
    }
    covey_outputs_commit(&trial, COVEY_ERR_ABORTED);
    return status;
}
