#include "data/stream.h"

#include "data/foreign.h"
#include "data/memory.h"
#include "data/unpack.h"

#include <errno.h>
#include <iconv.h>
#include <poll.h>
#include <string.h>

enum { READ_DIRECT_FROM = CHUNK / 32, TEXT_SAMPLE = CHUNK / 2 };

typedef struct decoder {
    iconv_t handle;
    char name[32];
    size_t pending;
    char input[CHUNK];
} decoder;

/* Bytes pass from the unpacker through the decoder, if any, to the buffer. */
struct stream {
    unpacker source;
    const char *encoding;
    decoder *decoder;
    char *buffer;
    size_t start, end, capacity;
    bool ended;
    bool undecodable; /* the text ends where decoding failed */
    char line_end;    /* 0 before the first line */
    size_t line_number;
};

covey_status in_file(const char *path, covey_status status) {
    if (status == COVEY_OK) return status;
    covey_set_error(status, "%s: %s", strcmp(path, "-") ? path : "standard input", covey_error());
    return status;
}

static covey_status read_decoded(stream *in, char *to, size_t room, size_t *got) {
    decoder *text = in->decoder;
    if (!text) return unpack_read(&in->source, to, room, got);
    for (bool ended = false;;) {
        char *from = text->input;
        size_t left = room, count;
        size_t result = iconv(text->handle, &from, &text->pending, &to, &left);
        in->undecodable = result == (size_t)-1 && left == room && (errno == EILSEQ || ended);
        memmove(text->input, from, text->pending);
        if ((*got = room - left) || ended || in->undecodable) return COVEY_OK;
        COVEY_TRY(
            unpack_read(&in->source, text->input + text->pending, CHUNK - text->pending, &count));
        text->pending += count;
        ended = !count;
    }
}

static covey_status refuse_undecodable(const stream *in) {
    return BAD_DATA("line %zu is not valid %s", in->line_number + 1, in->decoder->name);
}

static covey_status fill(stream *in) {
    if (in->start) memmove(in->buffer, in->buffer + in->start, in->end - in->start);
    in->end -= in->start;
    in->start = 0;
    if (in->capacity - in->end < CHUNK / 2) {
        size_t capacity = in->capacity ? 2 * in->capacity : CHUNK;
        char *buffer = realloc(in->buffer, capacity + LINE_SLACK);
        if (!buffer) return out_of_memory();
        in->buffer = buffer;
        in->capacity = capacity;
    }
    size_t got, room = smaller(in->capacity - in->end, 8 * CHUNK); /* to stop near a line's limit */
    COVEY_TRY(read_decoded(in, in->buffer + in->end, room, &got));
    in->end += got;
    in->ended = !got;
    return COVEY_OK;
}

static covey_status open_stream(const char *path, bool may_pipe, const char *member, stream **in) {
    if (!(*in = calloc(1, sizeof **in))) return out_of_memory();
    covey_status status = unpack_open(path, may_pipe, member, &(*in)->source);
    if (status == COVEY_OK) return status;
    stream_close(*in);
    *in = NULL;
    return status;
}

covey_status stream_open(const char *path, stream **in) {
    return open_stream(path, false, NULL, in);
}

covey_status stream_open_once(const char *path, stream **in) {
    return open_stream(path, true, NULL, in);
}

covey_status stream_open_member(const char *path, const char *name, stream **in) {
    return open_stream(path, false, name, in);
}

covey_status stream_open_text(const char *text, size_t size, stream **in) {
    char *copy = malloc(size + 1 + LINE_SLACK);
    if (!copy || !(*in = malloc(sizeof **in))) {
        free(copy);
        return out_of_memory();
    }
    **in = (stream){.source.file.fd = -1,
                    .buffer = memcpy(copy, text, size),
                    .end = size,
                    .capacity = size + 1,
                    .ended = true,
                    .line_end = '\n'};
    return COVEY_OK;
}

void stream_set_encoding(stream *in, const covey_table_options *options) {
    in->encoding = options->encoding;
}

void stream_close(stream *in) {
    if (!in) return;
    unpack_close(&in->source);
    if (in->decoder) iconv_close(in->decoder->handle);
    free(in->decoder);
    free(in->buffer);
    free(in);
}

bool stream_would_wait(const stream *in) {
    struct pollfd pipe = {in->source.file.fd, POLLIN, 0};
    return in->source.file.piped && in->start == in->end && !in->ended && !poll(&pipe, 1, 0);
}

double stream_size_bound(const stream *in) { return in->source.size_bound; }

size_t stream_plain_size(const stream *in) {
    return in->source.plain && !in->source.file.piped && !in->decoder ? in->source.file.size : 0;
}

covey_status stream_peek(stream *in, size_t wanted, const char **bytes, size_t *count) {
    while (in->end - in->start < wanted && !in->ended) COVEY_TRY(fill(in));
    *bytes = in->buffer + in->start;
    *count = in->end - in->start;
    return COVEY_OK;
}

covey_status stream_read(stream *in, void *to, size_t count) {
    for (size_t got; count; to = (char *)to + got, count -= got) {
        if (in->start == in->end && count >= READ_DIRECT_FROM) {
            COVEY_TRY(read_decoded(in, to, count, &got));
        } else {
            const char *bytes;
            COVEY_TRY(stream_peek(in, 1, &bytes, &got));
            got = smaller(got, count);
            memcpy(to, bytes, got);
            in->start += got;
        }
        if (!got) return cut_short();
    }
    return COVEY_OK;
}

