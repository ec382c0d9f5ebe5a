#include "data/archive.h"

#include "data/memory.h"
#include "data/stream.h"

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

/* libarchive brings libxml2, ICU and the C++ library with it, which would multiply the time that
 * every program takes to start. So it is loaded when a file first needs it. */
#define FUNCTIONS(X)                                                                               \
    X(read_new)                                                                                    \
    X(read_free)                                                                                   \
    X(read_support_filter_bzip2)                                                                   \
    X(read_support_filter_xz)                                                                      \
    X(read_support_filter_zstd)                                                                    \
    X(read_support_filter_lz4)                                                                     \
    X(read_support_format_raw)                                                                     \
    X(read_support_format_empty)                                                                   \
    X(read_support_format_zip_seekable)                                                            \
    X(read_set_seek_callback)                                                                      \
    X(read_open2)                                                                                  \
    X(read_next_header)                                                                            \
    X(read_data)                                                                                   \
    X(filter_bytes)                                                                                \
    X(error_string)                                                                                \
    X(entry_pathname)                                                                              \
    X(entry_filetype)                                                                              \
    X(entry_size)                                                                                  \
    X(entry_is_encrypted)

#define POINTER(name) __typeof__(archive_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
static struct { FUNCTIONS(POINTER) } lib;
static char why_not_loaded[256];

static void load(void) {
    void *library = dlopen(LIBARCHIVE_SONAME, RTLD_LAZY | RTLD_LOCAL);
#define FIND(name) &&(*(void **)&lib.name = dlsym(library, "archive_" #name))
    if (!(library FUNCTIONS(FIND)))
        snprintf(why_not_loaded, sizeof why_not_loaded, "%s", dlerror());
}

enum { MOST_READ = 256 << 10, DECODER_BYTES = 4 << 20 /* bzip2's, which come at once */ };

struct archive_reader {
    struct archive *archive;
    stored_file *file;
    bool empty, is_zip;
    char block[64 << 10];
};

static la_ssize_t give_block(struct archive *archive, void *context, const void **block) {
    (void)archive;
    archive_reader *reader = context;
    size_t got;
    *block = reader->block;
    covey_status status = stored_read(reader->file, reader->block, sizeof reader->block, &got);
    return status == COVEY_OK ? (la_ssize_t)got : ARCHIVE_FATAL;
}

static la_int64_t seek(struct archive *archive, void *context, la_int64_t offset, int whence) {
    (void)archive;
    stored_file *file = ((archive_reader *)context)->file;
    size_t from = whence == SEEK_CUR ? file->offset : whence == SEEK_END ? file->size : 0;
    if (from + (size_t)offset > file->size) return ARCHIVE_FATAL;
    return (la_int64_t)(file->offset = from + (size_t)offset);
}

static la_int64_t skip(struct archive *archive, void *context, la_int64_t bytes) {
    return seek(archive, context, bytes, SEEK_CUR) < 0 ? 0 : bytes;
}

static covey_status damaged(const archive_reader *reader) {
    const char *cause = lib.error_string(reader->archive);
    return BAD_DATA("the compressed data is damaged or was cut short%s%.*s", cause ? ": " : "",
                    cause ? (int)strcspn(cause, "\n") : 0, cause ? cause : "");
}

static covey_status create(stored_file *file, archive_reader **created) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    *created = NULL;
    if (*why_not_loaded)
        return FAILURE(COVEY_ERR_SYSTEM, "reading this needs libarchive: %s", why_not_loaded);
    archive_reader *reader = *created = calloc(1, sizeof *reader);
    if (!reader || !(reader->archive = lib.read_new())) return out_of_memory();
    reader->file = file;
    return COVEY_OK;
}

void archive_reader_close(archive_reader *reader) {
    if (reader) lib.read_free(reader->archive);
    free(reader);
}

covey_status archive_reader_read(archive_reader *reader, void *to, size_t room, size_t *got) {
    /* The decoder's window, of up to 128 MiB, fills as the data comes out. */
    room = smaller(room, MOST_READ);
    COVEY_TRY(memory_take(room));
    la_ssize_t count = reader->empty ? 0 : lib.read_data(reader->archive, to, room);
    *got = (size_t)count;
    if (count < 0) return damaged(reader);
    /* In bzip2 and lz4, libarchive takes a damaged start of a further stream for the end. */
    if (count || !room || reader->is_zip ||
        (size_t)lib.filter_bytes(reader->archive, -1) == reader->file->offset)
        return COVEY_OK;
    return BAD_DATA("the compressed data is damaged: other bytes follow its end");
}

bool archive_is_compressed(stored_file *file) {
    /* bzip2, xz, zstd, the frame that pzstd puts first, and lz4 */
    static const char *const magics[] = {"BZh", "\3757zX", "\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18",
                                         "\x04\x22\x4d\x18"};
    for (size_t i = 0; i < sizeof magics / sizeof *magics; i++)
        if (stored_starts_with(file, magics[i])) return true;
    return false;
}

covey_status archive_open_compressed(stored_file *file, archive_reader **opened) {
    COVEY_TRY(create(file, opened));
    COVEY_TRY(memory_take(DECODER_BYTES));
    struct archive *archive = (*opened)->archive;
    struct archive_entry *entry;
    lib.read_support_filter_bzip2(archive);
    lib.read_support_filter_xz(archive);
    lib.read_support_filter_zstd(archive);
    lib.read_support_filter_lz4(archive);
    lib.read_support_format_raw(archive);
    lib.read_support_format_empty(archive);
    int result = lib.read_open2(archive, *opened, NULL, give_block, NULL, NULL);
    if (result == ARCHIVE_OK) result = lib.read_next_header(archive, &entry);
    (*opened)->empty = result == ARCHIVE_EOF;
    return result < ARCHIVE_OK ? damaged(*opened) : COVEY_OK;
}

