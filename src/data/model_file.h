/* The container of every learner's saved model, in a file or in memory. All is little-endian:
 *
 *     8 bytes   "\x89COVEY\r\n"
 *     8 bytes   the kind, such as "linear", padded with NULs
 *     u32       the version of that kind's contents
 *     u64       the length of the contents
 *     u32       CRC-32 of the 28 bytes above
 *     ...       the contents
 *     u32       CRC-32 of the contents
 *
 * A checksum finds accidents only: a learner still checks every size and value that it takes.
 * Messages leave out the file's name; in_file adds it. */
#ifndef COVEY_DATA_MODEL_FILE_H
#define COVEY_DATA_MODEL_FILE_H

#include <covey/status.h>
#include <stdint.h>
#include <stdio.h>

typedef struct model_kind {
    char name[8];
    uint32_t version; /* the one written, and the newest that is read */
} model_kind;

/* Takes contents piece by piece, so that a large model needs no copy of itself. */
typedef struct model_writer {
    FILE *out;           /* or NULL, */
    unsigned char *next; /* and then the place in memory */
    uint32_t crc;
} model_writer;

/* For a stream from covey_outputs_open, whose commit reports write errors. */
model_writer model_begin(FILE *out, const model_kind *kind, size_t length);

/* The same bytes in memory, which the caller frees with free(). */
covey_status model_begin_in_memory(const model_kind *kind, size_t length, void **bytes,
                                   size_t *size, model_writer *writer);

/* The pieces must add up to `length`. */
void model_put(model_writer *writer, const void *bytes, size_t size);
void model_end(model_writer *writer);

typedef struct model_part {
    const void *bytes;
    size_t size;
} model_part;

/* All three steps, for contents that are these parts, one after another. */
void model_write(FILE *out, const model_kind *kind, const model_part *parts, size_t count);

/* Contents that have passed their checksum. They are not aligned. */
typedef struct model_reader {
    const unsigned char *next;
    size_t left;
    uint32_t version;
    void *owned;
} model_reader;

/* `bytes` must outlast the reader. After a failure there is nothing to close. */
covey_status model_open_memory(const void *bytes, size_t size, const model_kind *kind,
                               model_reader *reader);
covey_status model_open_file(const char *path, const model_kind *kind, model_reader *reader);

/* Copies the next `count` elements. With a NULL `to` it only checks that they are there, which a
 * caller does before it allocates room for them. */
covey_status model_take(model_reader *reader, void *to, size_t count, size_t size);

/* Frees the part of a file that has been taken, so that a large model is not held twice. */
void model_drop_taken(model_reader *reader);

/* Returns `status`, or a failure if that is COVEY_OK but contents are left over. */
covey_status model_close(model_reader *reader, covey_status status);

/* The failure for contents that make no sense. */
static inline covey_status model_damaged(void) {
    covey_set_error(COVEY_ERR_DATA, "the model is damaged");
    return COVEY_ERR_DATA;
}

#endif
