/* Files are told apart by device and inode, which sees through links and other spellings. */
#include "data/inputs.h"

#include "data/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct input {
    struct input *next;
    const void *owner;
    struct stat file;
    char *path, *updater;
} input;

static input *inputs;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool protects_reads;

static bool find_regular_file(const char *path, int standard, struct stat *file) {
    return !(strcmp(path, "-") ? stat(path, file) : fstat(standard, file)) &&
           S_ISREG(file->st_mode);
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* An inode is given out again once its file has gone, so the path must still lead to it. */
static bool is_file(const input *listed, const struct stat *file) {
    struct stat now;
    return same_file(&listed->file, file) && find_regular_file(listed->path, STDIN_FILENO, &now) &&
           same_file(&now, file);
}

static void free_input(input *entry) {
    free(entry->path);
    free(entry->updater);
    free(entry);
}

static covey_status add(const void *owner, const char *path, const char *updater,
                        const struct stat *file) {
    input *entry = malloc(sizeof *entry);
    if (!entry) return out_of_memory();
    char *whole = strcmp(path, "-") ? realpath(path, NULL) : NULL;
    *entry = (input){inputs, owner, *file, whole ? whole : strdup(path),
                     updater ? strdup(updater) : NULL};
    if (!entry->path || (updater && !entry->updater)) {
        free_input(entry);
        return out_of_memory();
    }
    inputs = entry;
    return COVEY_OK;
}

covey_status inputs_protect(const void *owner, const char *path, const char *updater) {
    struct stat file;
    if (!path || !find_regular_file(path, STDIN_FILENO, &file)) return COVEY_OK;
    pthread_mutex_lock(&lock);
    covey_status status = add(owner, path, updater, &file);
    pthread_mutex_unlock(&lock);
    return status;
}

void inputs_release(const void *owner) {
    pthread_mutex_lock(&lock);
    for (input **at = &inputs, *entry; (entry = *at);) {
        if (entry->owner != owner) {
            at = &entry->next;
            continue;
        }
        *at = entry->next;
        free_input(entry);
    }
    pthread_mutex_unlock(&lock);
}

covey_status inputs_note_read(const char *path, const char *updater) {
    struct stat file;
    if (!protects_reads || !find_regular_file(path, STDIN_FILENO, &file)) return COVEY_OK;
    pthread_mutex_lock(&lock);
    const input *listed = inputs;
    while (listed && !same_file(&listed->file, &file)) listed = listed->next;
    covey_status status = listed ? COVEY_OK : add(NULL, path, updater, &file);
    pthread_mutex_unlock(&lock);
    return status;
}

covey_status covey_protect_input(const char *path, const char *updater) {
    return inputs_protect(NULL, path, updater);
}

void covey_protect_reads(void) { protects_reads = true; }

static bool is_update(const input *listed, const char *path) {
    size_t length = listed->updater ? strlen(listed->updater) : 0;
    return length && !strncmp(path, listed->updater, length) &&
           (!path[length] || path[length] == '/');
}

covey_status covey_check_output(const char *path) {
    struct stat file;
    if (!find_regular_file(path, STDOUT_FILENO, &file)) return COVEY_OK;
    pthread_mutex_lock(&lock);
    const input *listed = inputs;
    while (listed && (!is_file(listed, &file) || is_update(listed, path))) listed = listed->next;
    pthread_mutex_unlock(&lock);
    return listed ? covey_set_error(COVEY_ERR_ARGUMENT, "writing %s would replace an input", path)
                  : COVEY_OK;
}
