/* The bytes or lines of a file, compressed or not, or of a zip archive's member.
 *
 * Messages from this layer up to the readers leave out the file's name; in_file adds it. */
#ifndef COVEY_DATA_STREAM_H
#define COVEY_DATA_STREAM_H

#include <covey/data.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum { MAX_LINE_BYTES = 256 << 20, LINE_SLACK = 8 };

typedef struct stream stream;

/* A zip archive of one file stands for that file. A pipe is refused: see held_file.h. */
covey_status stream_open(const char *path, stream **in);
covey_status stream_open_member(const char *path, const char *name, stream **in);

/* For a file that one rank reads once, and which may therefore be a pipe; "-" is standard input. */
covey_status stream_open_once(const char *path, stream **in);

/* For the lines of a copy of this text, which has been decoded and has LF between them. */
covey_status stream_open_text(const char *text, size_t size, stream **in);
void stream_close(stream *in);

/* Before any text is read. Takes the options' `encoding`, which must last until then. */
void stream_set_encoding(stream *in, const covey_table_options *options);

/* Whether it is a pipe whose writer has sent nothing further yet. */
bool stream_would_wait(const stream *in);

/* No more than this many bytes can come out in all. */
double stream_size_bound(const stream *in);

/* The size of a file whose bytes come out as they are stored; 0 for any other. */
size_t stream_plain_size(const stream *in);

/* Shows what comes next: `wanted` bytes or more, unless the file ends first. */
covey_status stream_peek(stream *in, size_t wanted, const char **bytes, size_t *count);

/* These fail if the file ends first. Skipping a plain file reads nothing. */
covey_status stream_read(stream *in, void *to, size_t count);
covey_status stream_skip(stream *in, size_t count);

/* Reads compressed data to its end, where its checksum is. */
covey_status stream_verify(stream *in);

/* The next line, without its ending and followed by a NUL; NULL at the end of the file. It lasts
 * until the next call, and LINE_SLACK bytes may be loaded from its NUL on. A byte-order mark is
 * obeyed and dropped. */
covey_status stream_line(stream *in, char **line, size_t *length);
size_t stream_line_number(const stream *in);

/* After a first line, shows the further ones that are at hand, each with its LF, for a reader's
 * fast path. There may be none. It then passes over those that it took. */
void stream_lines_at_hand(const stream *in, const char **start, const char **end);
void stream_pass_lines(stream *in, size_t lines, const char *end);

/* The same text in bulk, for a reader that splits it at LF itself; *got is 0 at the end. A `room`
 * of 0 only settles the encoding. Any other is at least 4, the length of a character. */
covey_status stream_text(stream *in, char *to, size_t room, size_t *got);

/* Puts "PATH: " before the message of a failure. */
covey_status in_file(const char *path, covey_status status);

/* covey_set_error, in a form whose value static analysis can follow. */
#define FAILURE(status, ...) (covey_set_error(status, __VA_ARGS__), status)
#define BAD_DATA(...) FAILURE(COVEY_ERR_DATA, __VA_ARGS__)

#endif
