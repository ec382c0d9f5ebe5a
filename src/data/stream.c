#include "data/stream.h"

#include "data/inputs.h"
#include "data/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <isa-l/igzip_lib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zip.h>

#ifdef COVEY_FUZZ
enum { CHUNK = 256 }; /* so that small inputs cross the buffers' ends */
#else
enum { CHUNK = 128 << 10 };
#endif

enum { READ_DIRECT_FROM = CHUNK / 32, MAX_DEFLATE_RATIO = 1032 /* 258 bytes from two bits */ };

typedef struct inflater {
    struct inflate_state state;
    uint8_t input[CHUNK];
} inflater;

typedef struct decoder {
    iconv_t handle;
    size_t pending;
    char input[CHUNK];
} decoder;

/* Bytes pass from the file or member through the inflater and the decoder, if any, to the buffer.
 */
struct stream {
    int fd;
    size_t offset, size;
    bool piped;
    char first_bytes[2]; /* of a pipe: taken to look for gzip's magic, and owed to the reader */
    size_t first_count;
    zip_file_t *member;
    uint32_t member_crc;
    inflater *inflater;
    decoder *decoder;
    char *buffer;
    size_t start, end, capacity;
    bool ended;
    char line_end; /* 0 before the first line */
    size_t line_number;
};

covey_status in_file(const char *path, covey_status status) {
    if (status != COVEY_OK) covey_set_error(status, "%s: %s", path, covey_error());
    return status;
}

static covey_status cut_short(void) { return BAD_DATA("the file ends early: it was cut short"); }

static ssize_t read_pipe(int fd, void *to, size_t room) {
    ssize_t count;
    do count = read(fd, to, room);
    while (count < 0 && errno == EINTR);
    return count;
}

static covey_status read_stored(stream *in, void *to, size_t room, size_t *got) {
    ssize_t count;
    if (in->member) {
        count = zip_fread(in->member, to, room);
        if (count < 0) return BAD_DATA("%s", zip_file_strerror(in->member));
    } else if (in->offset < in->first_count) {
        *(char *)to = in->first_bytes[in->offset];
        count = 1;
    } else if (in->piped) {
        if ((count = read_pipe(in->fd, to, room)) < 0) return BAD_DATA("%s", strerror(errno));
    } else {
        do count = pread(in->fd, to, room, (off_t)in->offset);
        while (count < 0 && errno == EINTR);
        if (count < 0) return BAD_DATA("%s", strerror(errno));
    }
    in->offset += (size_t)count;
    *got = (size_t)count;
    return COVEY_OK;
}

static covey_status read_inflated(stream *in, void *to, size_t room, size_t *got) {
    if (!in->inflater) return read_stored(in, to, room, got);
    struct inflate_state *state = &in->inflater->state;
    for (*got = 0; !*got;) {
        if (!state->avail_in) {
            size_t count;
            COVEY_TRY(read_stored(in, in->inflater->input, CHUNK, &count));
            state->next_in = in->inflater->input;
            state->avail_in = (uint32_t)count;
        }
        bool starved = !state->avail_in;
        if (state->block_state == ISAL_BLOCK_FINISH) {
            if (in->member && state->crc != in->member_crc) break;
            /* As gzip does, go on to a further member, and ignore padding. */
            if (in->member || starved || !*state->next_in) return COVEY_OK;
            isal_inflate_reset(state);
        }
        state->next_out = to;
        state->avail_out = (uint32_t)smaller(room, CHUNK * 4); /* checksummed while in cache */
        if (isal_inflate(state) != ISAL_DECOMP_OK) {
            *got = 0;
            break;
        }
        *got = (size_t)(state->next_out - (uint8_t *)to);
        if (!*got && starved && state->block_state != ISAL_BLOCK_FINISH) return cut_short();
    }
    return *got ? COVEY_OK : BAD_DATA("the compressed data is damaged");
}

