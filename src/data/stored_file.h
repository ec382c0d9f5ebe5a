/* A file's or a pipe's bytes as they are stored. */
#ifndef COVEY_DATA_STORED_FILE_H
#define COVEY_DATA_STORED_FILE_H

#include <covey/status.h>
#include <stdbool.h>
#include <stddef.h>

enum { MAGIC_BYTES = 4 };

typedef struct stored_file {
    int fd;
    bool piped;
    size_t offset, size; /* a pipe's size is SIZE_MAX */
    char magic[MAGIC_BYTES];
    size_t magic_bytes; /* a pipe owes these to its reader */
} stored_file;

/* Whether the path is "-", for standard input, or names a pipe. */
bool is_pipe_path(const char *path);

/* After a failure too, close the file. */
covey_status stored_open(const char *path, bool may_pipe, stored_file *file);
void stored_close(stored_file *file);

/* Takes no more from a pipe than is needed to tell, since its writer may be waiting for an answer.
 * The magic has up to MAGIC_BYTES. */
bool stored_starts_with(stored_file *file, const char *magic);

/* *got is 0 at the end. */
covey_status stored_read(stored_file *file, void *to, size_t room, size_t *got);

/* Replaces a pipe that has not been read with a copy, in a temporary file with no name. */
covey_status stored_spool(stored_file *file);

#endif