covey_status stream_skip(stream *in, size_t count) {
    for (;;) {
        size_t buffered = smaller(count, in->end - in->start);
        in->start += buffered;
        count -= buffered;
        if (!count) return COVEY_OK;
        if (stream_plain_size(in)) {
            in->source.file.offset += count;
            return in->source.file.offset <= in->source.file.size ? COVEY_OK : cut_short();
        }
        if (in->ended) return cut_short();
        COVEY_TRY(fill(in));
    }
}

covey_status stream_verify(stream *in) {
    while (!in->source.plain && !in->ended) {
        in->start = in->end;
        COVEY_TRY(fill(in));
    }
    return COVEY_OK;
}

/* Moves what is buffered back in front of a new decoder. */
static covey_status start_decoding(stream *in, const char *encoding) {
    decoder *text = malloc(sizeof *text);
    if (!text) return out_of_memory();
    /* A suffix such as //IGNORE would lose bytes. */
    text->handle = strchr(encoding, '/') ? (iconv_t)-1 : iconv_open("UTF-8", encoding);
    if (text->handle == (iconv_t)-1) {
        free(text);
        return FAILURE(COVEY_ERR_ARGUMENT, "the encoding \"%.40s\" is unknown; iconv -l lists them",
                       encoding);
    }
    in->decoder = text;
    snprintf(text->name, sizeof text->name, "%s", encoding);
    text->pending = in->end - in->start;
    memcpy(text->input, in->buffer + in->start, text->pending);
    in->start = in->end;
    in->ended = false;
    return COVEY_OK;
}

/* The same bytes, however the file is stored; but of a pipe, whose writer may be waiting for an
 * answer, no more than a line is awaited. */
static covey_status peek_text(stream *in, const char **bytes, size_t *count) {
    const bool piped = in->source.file.piped && in->source.plain;
    *count = 0;
    do COVEY_TRY(stream_peek(in, piped ? *count + 1 : TEXT_SAMPLE, bytes, count));
    while (*count < TEXT_SAMPLE && !in->ended &&
           (!memchr(*bytes, '\n', *count) || memchr(*bytes, 0, *count)));
    *count = smaller(*count, TEXT_SAMPLE);
    return COVEY_OK;
}

static covey_status start_text(stream *in) {
    const char *bytes, *encoding = in->encoding;
    size_t count;
    COVEY_TRY(stream_peek(in, 2, &bytes, &count));
    if (!encoding && count >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2)))
        encoding = "UTF-16";
    if (encoding) COVEY_TRY(start_decoding(in, encoding));
    COVEY_TRY(peek_text(in, &bytes, &count));
    COVEY_TRY(expect_text(bytes, count));
    if (count >= 3 && !memcmp(bytes, "\xef\xbb\xbf", 3)) in->start += 3;
    bool only_returns = !memchr(bytes, '\n', count) && count && memchr(bytes, '\r', count - 1);
    in->line_end = only_returns ? '\r' : '\n';
    return COVEY_OK;
}

covey_status stream_line(stream *in, char **line, size_t *length) {
    if (!in->line_end) COVEY_TRY(start_text(in));
    char *end;
    for (size_t searched = 0;;) {
        size_t buffered = in->end - in->start;
        end = memchr(in->buffer + in->start + searched, in->line_end, buffered - searched);
        if (end) break;
        if (in->ended) {
            *line = NULL;
            if (in->undecodable) return refuse_undecodable(in);
            if (!buffered) return COVEY_OK;
            end = in->buffer + in->end;
            break;
        }
        if (buffered > MAX_LINE_BYTES)
            return BAD_DATA("line %zu is longer than %d MiB", in->line_number + 1,
                            MAX_LINE_BYTES >> 20);
        searched = buffered;
        COVEY_TRY(fill(in));
    }
    *line = in->buffer + in->start;
    in->start = smaller((size_t)(end - in->buffer) + 1, in->end);
    in->line_number++;
    while (end > *line && end[-1] == '\r') end--;
    *end = 0;
    *length = (size_t)(end - *line);
    return COVEY_OK;
}

void stream_lines_at_hand(const stream *in, const char **start, const char **end) {
    *start = in->buffer + in->start;
    const char *last = in->line_end == '\n' ? memrchr(*start, '\n', in->end - in->start) : NULL;
    *end = last ? last + 1 : *start;
}

void stream_pass_lines(stream *in, size_t lines, const char *end) {
    in->line_number += lines;
    in->start = (size_t)(end - in->buffer);
}

covey_status stream_text(stream *in, char *to, size_t room, size_t *got) {
    if (!in->line_end) COVEY_TRY(start_text(in));
    *got = smaller(room, in->end - in->start);
    if (*got) memcpy(to, in->buffer + in->start, *got);
    in->start += *got;
    if (room && !*got && !in->ended) COVEY_TRY(read_decoded(in, to, room, got));
    for (size_t i = 0; in->line_end == '\r' && i < *got; i++)
        if (to[i] == '\r') to[i] = '\n';
    for (size_t i = 0; in->decoder && i < *got; i++) in->line_number += to[i] == '\n';
    return room && !*got && in->undecodable ? refuse_undecodable(in) : COVEY_OK;
}

size_t stream_line_number(const stream *in) { return in->line_number; }