static covey_status open_directory(stored_file *file, archive_reader **opened) {
    COVEY_TRY(create(file, opened));
    struct archive *archive = (*opened)->archive;
    (*opened)->is_zip = true;
    file->offset = 0;
    lib.read_support_format_zip_seekable(archive);
    lib.read_set_seek_callback(archive, seek);
    if (lib.read_open2(archive, *opened, NULL, give_block, skip, NULL) == ARCHIVE_OK)
        return COVEY_OK;
    return BAD_DATA("the zip archive is damaged or was cut short");
}

/* "" for a name that the locale cannot spell. */
static const char *name_of(struct archive_entry *entry) {
    const char *name = lib.entry_pathname(entry);
    return name ? name : "";
}

/* Passes over folders, and what macOS adds to an archive. *entry is NULL at the end. */
static covey_status next_file(archive_reader *reader, struct archive_entry **entry) {
    for (;;) {
        int result = lib.read_next_header(reader->archive, entry);
        if (result < ARCHIVE_WARN) return damaged(reader);
        if (result == ARCHIVE_EOF) break;
        const char *name = name_of(*entry);
        if (lib.entry_filetype(*entry) == AE_IFREG && strncmp(name, "__MACOSX/", 9) != 0 &&
            strcmp(basename(name), ".DS_Store") != 0)
            return COVEY_OK;
    }
    *entry = NULL;
    return COVEY_OK;
}

/* With no name, the first. *entry is NULL if there is none. */
static covey_status find_member(stored_file *file, const char *name, archive_reader **opened,
                                struct archive_entry **entry) {
    COVEY_TRY(open_directory(file, opened));
    do COVEY_TRY(next_file(*opened, entry));
    while (*entry && name && strcmp(name_of(*entry), name) != 0);
    return COVEY_OK;
}

covey_status archive_has_member(stored_file *file, const char *name, bool *has) {
    archive_reader *reader;
    struct archive_entry *entry = NULL;
    covey_status status = find_member(file, name, &reader, &entry);
    *has = entry;
    archive_reader_close(reader);
    return status;
}

static covey_status expect_one_file(archive_reader *reader) {
    size_t files = 0;
    for (struct archive_entry *entry;; files++) {
        COVEY_TRY(next_file(reader, &entry));
        if (!entry) break;
        const char *name = name_of(entry);
        if (!strcmp(name, "[Content_Types].xml"))
            return BAD_DATA("an Excel (xlsx) or other Office file; save the sheet as CSV");
        if (!strcmp(name, "META-INF/manifest.xml"))
            return BAD_DATA("an OpenDocument (ods) file; save the sheet as CSV");
        if (!strcmp(name, NPZ_SPARSE_MEMBER))
            return BAD_DATA("a sparse npz matrix, which only NMF reads; save it as CSV, or as "
                            "LIBSVM for a linear model");
    }
    if (files == 1) return COVEY_OK;
    return BAD_DATA("a zip or npz archive of %zu files; unpack it, and give the one to read",
                    files);
}

/* A member's local header, as in section 4.3.7 of PKWARE's APPNOTE. */
typedef struct __attribute__((packed)) local_header {
    char magic[4];
    uint16_t version, flags, method, time, date;
    uint32_t crc, packed_size, size;
    uint16_t name_bytes, extra_bytes;
} local_header;

/* libarchive tells where the data starts, but not its checksum. That is in the header just before,
 * unless the archive was written to a pipe. */
static void locate_data(const archive_reader *reader, zip_member *member) {
    enum { CRC_FOLLOWS = 8, STORED = 0, DEFLATED = 8 };
    char before[1024];
    local_header header;
    member->offset = (size_t)lib.filter_bytes(reader->archive, 0);
    const size_t count = smaller(member->offset, sizeof before);
    if (pread(reader->file->fd, before, count, (off_t)(member->offset - count)) != (ssize_t)count)
        return;
    for (size_t back = sizeof header; back <= count; back++) {
        memcpy(&header, before + count - back, sizeof header);
        if (memcmp(header.magic, ZIP_MAGIC, 4) != 0 ||
            sizeof header + header.name_bytes + header.extra_bytes != back)
            continue;
        member->crc = header.crc;
        if (header.flags & CRC_FOLLOWS) return;
        if (header.method == STORED) member->method = ZIP_STORED;
        if (header.method == DEFLATED) member->method = ZIP_DEFLATED;
        return;
    }
}

covey_status archive_open_zip(stored_file *file, const char *name, archive_reader **opened,
                              zip_member *member) {
    if (!name) {
        COVEY_TRY(open_directory(file, opened));
        COVEY_TRY(expect_one_file(*opened));
        archive_reader_close(*opened);
    }
    struct archive_entry *entry;
    COVEY_TRY(find_member(file, name, opened, &entry));
    if (!entry) return BAD_DATA("the archive has no %s", name ? name : "file");
    if (lib.entry_is_encrypted(entry)) return BAD_DATA("the archive is encrypted; unpack it first");
    *member = (zip_member){.size = (size_t)lib.entry_size(entry)};
    locate_data(*opened, member);
    return COVEY_OK;
}
