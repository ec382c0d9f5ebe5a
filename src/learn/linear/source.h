/* One shard's text, in pieces of whole lines. */
#ifndef COVEY_LEARN_LINEAR_SOURCE_H
#define COVEY_LEARN_LINEAR_SOURCE_H

#include "data/stream.h"
#include "learn/linear/batch.h"
#include "learn/linear/table_plan.h"

#include <covey/linear.h>

/* Which part of the data is this rank's; {0, 1} is all. */
typedef struct shard {
    size_t index, count;
} shard;

typedef struct piece {
    buffer text; /* empty at the end of the data */
    covey_linear_format format;
    uint32_t file;
} piece;

typedef struct source {
    const covey_linear_data *data;
    shard shard;
    size_t next_file, pieces;
    bool open;
    bool answered; /* its writer may wait for the predictions before it goes on */
    bool overlong; /* the pieces ended at a line past the limit, in the file before `next_file` */
    stream *in;    /* NULL for text in memory */
    covey_linear_format format;
    size_t offset, limit; /* lines that start before `limit` are this shard's */
    buffer rest;          /* the start of the next piece */
    buffer ahead;         /* the file's start, as far as it has been looked at */
    bool all_ahead;

    const model_columns *columns; /* NULL unless the files are tables */
    bool learning, labels_only;   /* see table_plan.h; a pipe is not read for its labels */
    table_plan plan;              /* of the open file, once it has `places` */
    size_t head_size;             /* of the rows in `ahead` that it was made from */
} source;

/* With at least as many files as shards, each shard takes whole files. With fewer, plain files are
 * divided by bytes. Returns whether the shard may read any of this file. */
bool shard_may_read(const covey_linear_data *data, shard part, size_t file);

/* Fails if a file of this shard is missing, before time is spent on those ahead of it. */
covey_status check_files(const covey_linear_data *data, shard part);

covey_status source_next_piece(source *self, piece *next);

/* Whether the next piece has yet to be written to a pipe. */
static inline bool source_would_wait(const source *self) {
    return self->in && self->offset >= self->ahead.size && stream_would_wait(self->in);
}

/* These are for shard 0, before its first piece. Each head is a view of the first file that is not
 * empty, and ends in LF; it lasts until the next call. A glance may end within a line. */
covey_status source_glance(source *self, buffer *head);
covey_status source_head(source *self, size_t least_bytes, buffer *head);
covey_status source_plan(source *self);

/* After source_plan: its head, as a piece to be parsed for the labels alone. */
covey_status source_copy_labels(const source *self, buffer *copy);

/* Puts the open file's name before the message of a failure. */
covey_status source_locate(const source *self, covey_status status);

void source_release(source *self);

/* Puts the file and line, or the row, before the message of a failure. */
covey_status at_line(const covey_linear_data *data, shard part, const batch *examples, size_t line,
                     covey_status status);

#endif
