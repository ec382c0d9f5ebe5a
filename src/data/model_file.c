#include "data/model_file.h"

#include "data/memory.h"
#include "data/stream.h"

#include <isa-l/crc.h>
#include <stddef.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "models are stored as they lie in memory");

#define MAGIC "\211COVEY\r\n"

typedef struct __attribute__((packed)) header {
    char magic[8], kind[8];
    uint32_t version;
    uint64_t length;
    uint32_t crc;
} header;

static uint32_t header_crc(const header *head) {
    return crc32_gzip_refl(0, (const unsigned char *)head, offsetof(header, crc));
}

static void emit(model_writer *writer, const void *bytes, size_t size) {
    if (writer->next)
        writer->next = mempcpy(writer->next, bytes, size);
    else
        fwrite(bytes, 1, size, writer->out);
}

static model_writer begin(model_writer writer, const model_kind *kind, size_t length) {
    header head = {.version = kind->version, .length = length};
    memcpy(head.magic, MAGIC, sizeof head.magic);
    memcpy(head.kind, kind->name, sizeof head.kind);
    head.crc = header_crc(&head);
    emit(&writer, &head, sizeof head);
    return writer;
}

model_writer model_begin(FILE *out, const model_kind *kind, size_t length) {
    return begin((model_writer){.out = out}, kind, length);
}

covey_status model_begin_in_memory(const model_kind *kind, size_t length, void **bytes,
                                   size_t *size, model_writer *writer) {
    *size = sizeof(header) + length + sizeof writer->crc;
    if (!(*bytes = malloc(*size))) return out_of_memory();
    *writer = begin((model_writer){.next = *bytes}, kind, length);
    return COVEY_OK;
}

void model_put(model_writer *writer, const void *bytes, size_t size) {
    if (!size) return;
    writer->crc = crc32_gzip_refl(writer->crc, bytes, size);
    emit(writer, bytes, size);
}

void model_end(model_writer *writer) { emit(writer, &writer->crc, sizeof writer->crc); }

void model_write(FILE *out, const model_kind *kind, const model_part *parts, size_t count) {
    size_t length = 0;
    for (size_t i = 0; i < count; i++) length += parts[i].size;
    model_writer writer = model_begin(out, kind, length);
    for (size_t i = 0; i < count; i++) model_put(&writer, parts[i].bytes, parts[i].size);
    model_end(&writer);
}

static covey_status cut_short(void) { return BAD_DATA("the model ends early: it was cut short"); }

/* `size` bytes are at hand, and the whole model has at most `most`. */
static covey_status read_header(const void *bytes, size_t size, double most, const model_kind *kind,
                                header *head) {
    if (!size) return BAD_DATA("the model is empty");
    if (memcmp(bytes, MAGIC, smaller(size, sizeof head->magic)) != 0)
        return BAD_DATA("not a model that covey saved");
    if (size < sizeof *head) return cut_short();
    memcpy(head, bytes, sizeof *head);
    if (head->crc != header_crc(head) || !head->version) return model_damaged();
    if (memcmp(head->kind, kind->name, sizeof head->kind) != 0)
        return BAD_DATA("a model of covey %.8s, not of covey %.8s", head->kind, kind->name);
    if (head->version > kind->version)
        return BAD_DATA("the model's version is %u, and this covey reads up to version %u",
                        head->version, kind->version);
    return (double)head->length + sizeof *head + sizeof head->crc > most ? cut_short() : COVEY_OK;
}

static covey_status start(const header *head, const unsigned char *contents, model_reader *reader) {
    uint32_t stored;
    memcpy(&stored, contents + head->length, sizeof stored);
    if (stored != crc32_gzip_refl(0, contents, head->length)) return model_damaged();
    reader->next = contents;
    reader->left = head->length;
    reader->version = head->version;
    return COVEY_OK;
}

covey_status model_open_memory(const void *bytes, size_t size, const model_kind *kind,
                               model_reader *reader) {
    *reader = (model_reader){0};
    header head;
    COVEY_TRY(read_header(bytes, size, (double)size, kind, &head));
    if (size != sizeof head + head.length + sizeof head.crc) return model_damaged();
    return start(&head, (const unsigned char *)bytes + sizeof head, reader);
}

static covey_status read_whole(stream *in, const model_kind *kind, model_reader *reader) {
    header head;
    const char *bytes;
    size_t count;
    COVEY_TRY(stream_peek(in, sizeof head, &bytes, &count));
    COVEY_TRY(read_header(bytes, count, stream_size_bound(in), kind, &head));
    COVEY_TRY(check_memory((double)head.length, "the model"));
    COVEY_TRY(array_alloc(&reader->owned, head.length + sizeof head.crc, 1));
    COVEY_TRY(stream_skip(in, sizeof head));
    COVEY_TRY(stream_read(in, reader->owned, head.length + sizeof head.crc));
    COVEY_TRY(stream_peek(in, 1, &bytes, &count));
    return count ? model_damaged() : start(&head, reader->owned, reader);
}

covey_status model_open_file(const char *path, const model_kind *kind, model_reader *reader) {
    *reader = (model_reader){0};
    stream *in;
    COVEY_TRY(stream_open(path, &in));
    covey_status status = read_whole(in, kind, reader);
    stream_close(in);
    return status == COVEY_OK ? status : model_close(reader, status);
}

covey_status model_take(model_reader *reader, void *to, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > reader->left) return model_damaged();
    if (!to || !bytes) return COVEY_OK;
    memcpy(to, reader->next, bytes);
    reader->next += bytes;
    reader->left -= bytes;
    return COVEY_OK;
}

void model_drop_taken(model_reader *reader) {
    if (reader->owned) array_drop_start(reader->owned, reader->next);
}

covey_status model_close(model_reader *reader, covey_status status) {
    if (status == COVEY_OK && reader->left) status = model_damaged();
    array_free(reader->owned);
    *reader = (model_reader){0};
    return status;
}
