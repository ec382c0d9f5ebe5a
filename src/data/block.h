/* The part of a matrix that one rank holds, and how readers fill it. */
#ifndef COVEY_DATA_BLOCK_H
#define COVEY_DATA_BLOCK_H

#include "data/memory.h"

#include <covey/data.h>
#include <math.h>
#include <string.h>

#define MAX_DIMENSION ((size_t)INT32_MAX)
enum { SPARSE_SLACK = 64 };

/* The indices below `size` are dealt to `parts` holders in turn, `run` at a time. A dense matrix is
 * dealt in one round, so that each share is contiguous. */
typedef struct share {
    size_t size, run, part, parts;
} share;

static inline share whole_share(size_t size) { return (share){size, size, 0, 1}; }

static inline size_t share_count(const share *s) {
    size_t round = s->run * s->parts, rest = s->size % round, before = s->part * s->run;
    return s->size / round * s->run + (rest > before ? smaller(rest - before, s->run) : 0);
}

static inline size_t share_global(const share *s, size_t local) {
    return (local / s->run * s->parts + s->part) * s->run + local % s->run;
}

/* Whether the share has this index, and where. */
static inline bool share_find(const share *s, size_t global, size_t *local) {
    *local = global;
    if (s->parts == 1) return true;
    uint32_t index = (uint32_t)global, run = (uint32_t)s->run, parts = (uint32_t)s->parts;
    uint32_t turn = index / run;
    *local = (size_t)(turn / parts) * run + index % run;
    return turn % parts == s->part;
}

typedef struct matrix_block {
    share rows, columns;
    bool sparse;
    bool by_columns; /* a line is a column */
    bool borrowed;   /* `values` is the caller's */
    covey_type type; /* COVEY_F32 or COVEY_F64, or COVEY_U8 when dense */
    void *values;
    size_t stride;       /* dense */
    size_t *starts;      /* sparse, with no repeats and no zeros */
    uint32_t *indices;   /* with SPARSE_SLACK spare */
    double largest_read; /* tells whether the values were beyond the range of `type` */
    covey_names row_names, column_names;
    char columns_taken[COVEY_COLUMNS_TEXT_BYTES];
} matrix_block;

static inline const share *block_lines(const matrix_block *block) {
    return block->by_columns ? &block->columns : &block->rows;
}

static inline const share *block_across(const matrix_block *block) {
    return block->by_columns ? &block->rows : &block->columns;
}

static inline void block_note_value(matrix_block *block, double value) {
    if (value > block->largest_read && value < INFINITY) block->largest_read = value;
}

/* Sets `count` elements of a dense block of reals, from element `at` on. */
void block_store(matrix_block *block, size_t at, const double *values, size_t count);
void block_free(matrix_block *block);

/* Element i of an array of any alignment; not for 16-bit floats. */
static inline double element_get(const void *array, covey_type type, size_t i) {
#define ELEMENT_CASE(code, c_type)                                                                 \
    case code: {                                                                                   \
        c_type element;                                                                            \
        memcpy(&element, (const char *)array + i * sizeof element, sizeof element);                \
        return (double)element;                                                                    \
    }
    switch (type) {
        ELEMENT_CASE(COVEY_I8, int8_t)
        ELEMENT_CASE(COVEY_U8, uint8_t)
        ELEMENT_CASE(COVEY_I16, int16_t)
        ELEMENT_CASE(COVEY_U16, uint16_t)
        ELEMENT_CASE(COVEY_I32, int32_t)
        ELEMENT_CASE(COVEY_U32, uint32_t)
        ELEMENT_CASE(COVEY_I64, int64_t)
        ELEMENT_CASE(COVEY_U64, uint64_t)
        ELEMENT_CASE(COVEY_F32, float)
    default: ELEMENT_CASE(COVEY_F64, double)
    }
#undef ELEMENT_CASE
}

/* Entry (row, column) of a dense covey_matrix. */
static inline double matrix_get(const covey_matrix *matrix, size_t row, size_t column) {
    bool by_rows = matrix->layout == COVEY_DENSE_ROWS;
    size_t stride = matrix->stride ? matrix->stride : by_rows ? matrix->columns : matrix->rows;
    return element_get(matrix->values, matrix->type,
                       by_rows ? row * stride + column : column * stride + row);
}

typedef struct block_request {
    covey_type real;  /* how to hold values, but a file of bytes stays bytes unless `all_dense` */
    bool all_dense;   /* hold a sparse file densely */
    bool names;       /* keep them */
    bool nonnegative; /* have text formats refuse a negative value, since they can name its line */
    covey_table_options table;
    const covey_names *columns; /* for a format that does not list them; may be empty or NULL */
    const char *held_path;      /* if not NULL, where a pipe's data is to be had */
    /* Given a block with whole shares, narrows them, and for a sparse one sets `by_columns`. */
    void (*plan)(matrix_block *block, const void *context);
    const void *context;
    size_t host_ranks; /* how many such blocks are known to share this machine's memory */
} block_request;

/* A reader begins, adds entries and finishes; it may stop at any point and call builder_finish
 * with its failure. */
typedef struct block_builder {
    const block_request *request;
    matrix_block *block;
    size_t count, room, last_line; /* of sparse entries */
    covey_status status;           /* once there is no more room, entries are dropped */
    bool unordered;
    uint32_t *lines; /* each entry's, filled in only once they are unordered */
} block_builder;

covey_status builder_begin_dense(block_builder *builder, size_t rows, size_t columns,
                                 bool by_columns, bool bytes);
covey_status builder_begin_sparse(block_builder *builder, size_t rows, size_t columns,
                                  size_t most_entries);
covey_status builder_finish(block_builder *builder, covey_status status);

bool builder_make_room(block_builder *builder);
void builder_lose_order(block_builder *builder);

/* Adds to the entry at this line and place of the block. */
static inline void builder_put(block_builder *builder, size_t line, size_t place, double value) {
    matrix_block *block = builder->block;
    if (value == 0) return;
    block_note_value(block, value);
    size_t at = line * block->stride + place;
    if (block->sparse) {
        if (line < builder->last_line && !builder->unordered) builder_lose_order(builder);
        if (builder->count == builder->room && !builder_make_room(builder)) return;
        builder->last_line = line;
        at = builder->count++;
        if (builder->unordered) builder->lines[at] = (uint32_t)line;
        block->starts[line + 1]++;
        block->indices[at] = (uint32_t)place;
    } else if (builder->request->all_dense) {
        value += element_get(block->values, block->type, at);
    }
    if (block->type == COVEY_F32)
        ((float *)block->values)[at] = (float)value;
    else
        ((double *)block->values)[at] = value;
}

/* Adds to an entry of the whole matrix, if it is in the block. */
static inline void builder_add(block_builder *builder, size_t row, size_t column, double value) {
    const matrix_block *block = builder->block;
    if (!share_find(&block->rows, row, &row) || !share_find(&block->columns, column, &column))
        return;
    builder_put(builder, block->by_columns ? column : row, block->by_columns ? row : column, value);
}

covey_status block_read(const char *path, const block_request *request, matrix_block *block);

covey_status check_dense_matrix(const covey_matrix *matrix, const char *name);

/* Borrows a dense matrix's block, and copies a sparse one's. */
covey_status block_take(const covey_matrix *matrix, const block_request *request,
                        matrix_block *block);

#endif