static covey_status read_decoded(stream *in, char *to, size_t room, size_t *got) {
    decoder *text = in->decoder;
    if (!text) return read_inflated(in, to, room, got);
    for (*got = 0; !*got;) {
        size_t count = 0, left = room;
        if (text->pending < CHUNK)
            COVEY_TRY(
                read_inflated(in, text->input + text->pending, CHUNK - text->pending, &count));
        text->pending += count;
        if (!text->pending) break;
        char *from = text->input;
        size_t result = iconv(text->handle, &from, &text->pending, &to, &left);
        *got = room - left;
        if (result == (size_t)-1 && !*got && (errno == EILSEQ || !count))
            return BAD_DATA("the file starts as UTF-16 but is not valid UTF-16");
        memmove(text->input, from, text->pending);
    }
    return COVEY_OK;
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

static covey_status start_inflating(stream *in, uint32_t wrapper) {
    if (!(in->inflater = malloc(sizeof *in->inflater))) return out_of_memory();
    isal_inflate_init(&in->inflater->state);
    in->inflater->state.crc_flag = wrapper;
    return COVEY_OK;
}

static covey_status open_file(stream *in, const char *path) {
    struct stat file;
    in->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool standard = in->fd < 0 && !strcmp(path, "-");
    if (!standard && (in->fd < 0 || fstat(in->fd, &file))) return BAD_DATA("%s", strerror(errno));
    if (standard || !S_ISREG(file.st_mode))
        return BAD_DATA("not a regular file; each rank reads it, so save a pipe's data first");
    in->size = (size_t)file.st_size;
    char magic[2];
    bool gzip = pread(in->fd, magic, 2, 0) == 2 && !memcmp(magic, "\x1f\x8b", 2);
    return gzip ? start_inflating(in, ISAL_GZIP) : COVEY_OK;
}

static covey_status open_pipe(stream *in, const char *path) {
    in->piped = true;
    in->size = SIZE_MAX;
    in->fd = path ? open(path, O_RDONLY | O_CLOEXEC) : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (in->fd < 0) return BAD_DATA("%s", strerror(errno));
    fcntl(in->fd, F_SETPIPE_SZ, 8 * CHUNK); /* only a gain in speed, so it may fail */
    while (in->first_count < 2 && read_pipe(in->fd, in->first_bytes + in->first_count, 1) == 1)
        in->first_count++;
    return memcmp(in->first_bytes, "\x1f\x8b", 2) ? COVEY_OK : start_inflating(in, ISAL_GZIP);
}

/* ISA-L inflates about twice as fast as libzip's zlib, so members are taken as they are stored. */
static covey_status open_member(stream *in, zip_t *archive, size_t archive_bytes,
                                const char *name) {
    zip_stat_t entry;
    if (zip_stat(archive, name, 0, &entry)) return BAD_DATA("the archive has no %s", name);
    bool deflated = entry.comp_method == ZIP_CM_DEFLATE;
    if (!deflated && entry.comp_method != ZIP_CM_STORE)
        return BAD_DATA("%s is compressed in a way that NumPy does not use", name);
    if (entry.comp_size > archive_bytes ||
        entry.size > entry.comp_size * (deflated ? MAX_DEFLATE_RATIO : 1))
        return BAD_DATA("%s claims %.0f bytes, more than the file holds", name, (double)entry.size);
    in->member = zip_fopen(archive, name, deflated ? ZIP_FL_COMPRESSED : 0);
    if (!in->member) return BAD_DATA("%s: %s", name, zip_strerror(archive));
    in->size = entry.size;
    in->member_crc = entry.crc;
    return deflated ? start_inflating(in, ISAL_GZIP_NO_HDR) : COVEY_OK;
}

static covey_status create(stream **in) {
    if (!(*in = calloc(1, sizeof **in))) return out_of_memory();
    (*in)->fd = -1;
    return COVEY_OK;
}

static covey_status keep_if_open(covey_status status, stream **in) {
    if (status == COVEY_OK) return status;
    stream_close(*in);
    *in = NULL;
    return status;
}

covey_status stream_open(const char *path, stream **in) {
    *in = NULL;
    COVEY_TRY(inputs_note_read(path, NULL));
    COVEY_TRY(create(in));
    return keep_if_open(open_file(*in, path), in);
}

covey_status stream_open_once(const char *path, stream **in) {
    struct stat file;
    bool standard = !strcmp(path, "-");
    if (!standard && (stat(path, &file) || S_ISREG(file.st_mode))) return stream_open(path, in);
    COVEY_TRY(create(in));
    return keep_if_open(open_pipe(*in, standard ? NULL : path), in);
}

covey_status stream_open_member(zip_t *archive, size_t archive_bytes, const char *name,
                                stream **in) {
    COVEY_TRY(create(in));
    return keep_if_open(open_member(*in, archive, archive_bytes, name), in);
}

void stream_close(stream *in) {
    if (!in) return;
    if (in->fd >= 0) close(in->fd);
    if (in->member) zip_fclose(in->member);
    if (in->decoder) iconv_close(in->decoder->handle);
    free(in->decoder);
    free(in->inflater);
    free(in->buffer);
    free(in);
}

double stream_size_bound(const stream *in) {
    return (double)in->size * (in->inflater && !in->member ? MAX_DEFLATE_RATIO : 1);
}

size_t stream_plain_size(const stream *in) {
    return in->member || in->inflater || in->decoder || in->piped ? 0 : in->size;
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
            in->offset += count;
            return in->offset <= in->size ? COVEY_OK : cut_short();
        }
        if (in->ended) return cut_short();
        COVEY_TRY(fill(in));
    }
}

covey_status stream_verify(stream *in) {
    while ((in->member || in->inflater) && !in->ended) {
        in->start = in->end;
        COVEY_TRY(fill(in));
    }
    return COVEY_OK;
}

/* Moves what is buffered back in front of a new decoder. */
static covey_status start_decoding(stream *in) {
    decoder *text = malloc(sizeof *text);
    if (!text) return out_of_memory();
    text->handle = iconv_open("UTF-8", "UTF-16");
    if (text->handle == (iconv_t)-1) {
        free(text);
        return BAD_DATA("this system cannot decode UTF-16; save the file as UTF-8");
    }
    in->decoder = text;
    text->pending = in->end - in->start;
    memcpy(text->input, in->buffer + in->start, text->pending);
    in->start = in->end;
    in->ended = false;
    return COVEY_OK;
}

static covey_status start_text(stream *in) {
    const char *bytes;
    size_t count;
    COVEY_TRY(stream_peek(in, 3, &bytes, &count));
    if (count >= 3 && !memcmp(bytes, "\xef\xbb\xbf", 3)) in->start += 3;
    if (count >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2)))
        COVEY_TRY(start_decoding(in));
    COVEY_TRY(stream_peek(in, CHUNK / 2, &bytes, &count));
    count = smaller(count, CHUNK / 2); /* the same bytes, however the file is stored */
    if (memchr(bytes, 0, count))
        return BAD_DATA("not text, and not a binary format that covey reads");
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
    return COVEY_OK;
}

size_t stream_line_number(const stream *in) { return in->line_number; }
