/* The compact parsed form. A batch is the examples of one piece of text, in one block of memory
 * without pointers, so that it can be sent, kept or written as it is. */
#ifndef COVEY_LEARN_LINEAR_BATCH_H
#define COVEY_LEARN_LINEAR_BATCH_H

#include "learn/linear/buffer.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct batch {
    uint64_t bytes;      /* with this header; a multiple of 8 */
    uint64_t first_line; /* how many lines of the shard's part of the file come before */
    uint64_t first_example;
    uint64_t largest_index; /* of LIBSVM lines */
    uint32_t file;
    uint32_t lines, examples;
    uint32_t bad_lines, first_bad_line;
    char problem[204]; /* what is wrong with the first bad line */
} batch;

/* A stretch of an example's features that is all of one group. */
typedef struct group_run {
    uint32_t group, count;
} group_run;

/* What a float has rounded off a value. In a date or a time, that can be all that varies. */
typedef struct value_remainder {
    uint32_t hash;
    float rest;
} value_remainder;

enum { MAX_REMAINDERS = UINT16_MAX };

typedef enum hash_order {
    ANY_HASHES,
    UNREPEATED, /* no slot repeats; if the parser cannot tell, an update finds out */
    CONSECUTIVE /* they also count up from the first; see is_dense */
} hash_order;

/* Followed by the hashes, the values, the runs, the remainders, the tag, the names, and padding to
 * 4 bytes. */
typedef struct record {
    float label; /* NaN for none */
    float importance, base;
    uint32_t line; /* within the batch, from 1 */
    uint32_t count;
    uint32_t valued; /* features past these have the value 1, which is not stored */
    uint16_t remainder_count;
    uint8_t run_count; /* 0 unless groups interact, or count only there; 0 is no group */
    uint8_t order;     /* a hash_order */
    uint32_t tag_bytes;
    uint32_t name_bytes; /* 0, or a string for each feature */
} record;

static inline record *first_record(const batch *self) { return (record *)(self + 1); }
static inline uint32_t *record_hashes(const record *r) { return (uint32_t *)(r + 1); }

/* A row of a table. Its first hash stands for all. */
static inline bool is_dense(const record *r) {
    return r->order == CONSECUTIVE && r->valued == r->count && !r->run_count;
}

static inline size_t stored_hashes(const record *r) { return is_dense(r) ? 1 : r->count; }
static inline float *record_values(const record *r) {
    return (float *)record_hashes(r) + stored_hashes(r);
}
static inline group_run *record_runs(const record *r) {
    return (group_run *)(record_values(r) + r->valued);
}
static inline value_remainder *record_remainders(const record *r) {
    return (value_remainder *)(record_runs(r) + r->run_count);
}
static inline char *record_tag(const record *r) {
    return (char *)(record_remainders(r) + r->remainder_count);
}
static inline char *record_names(const record *r) { return record_tag(r) + r->tag_bytes; }

static inline size_t record_bytes(const record *r) {
    size_t words = stored_hashes(r) + r->valued + 2 * ((size_t)r->run_count + r->remainder_count);
    return sizeof *r + 4 * (words + ((size_t)r->tag_bytes + r->name_bytes + 3) / 4);
}

static inline record *next_record(const record *r) {
    return (record *)((char *)r + record_bytes(r));
}

static inline batch *batch_in(const buffer *holder) { return (batch *)holder->bytes; }

static inline covey_status batch_begin(buffer *out) {
    out->size = 0;
    return buffer_append(out, &(batch){0}, sizeof(batch));
}

static inline void batch_end(buffer *out) {
    memset(out->bytes + out->size, 0, 4);
    batch_in(out)->bytes = out->size = (out->size + 7) / 8 * 8;
}

#endif
