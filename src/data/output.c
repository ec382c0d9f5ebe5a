/* Each output is written under a temporary name beside its place, and renamed once all are whole.
 */
#include "data/formats.h"
#include "data/number.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

struct covey_output {
    FILE *stream;
    bool replaces; /* an earlier file, so it must reach the disk before that one goes */
    char path[PATH_MAX];
    char temporary[PATH_MAX + 32]; /* "" when the stream is the file itself */
};

static covey_status cannot_write(const char *path) {
    return covey_set_error(COVEY_ERR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
}

/* Failures show when the file is opened. */
static void make_folders_above(char *path) {
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0777);
        *slash = '/';
    }
}

covey_status covey_prepare_folder(const char *path) {
    char inside[PATH_MAX];
    snprintf(inside, sizeof inside, "%s/", path);
    make_folders_above(inside);
    return access(inside, W_OK | X_OK) ? cannot_write(path) : COVEY_OK;
}

static FILE *open_output(struct covey_output *file, const char *path) {
    struct stat old;
    bool exists = !stat(path, &old);
    /* A link is followed, so that what it points to is replaced. */
    if (!exists || !realpath(path, file->path)) snprintf(file->path, sizeof file->path, "%s", path);
    if (exists && (!S_ISREG(old.st_mode) || !strncmp(path, "/dev/std", 8)))
        return fopen(path, "ae");
    file->replaces = exists;
    make_folders_above(file->path);
    for (unsigned attempt = 0;; attempt++) {
        snprintf(file->temporary, sizeof file->temporary, "%s.%d-%u.part", file->path, getpid(),
                 attempt);
        FILE *out = fopen(file->temporary, "wxe");
        if (out && exists) fchmod(fileno(out), old.st_mode & 0777);
        if (out || errno != EEXIST) return out;
    }
}

covey_status covey_outputs_open(covey_outputs *outputs, const char *path, FILE **out) {
    struct covey_output *files = reallocarray(outputs->files, outputs->count + 1, sizeof *files);
    if (!files) return out_of_memory();
    outputs->files = files;
    struct covey_output *file = &files[outputs->count];
    *file = (struct covey_output){0};
    if (!(*out = file->stream = open_output(file, path))) return cannot_write(path);
    outputs->count++;
    return COVEY_OK;
}

covey_status covey_outputs_commit(covey_outputs *outputs, covey_status status) {
    for (size_t i = 0; i < outputs->count; i++) {
        struct covey_output *file = &outputs->files[i];
        if (status == COVEY_OK && (fflush(file->stream) || ferror(file->stream) ||
                                   (file->replaces && fdatasync(fileno(file->stream)))))
            status = cannot_write(file->path);
        if (fclose(file->stream) && status == COVEY_OK) status = cannot_write(file->path);
    }
    for (size_t i = 0; i < outputs->count; i++) {
        struct covey_output *file = &outputs->files[i];
        if (!*file->temporary) continue;
        if (status == COVEY_OK && rename(file->temporary, file->path))
            status = cannot_write(file->path);
        if (status != COVEY_OK) unlink(file->temporary);
    }
    free(outputs->files);
    *outputs = (covey_outputs){0};
    return status;
}

void write_csv_text(FILE *out, const char *text) {
    double number;
    const char *end = scan_number(text, &number);
    bool formula = *text && strchr("=+-@\t\r", *text) && !(end && !*end);
    bool quoted = strpbrk(text, ",;\"\t\r\n");
    if (quoted) putc_unlocked('"', out);
    if (formula) putc_unlocked('\'', out);
    for (; *text; text++) {
        if (*text == '"') putc_unlocked('"', out);
        putc_unlocked(*text, out);
    }
    if (quoted) putc_unlocked('"', out);
}

void write_csv_number(FILE *out, double value, covey_type type) {
    char text[NUMBER_TEXT_BYTES];
    fwrite_unlocked(text, 1, format_number(value, type, text), out);
}
