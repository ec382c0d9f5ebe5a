/* Lets a pipe be read more than once, and by several ranks, by way of a temporary file. */
#ifndef COVEY_DATA_HELD_FILE_H
#define COVEY_DATA_HELD_FILE_H

#include "data/stream.h"

#include <covey/group.h>

/* Start from {0}. */
typedef struct held_file {
    char *path; /* opens the data until held_close; of a regular file, its own path */
    bool copied;
    int fd;
} held_file;

/* After a failure too, close what is held. */
covey_status hold_file(const char *path, held_file *held);

/* Collective. Rank 0 reads a pipe for all, which must then be on one host. No rank may close before
 * all have read. The message of a failure names the file. */
covey_status hold_file_together(covey_group *group, const char *path, held_file *held);

void held_close(held_file *held);

#endif
