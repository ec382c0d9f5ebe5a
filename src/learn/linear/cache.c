/* The file is a header, each batch with its CRC-32 in 8 bytes after it, and BUFFER_SLACK zeros. The
 * checksums stand in for a sync: a cache that a crash has damaged is found out. A cache is mapped
 * to be read, which is safe since a new one never changes the old one's file. */
#include "learn/linear/cache.h"

#include <errno.h>
#include <isa-l/crc.h>
#include <isa-l/crc64.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define MAGIC "\211COVEY cache\r\n"

enum { CACHE_VERSION = 3, CHECK_BYTES = 4 << 20, RELEASE_BYTES = 2 << 20 };

typedef struct header {
    char magic[16];
    uint64_t identity, bytes;
} header;

/* A file's times move in ticks, so a second change within one tick leaves them the same. */
static bool has_settled(const struct stat *file) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age = (double)(now.tv_sec - file->st_ctim.tv_sec) +
                 1e-9 * (double)(now.tv_nsec - file->st_ctim.tv_nsec);
    return age > (file->st_ctim.tv_nsec ? 0.02 : 2);
}

/* Returns false if some of the text is no regular file. */
static bool identify(cache *self, const covey_linear_data *data, shard part, const draft *rules) {
    const uint64_t settings[] = {CACHE_VERSION, rules->labels, rules->known_indices, data->format,
                                 part.index,    part.count,    data->path_count};
    uint64_t crc = crc64_ecma_refl(0, (const void *)settings, sizeof settings);
    crc = crc64_ecma_refl(crc, (const void *)rules->features, sizeof *rules->features);
    crc = crc64_ecma_refl(crc, (const void *)rules->class_names->text.bytes,
                          rules->class_names->text.size);
    crc = crc_of_table_reading(crc, data, rules->columns);
    bool settled = true;
    for (size_t i = 0; i < data->path_count; i++) {
        struct stat file;
        if (!shard_may_read(data, part, i)) continue;
        if (!strcmp(data->paths[i], "-") || stat(data->paths[i], &file) || !S_ISREG(file.st_mode))
            return false;
        const int64_t facts[] = {(int64_t)file.st_dev, (int64_t)file.st_ino, file.st_size,
                                 file.st_mtim.tv_sec,  file.st_mtim.tv_nsec, file.st_ctim.tv_sec,
                                 file.st_ctim.tv_nsec};
        crc = crc64_ecma_refl(crc, (const void *)facts, sizeof facts);
        settled &= has_settled(&file);
    }
    self->identity = settled ? crc | 1 : 0;
    return true;
}

static void give_up(cache *self, const char *cause) {
    snprintf(self->warning, sizeof self->warning, "the cache %.300s was not written: %s",
             self->path, cause);
    cache_close(self, false);
}

/* Returns whether the path is free, or holds a cache that may be replaced. */
static bool try_existing(cache *self, bool rebuild) {
    struct stat file;
    if (stat(self->path, &file)) return true;
    FILE *in = S_ISREG(file.st_mode) ? fopen(self->path, "re") : NULL;
    if (!in) return false;
    header head = {0};
    size_t got = fread(&head, 1, sizeof head, in);
    bool ours = !memcmp(head.magic, MAGIC, smaller(got, sizeof MAGIC));
    self->size = (size_t)file.st_size;
    self->offset = sizeof head;
    if (ours && !rebuild && self->identity && head.identity == self->identity &&
        head.bytes < self->size && head.bytes + sizeof head + BUFFER_SLACK == self->size) {
        void *mapping = mmap(NULL, self->size, PROT_READ, MAP_SHARED, fileno(in), 0);
        if (mapping != MAP_FAILED) self->mapping = mapping;
    }
    if (self->mapping)
        self->mapped = in;
    else
        fclose(in);
    return ours;
}

