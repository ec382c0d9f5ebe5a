/* bzip2, xz, zstd, lz4 and zip, through libarchive. */
#ifndef COVEY_DATA_ARCHIVE_H
#define COVEY_DATA_ARCHIVE_H

#include "data/stored_file.h"

#include <stdint.h>

#define ZIP_MAGIC "PK\3\4"
#define NPZ_SPARSE_MEMBER "format.npy"

typedef struct archive_reader archive_reader;

bool archive_is_compressed(stored_file *file);

/* The file must outlast the reader. After a failure too, close the reader. */
covey_status archive_open_compressed(stored_file *file, archive_reader **opened);

typedef struct zip_member {
    size_t size;
    enum { ZIP_OTHER, ZIP_STORED, ZIP_DEFLATED } method;
    /* Unless ZIP_OTHER, where its bytes are in the file, for a faster inflater than libarchive's:
     */
    size_t offset;
    uint32_t crc;
} zip_member;

/* Opens the member with this name or, with NULL, the archive's only file. */
covey_status archive_open_zip(stored_file *file, const char *name, archive_reader **opened,
                              zip_member *member);

covey_status archive_has_member(stored_file *file, const char *name, bool *has);

/* *got is 0 at the end. */
covey_status archive_reader_read(archive_reader *reader, void *to, size_t room, size_t *got);
void archive_reader_close(archive_reader *reader);

#endif
