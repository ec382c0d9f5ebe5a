#include "learn/linear/store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

/* From the second on, blocks are huge pages, which cost far less to fault in. */
enum { FIRST_BLOCK = 128 << 10, SECOND_BLOCK = 2 << 20, LARGEST_BLOCK = 32 << 20 };

typedef struct entry {
    batch *memory; /* NULL if it is on disk */
    size_t offset, bytes;
} entry;

/* Not /tmp, which is often memory itself. */
static const char *spill_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/var/tmp";
}

static covey_status spill_failed(void) {
    covey_set_error(COVEY_ERR_SYSTEM,
                    "cannot keep the parsed examples in %s: %s; TMPDIR names another folder",
                    spill_folder(), strerror(errno));
    return COVEY_ERR_SYSTEM;
}

static covey_status spill(store *self, const batch *examples) {
    if (!self->spill) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/covey-XXXXXX", spill_folder());
        int fd = mkostemp(path, O_CLOEXEC);
        if (fd < 0) return spill_failed();
        unlink(path);
        if (!(self->spill = fdopen(fd, "w+"))) {
            close(fd);
            return out_of_memory();
        }
        setbuf(self->spill, NULL);
    }
    self->spilled += examples->bytes;
    return fwrite(examples, examples->bytes, 1, self->spill) == 1 ? COVEY_OK : spill_failed();
}

/* Leaves too little room if the budget or the system has no more. */
static void add_block(store *self, size_t needed) {
    size_t bytes = self->used
                       ? smaller(divide_up(self->used, SECOND_BLOCK) * SECOND_BLOCK, LARGEST_BLOCK)
                       : FIRST_BLOCK;
    if (bytes < needed) bytes = needed;
    bytes = smaller(bytes, self->budget - self->used);
    char *block;
    if (bytes < needed || buffer_reserve(&self->blocks, self->blocks.size + sizeof block) ||
        array_alloc(&block, bytes + BUFFER_SLACK, 1))
        return;
    buffer_append(&self->blocks, &block, sizeof block);
    self->used += bytes;
    self->free_start = block;
    self->free_bytes = bytes;
}

static covey_status add_entry(store *self, entry added) {
    COVEY_TRY(buffer_append(&self->entries, &added, sizeof added));
    self->count++;
    return COVEY_OK;
}

covey_status store_add(store *self, const batch *examples) {
    entry added = {.offset = self->spilled, .bytes = examples->bytes};
    if (added.bytes > self->free_bytes) add_block(self, added.bytes);
    if (added.bytes > self->free_bytes) {
        COVEY_TRY(spill(self, examples));
    } else {
        added.memory = memcpy(self->free_start, examples, added.bytes);
        self->free_start += added.bytes;
        self->free_bytes -= added.bytes;
    }
    return add_entry(self, added);
}

covey_status store_borrow(store *self, batch *examples) {
    return add_entry(self, (entry){.memory = examples});
}

covey_status store_refer(store *self, FILE *file, size_t offset, size_t bytes) {
    self->other = file;
    return add_entry(self, (entry){.offset = offset, .bytes = bytes});
}

covey_status store_get(const store *self, size_t index, buffer *scratch, batch **examples) {
    const entry *wanted = (const entry *)self->entries.bytes + index;
    if ((*examples = wanted->memory)) return COVEY_OK;
    COVEY_TRY(buffer_reserve(scratch, wanted->bytes));
    *examples = batch_in(scratch);
    for (size_t done = 0; done < wanted->bytes;) {
        ssize_t got = pread(fileno(self->other ? self->other : self->spill), scratch->bytes + done,
                            wanted->bytes - done, (off_t)(wanted->offset + done));
        if (!got || (got < 0 && errno != EINTR))
            return self->other ? covey_set_error(COVEY_ERR_SYSTEM, "cannot read the cache again")
                               : spill_failed();
        if (got > 0) done += (size_t)got;
    }
    return COVEY_OK;
}

void store_free(store *self) {
    for (size_t i = 0; i < self->blocks.size / sizeof(char *); i++)
        array_free(((char **)self->blocks.bytes)[i]);
    buffer_free(&self->blocks);
    buffer_free(&self->entries);
    if (self->spill) fclose(self->spill);
    *self = (store){.budget = self->budget};
}