void cache_open(cache *self, const covey_linear_data *data, shard part, const draft *rules) {
    *self = (cache){.classes = rules->features->classes};
    if (!data->cache || !data->path_count || !identify(self, data, part, rules)) return;
    if (part.count > 1)
        snprintf(self->path, sizeof self->path, "%s.%zu", data->cache, part.index);
    else
        snprintf(self->path, sizeof self->path, "%s", data->cache);
    if (covey_check_output(self->path) != COVEY_OK || !try_existing(self, data->rebuild_cache)) {
        give_up(self, "a file that is not covey's cache has that name");
    } else if (!self->mapping) {
        unlink(self->path); /* one that replaced it would be written out to the disk at once */
        if (covey_outputs_open(&self->draft, self->path, &self->file) != COVEY_OK)
            give_up(self, covey_error());
        else if (fwrite(&(header){0}, sizeof(header), 1, self->file) != 1)
            give_up(self, strerror(errno));
    }
}

/* Whether every record lies within the batch, and has a head that the parser would pass. */
static bool is_sound(const batch *examples, uint32_t classes) {
    const char *end = (const char *)examples + examples->bytes;
    const record *r = first_record(examples);
    for (uint32_t i = 0; i < examples->examples; i++, r = next_record(r)) {
        size_t left = (size_t)(end - (const char *)r), grouped = 0;
        if (left < sizeof *r || left < record_bytes(r) || r->valued > r->count || r->name_bytes ||
            r->count > COVEY_LINEAR_MAX_FEATURES)
            return false;
        for (size_t j = 0; j < r->run_count; j++) grouped += record_runs(r)[j].count;
        if (grouped > r->count || !(r->importance >= 0) ||
            (classes &&
             (r->label < 0 || r->label > (float)classes || r->label - floorf(r->label) > 0)))
            return false;
    }
    return memchr(examples->problem, 0, sizeof examples->problem);
}

static bool batch_is_whole(const cache *self, size_t offset) {
    size_t left = self->size - BUFFER_SLACK - offset;
    const char *start = self->mapping + offset;
    const batch *next = (const batch *)start;
    uint64_t crc;
    if (left < sizeof *next || next->bytes < sizeof *next || next->bytes > left - sizeof crc ||
        next->bytes % sizeof crc)
        return false;
    memcpy(&crc, start + next->bytes, sizeof crc);
    return crc == crc32_gzip_refl(0, (const void *)start, next->bytes) &&
           is_sound(next, self->classes);
}

size_t cache_check(const cache *self, size_t from) {
    size_t offset = from;
    while (offset - from < CHECK_BYTES && batch_is_whole(self, offset))
        offset += ((const batch *)(self->mapping + offset))->bytes + sizeof(uint64_t);
    return offset;
}

static covey_status damaged(cache *self) {
    unlink(self->path);
    return BAD_DATA("%s: the cache was damaged and has been removed; run the command again",
                    self->path);
}

covey_status cache_read(cache *self, bool keep, batch **examples) {
    for (; !keep && self->offset - self->released >= RELEASE_BYTES; self->released += RELEASE_BYTES)
        madvise((void *)(self->mapping + self->released), RELEASE_BYTES, MADV_DONTNEED);
    *examples = NULL;
    if (self->offset == self->size - BUFFER_SLACK) return COVEY_OK;
    if (self->offset >= self->checked && !batch_is_whole(self, self->offset)) return damaged(self);
    *examples = (batch *)(self->mapping + self->offset);
    self->offset += (*examples)->bytes + sizeof(uint64_t);
    return COVEY_OK;
}

void cache_write(cache *self, const batch *examples) {
    if (!self->file) return;
    uint64_t crc = crc32_gzip_refl(0, (const void *)examples, examples->bytes);
    self->bytes += examples->bytes + sizeof crc;
    if (fwrite(examples, examples->bytes, 1, self->file) != 1 ||
        fwrite(&crc, sizeof crc, 1, self->file) != 1)
        give_up(self, strerror(errno));
}

void cache_close(cache *self, bool complete) {
    FILE *file = self->file;
    self->file = NULL;
    if (!file) return;
    header head = {MAGIC, self->identity, self->bytes};
    complete = complete && fwrite((char[BUFFER_SLACK]){0}, BUFFER_SLACK, 1, file) == 1 &&
               !fseek(file, 0, SEEK_SET) && fwrite(&head, sizeof head, 1, file) == 1;
    covey_outputs_commit(&self->draft, complete ? COVEY_OK : COVEY_ERR_ABORTED);
}

void cache_free(cache *self) {
    if (!self->mapping) return;
    munmap((void *)self->mapping, self->size);
    fclose(self->mapped);
}
