/* A file's bytes with their compression undone. gzip and a zip's deflated members go through ISA-L,
 * which is about twice as fast as libarchive's zlib. */
#ifndef COVEY_DATA_UNPACK_H
#define COVEY_DATA_UNPACK_H

#include "data/archive.h"

#ifdef COVEY_FUZZ
enum { CHUNK = 256 }; /* so that small inputs cross the buffers' ends */
#else
enum { CHUNK = 128 << 10 };
#endif

typedef struct unpacker {
    stored_file file;
    bool plain;        /* the bytes come out as they are stored */
    double size_bound; /* no more can come out */
    struct inflater *inflater;
    archive_reader *archive;
    zip_member member;
    size_t given; /* of a stored member, with their checksum */
    uint32_t crc;
} unpacker;

/* `member` names one in a zip archive, or is NULL. After a failure too, close the unpacker, which
 * must not move. */
covey_status unpack_open(const char *path, bool may_pipe, const char *member, unpacker *self);
void unpack_close(unpacker *self);

/* *got is 0 at the end, and only once the checksums have been met. */
covey_status unpack_read(unpacker *self, void *to, size_t room, size_t *got);

covey_status cut_short(void);

#endif
