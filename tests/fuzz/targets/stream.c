/* Compressed files, zip archives and encodings, read as bytes, as lines and in bulk. */
#include "data/stream.h"
#include "harness.h"

enum { MOST_BYTES = 1 << 20 };

/* Adds up the bytes other than line ends. Returns false for a refusal, or if there are too many. */
static bool add_lines(stream *in, const char *path, size_t *sum) {
    for (size_t bytes = 0, length; bytes < MOST_BYTES; bytes += length + 1) {
        char *line;
        if (!accepted(in_file(path, stream_line(in, &line, &length)), path)) break;
        if (!line) return true;
        for (size_t i = 0; i < length; i++)
            *sum += line[i] == '\r' || line[i] == '\n' ? 0 : (unsigned char)line[i];
    }
    return false;
}

static bool add_text(stream *in, const char *path, size_t room, size_t *sum) {
    char text[512];
    for (size_t bytes = 0, got; bytes < MOST_BYTES; bytes += got) {
        if (!accepted(in_file(path, stream_text(in, text, room, &got)), path)) break;
        if (!got) return true;
        for (size_t i = 0; i < got; i++)
            *sum += text[i] == '\r' || text[i] == '\n' ? 0 : (unsigned char)text[i];
    }
    return false;
}

void fuzz(fuzz_input *input) {
    static const char *const encodings[] = {NULL, NULL, "UTF-8", "cp1252", "UTF-16LE", "SHIFT_JIS"};
    const covey_table_options options = {.encoding = encodings[choose(input, 6)]};
    const char *path = as_file(input->bytes, input->size);
    size_t sums[2] = {0};
    bool read = true;
    for (int bulk = 0; bulk < 2 && read; bulk++) {
        stream *in;
        if (!accepted(in_file(path, stream_open(path, &in)), path)) return;
        stream_set_encoding(in, &options);
        read = bulk ? add_text(in, path, 4 + choose(input, 500), &sums[1])
                    : add_lines(in, path, &sums[0]);
        stream_close(in);
    }
    CHECK(!read || sums[0] == sums[1]);
}
