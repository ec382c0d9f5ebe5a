#include "data/unpack.h"

#include "data/memory.h"
#include "data/stream.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

enum { MAX_DEFLATE_RATIO = 1032 /* 258 bytes from two bits */ };

/* For pipes and the other compressions, whose ratios have no useful limit. */
#define ANY_SIZE 0x1p62

typedef struct inflater {
    struct inflate_state state;
    /* isal_inflate would read a gzip header itself, but forgets its flags between two inputs. */
    struct isal_gzip_header header;
    bool gzip, in_header;
    uint8_t input[CHUNK];
} inflater;

covey_status cut_short(void) { return BAD_DATA("the file ends early: it was cut short"); }

static covey_status damaged(void) { return BAD_DATA("the compressed data is damaged"); }

static void begin_member(inflater *self) {
    isal_gzip_header_init(&self->header);
    self->in_header = self->gzip;
    self->state.crc_flag = self->gzip ? ISAL_GZIP_NO_HDR_VER : ISAL_GZIP_NO_HDR;
}

static covey_status start_inflating(unpacker *self, bool gzip) {
    if (!(self->inflater = malloc(sizeof *self->inflater))) return out_of_memory();
    isal_inflate_init(&self->inflater->state);
    self->inflater->gzip = gzip;
    begin_member(self->inflater);
    return COVEY_OK;
}

static covey_status inflate_some(inflater *self, void *to, size_t room, size_t *got) {
    struct inflate_state *state = &self->state;
    if (self->in_header) {
        int result = isal_read_gzip_header(state, &self->header);
        if (result == ISAL_END_INPUT) return COVEY_OK;
        if (result != ISAL_DECOMP_OK) return damaged();
        self->in_header = false;
    }
    state->next_out = to;
    state->avail_out = (uint32_t)smaller(room, CHUNK * 4); /* checksummed while in cache */
    if (isal_inflate(state) != ISAL_DECOMP_OK) return damaged();
    *got = (size_t)(state->next_out - (uint8_t *)to);
    return COVEY_OK;
}

static covey_status read_inflated(unpacker *self, void *to, size_t room, size_t *got) {
    struct inflate_state *state = &self->inflater->state;
    for (*got = 0; !*got;) {
        if (!state->avail_in) {
            size_t count;
            COVEY_TRY(stored_read(&self->file, self->inflater->input, CHUNK, &count));
            state->next_in = self->inflater->input;
            state->avail_in = (uint32_t)count;
        }
        const bool starved = !state->avail_in;
        if (state->block_state == ISAL_BLOCK_FINISH) {
            if (!self->inflater->gzip) return state->crc == self->member.crc ? COVEY_OK : damaged();
            /* As gzip does, go on to a further member, and ignore padding. */
            if (starved || !*state->next_in) return COVEY_OK;
            isal_inflate_reset(state);
            begin_member(self->inflater);
        }
        COVEY_TRY(inflate_some(self->inflater, to, room, got));
        if (!*got && starved && state->block_state != ISAL_BLOCK_FINISH) return cut_short();
    }
    return COVEY_OK;
}

static covey_status read_stored_member(unpacker *self, void *to, size_t room, size_t *got) {
    room = smaller(smaller(room, CHUNK * 4), self->member.size - self->given);
    COVEY_TRY(stored_read(&self->file, to, room, got));
    self->given += *got;
    self->crc = crc32_gzip_refl(self->crc, to, *got);
    if (*got || (!room && self->crc == self->member.crc)) return COVEY_OK;
    return room ? cut_short() : BAD_DATA("the zip archive is damaged");
}

covey_status unpack_read(unpacker *self, void *to, size_t room, size_t *got) {
    if (self->plain) return stored_read(&self->file, to, room, got);
    if (self->inflater) return read_inflated(self, to, room, got);
    if (self->archive) return archive_reader_read(self->archive, to, room, got);
    return read_stored_member(self, to, room, got);
}

static covey_status open_zip(unpacker *self, const char *name) {
    zip_member *member = &self->member;
    if (self->file.piped) COVEY_TRY(stored_spool(&self->file)); /* the directory is at the end */
    COVEY_TRY(archive_open_zip(&self->file, name, &self->archive, member));
    const double most = member->method == ZIP_OTHER ? ANY_SIZE
                        : member->method == ZIP_STORED
                            ? (double)self->file.size
                            : (double)self->file.size * MAX_DEFLATE_RATIO;
    self->size_bound = (double)member->size;
    if (self->size_bound > most)
        return BAD_DATA("the archive claims %.0f bytes, more than the file holds",
                        self->size_bound);
    if (member->method == ZIP_OTHER) return COVEY_OK;
    archive_reader_close(self->archive);
    self->archive = NULL;
    self->file.offset = member->offset;
    return member->method == ZIP_DEFLATED ? start_inflating(self, false) : COVEY_OK;
}

covey_status unpack_open(const char *path, bool may_pipe, const char *member, unpacker *self) {
    *self = (unpacker){.size_bound = ANY_SIZE};
    stored_file *file = &self->file;
    COVEY_TRY(stored_open(path, may_pipe, file));
    if (member || stored_starts_with(file, ZIP_MAGIC)) return open_zip(self, member);
    if (archive_is_compressed(file)) return archive_open_compressed(file, &self->archive);
    self->plain = !stored_starts_with(file, "\x1f\x8b");
    if (!file->piped) self->size_bound = (double)file->size * (self->plain ? 1 : MAX_DEFLATE_RATIO);
    return self->plain ? COVEY_OK : start_inflating(self, true);
}

void unpack_close(unpacker *self) {
    archive_reader_close(self->archive);
    free(self->inflater);
    stored_close(&self->file);
}
