/* A file that keeps a shard's batches from one run to the next.
 *
 * It is used only while each text file has the same device, inode, size and times of change, and
 * while the options that shape a batch are the same. Failing to write it never fails a run. */
#ifndef COVEY_LEARN_LINEAR_CACHE_H
#define COVEY_LEARN_LINEAR_CACHE_H

#include "learn/linear/draft.h"
#include "learn/linear/source.h"

#include <limits.h>

typedef struct cache {
    FILE *file;          /* while a new cache is written */
    const char *mapping; /* of a current cache, which is then read and not written */
    FILE *mapped;        /* its file */
    size_t size, offset, released;
    size_t checked;    /* the batches before this offset are known to be sound */
    uint32_t classes;  /* the model's */
    uint64_t identity; /* 0 if a later change of the text might go unseen */
    uint64_t bytes;
    covey_outputs draft;
    char path[PATH_MAX];
    char warning[512];
} cache;

/* Starts to read a current cache, or to write a new one. */
void cache_open(cache *self, const covey_linear_data *data, shard part, const draft *rules);

/* Checks a few MiB of batches from an offset on, and returns the offset that it reached. Another
 * thread may do this ahead of the reader. */
size_t cache_check(const cache *self, size_t from);

/* Gives the next batch, which is read-only, or NULL at the end. With `keep` it lasts until
 * cache_free, and else until the next call. */
covey_status cache_read(cache *self, bool keep, batch **examples);
void cache_write(cache *self, const batch *examples);

/* Puts a new cache in place if it is `complete`. */
void cache_close(cache *self, bool complete);
void cache_free(cache *self);

#endif
