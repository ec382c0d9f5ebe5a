#include "cli/run.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* With `all`, an unfinished line goes too. Returns false if nobody reads the output any more. */
static bool pass_lines(tagged_stream *stream, bool all) {
    FILE *out = stream->to == STDOUT_FILENO ? stdout : stderr;
    const char *line = stream->line, *end = line + stream->held;
    while (line < end) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        bool overlong = (size_t)(end - line) == sizeof stream->line;
        if (!newline && !all && !overlong) break;
        fprintf(out, "[%d] ", stream->rank);
        fwrite(line, 1, (size_t)((newline ? newline : end) - line), out);
        fputc('\n', out);
        line = newline ? newline + 1 : end;
    }
    stream->held = (size_t)(end - line);
    memmove(stream->line, line, stream->held);
    return fflush(out) == 0 && !ferror(out);
}

bool run_relay(tagged_stream *stream) {
    if (stream->from < 0) return false;
    ssize_t got =
        read(stream->from, stream->line + stream->held, sizeof stream->line - stream->held);
    if (got < 0 && errno == EAGAIN) return false;
    if (got > 0) stream->held += (size_t)got;
    if (pass_lines(stream, got <= 0) && got > 0) return true;
    close(stream->from);
    stream->from = -1;
    return false;
}
