/* A trace's file, which appears whole or not at all. Errors name it. */
#ifndef COVEY_TIMING_TIMELINE_FILE_H
#define COVEY_TIMING_TIMELINE_FILE_H

#include <covey/status.h>
#include <limits.h>
#include <stdio.h>

typedef struct timeline_file {
    const char *path;
    FILE *stream;
    int error; /* the first errno */
    char target[PATH_MAX];
    char temporary[PATH_MAX + 48]; /* "" for a pipe or a device, which is written directly */
} timeline_file;

/* Makes the folders above `path` and checks that it can be written. The caller frees *absolute. */
covey_status timeline_file_prepare(const char *path, char **absolute);

/* Faults of these two are kept for timeline_file_close. */
void timeline_file_open(timeline_file *self, const char *path);
void timeline_file_write(timeline_file *self, const char *data, size_t bytes);

/* Puts the file in place if `status` is COVEY_OK and all was written, and else removes it. */
covey_status timeline_file_close(timeline_file *self, covey_status status);

#endif
