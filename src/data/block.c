#include "data/block.h"

#include "data/names.h"
#include "data/stream.h"

#include <float.h>

void block_store(matrix_block *block, size_t at, const double *values, size_t count) {
    if (block->type == COVEY_F64) {
        memcpy((double *)block->values + at, values, count * sizeof *values);
        return;
    }
    float *to = (float *)block->values + at;
    int infinite = 0;
    for (size_t i = 0; i < count; i++) {
        to[i] = (float)values[i];
        infinite |= to[i] > FLT_MAX;
    }
    /* The exact figure matters only at the edges of f32's range. */
    if (infinite || block->largest_read < 1)
        for (size_t i = 0; i < count; i++) block_note_value(block, values[i]);
}

void block_free(matrix_block *block) {
    if (!block->borrowed) array_free(block->values);
    array_free(block->starts);
    array_free(block->indices);
    names_free(&block->row_names);
    names_free(&block->column_names);
    *block = (matrix_block){0};
}

static covey_status plan_block(const block_request *request, size_t rows, size_t columns,
                               matrix_block *block) {
    if (!rows || !columns) return BAD_DATA("the matrix is empty: %zu by %zu", rows, columns);
    if (rows > MAX_DIMENSION || columns > MAX_DIMENSION)
        return BAD_DATA("the matrix is %zu by %zu, and a side is limited to %zu", rows, columns,
                        MAX_DIMENSION);
    block->rows = whole_share(rows);
    block->columns = whole_share(columns);
    if (request->plan) request->plan(block, request->context);
    return COVEY_OK;
}

static covey_status check_block_memory(const block_request *request, double bytes) {
    return check_memory(bytes * (double)(request->host_ranks ? request->host_ranks : 1),
                        "the matrix");
}

covey_status builder_begin_dense(block_builder *builder, size_t rows, size_t columns,
                                 bool by_columns, bool bytes) {
    const block_request *request = builder->request;
    matrix_block *block = builder->block;
    block->by_columns = by_columns;
    block->type = bytes && !request->all_dense ? COVEY_U8 : request->real;
    COVEY_TRY(plan_block(request, rows, columns, block));
    block->stride = share_count(block_across(block));
    size_t count = share_count(block_lines(block)) * block->stride;
    size_t size = covey_type_size(block->type);
    COVEY_TRY(check_block_memory(request, (double)count * (double)size));
    return array_alloc(&block->values, count, size);
}

covey_status builder_begin_sparse(block_builder *builder, size_t rows, size_t columns,
                                  size_t most_entries) {
    const block_request *request = builder->request;
    if (request->all_dense) return builder_begin_dense(builder, rows, columns, false, false);
    matrix_block *block = builder->block;
    block->sparse = true;
    block->type = request->real;
    COVEY_TRY(plan_block(request, rows, columns, block));
    size_t size = covey_type_size(block->type), lines = share_count(block_lines(block));
    double entries = (double)most_entries / (double)(block->rows.parts * block->columns.parts);
    /* Even with no entries, each line needs a start, and each index a line of some factor. */
    double axes = 16 * (double)lines + 32 * (double)share_count(block_across(block));
    COVEY_TRY(check_block_memory(request, entries * (double)(4 + size) + axes));
    /* Any number of the entries may fall in this block. */
    COVEY_TRY(array_reserve(&builder->lines, most_entries, sizeof *builder->lines));
    COVEY_TRY(array_reserve(&block->indices, most_entries + SPARSE_SLACK, sizeof *block->indices));
    COVEY_TRY(array_reserve(&block->values, most_entries, size));
    return array_alloc(&block->starts, lines + 1, sizeof *block->starts);
}

static covey_status claim_entries(const block_builder *builder, size_t count) {
    const matrix_block *block = builder->block;
    if (builder->unordered) COVEY_TRY(array_claim(builder->lines, count, sizeof *builder->lines));
    COVEY_TRY(array_claim(block->indices, count, sizeof *block->indices));
    return array_claim(block->values, count, covey_type_size(block->type));
}

bool builder_make_room(block_builder *builder) {
    enum { STEP = 1 << 15 };
    if (builder->status == COVEY_OK)
        builder->status = claim_entries(builder, builder->count + STEP);
    builder->room = builder->count + (builder->status == COVEY_OK ? STEP : 0);
    return builder->status == COVEY_OK;
}

/* Until the builder finishes, starts[line + 1] counts that line's entries. */
void builder_lose_order(block_builder *builder) {
    builder->unordered = true;
    if (!builder_make_room(builder)) return;
    for (size_t line = 0, e = 0; e < builder->count; line++)
        for (size_t end = e + builder->block->starts[line + 1]; e < end; e++)
            builder->lines[e] = (uint32_t)line;
}

/* A counting sort by line, of one array at a time so that only one is ever held twice. */
static covey_status sort_by_line(block_builder *builder, size_t lines, void **array, size_t size) {
    size_t *next = builder->block->starts;
    char *sorted;
    COVEY_TRY(array_alloc(&sorted, builder->count + SPARSE_SLACK, size));
    const char *from = *array;
    if (size == 4)
        for (size_t e = 0; e < builder->count; e++)
            memcpy(sorted + 4 * next[builder->lines[e]]++, from + 4 * e, 4);
    else
        for (size_t e = 0; e < builder->count; e++)
            memcpy(sorted + 8 * next[builder->lines[e]]++, from + 8 * e, 8);
    memmove(next + 1, next, lines * sizeof *next);
    next[0] = 0;
    array_free(*array);
    *array = sorted;
    return COVEY_OK;
}

static bool may_repeat(const matrix_block *block, size_t lines) {
    for (size_t line = 0; line < lines; line++) {
        bool rising = true, falling = true;
        for (size_t e = block->starts[line] + 1; e < block->starts[line + 1]; e++) {
            rising &= block->indices[e] > block->indices[e - 1];
            falling &= block->indices[e] < block->indices[e - 1];
        }
        if (!rising && !falling) return true;
    }
    return false;
}

static covey_status add_up_repeats(matrix_block *block, size_t lines) {
    size_t *seen; /* one past where each index was last kept */
    COVEY_TRY(array_alloc(&seen, share_count(block_across(block)), sizeof *seen));
    size_t kept = 0;
    for (size_t line = 0, e = 0; line < lines; line++) {
        for (size_t first = kept; e < block->starts[line + 1]; e++) {
            uint32_t index = block->indices[e];
            double value = element_get(block->values, block->type, e);
            if (seen[index] > first) {
                value += element_get(block->values, block->type, seen[index] - 1);
            } else {
                block->indices[kept] = index;
                seen[index] = ++kept;
            }
            if (block->type == COVEY_F32)
                ((float *)block->values)[seen[index] - 1] = (float)value;
            else
                ((double *)block->values)[seen[index] - 1] = value;
        }
        block->starts[line + 1] = kept;
    }
    array_free(seen);
    return COVEY_OK;
}

static covey_status compress(block_builder *builder) {
    matrix_block *block = builder->block;
    size_t lines = share_count(block_lines(block));

    for (size_t line = 0; line < lines; line++) block->starts[line + 1] += block->starts[line];
    if (builder->unordered) {
        void *indices = block->indices;
        COVEY_TRY(sort_by_line(builder, lines, &indices, sizeof *block->indices));
        block->indices = indices;
        COVEY_TRY(sort_by_line(builder, lines, &block->values, covey_type_size(block->type)));
    }
    return may_repeat(block, lines) ? add_up_repeats(block, lines) : COVEY_OK;
}

covey_status builder_finish(block_builder *builder, covey_status status) {
    matrix_block *block = builder->block;
    if (status == COVEY_OK) status = builder->status;
    if (status == COVEY_OK && builder->lines) status = compress(builder);
    array_free(builder->lines);
    if (status != COVEY_OK) block_free(block);
    return status;
}

static covey_status copy_sparse(block_builder *builder, const covey_matrix *matrix) {
    bool by_rows = matrix->layout == COVEY_SPARSE_ROWS;
    size_t lines = by_rows ? matrix->rows : matrix->columns;
    double across = (double)(by_rows ? matrix->columns : matrix->rows);
    if (!matrix->starts || matrix->start_type > COVEY_U64 || matrix->index_type > COVEY_U64 ||
        matrix->type == COVEY_F16 || matrix->type == COVEY_BF16 || matrix->type > COVEY_F64)
        return covey_set_error(COVEY_ERR_ARGUMENT,
                               "a sparse matrix needs integer starts and indices, and values that "
                               "are integers, f32 or f64");
    double entries = 0;
    for (size_t line = 0; line <= lines; line++) {
        double start = element_get(matrix->starts, matrix->start_type, line);
        if (start < entries) return BAD_DATA("the sparse matrix's starts fall at line %zu", line);
        entries = start;
    }
    if (entries > 0 && (!matrix->values || !matrix->indices))
        return covey_set_error(COVEY_ERR_ARGUMENT, "the sparse matrix has no values or indices");
    COVEY_TRY(builder_begin_sparse(builder, matrix->rows, matrix->columns, (size_t)entries));
    const share *held = by_rows ? &builder->block->rows : &builder->block->columns;
    for (size_t local = 0, count = share_count(held); local < count; local++) {
        size_t line = share_global(held, local);
        size_t end = (size_t)element_get(matrix->starts, matrix->start_type, line + 1);
        for (size_t e = (size_t)element_get(matrix->starts, matrix->start_type, line); e < end;
             e++) {
            double index = element_get(matrix->indices, matrix->index_type, e);
            if (index < 0 || index >= across)
                return BAD_DATA("the sparse matrix's entry %zu has index %.0f, outside 0 to %.0f",
                                e, index, across - 1);
            builder_add(builder, by_rows ? line : (size_t)index, by_rows ? (size_t)index : line,
                        element_get(matrix->values, matrix->type, e));
        }
    }
    return COVEY_OK;
}

covey_status check_dense_matrix(const covey_matrix *matrix, const char *name) {
    size_t length = matrix->layout == COVEY_DENSE_ROWS ? matrix->columns : matrix->rows;
    bool dense = matrix->layout == COVEY_DENSE_ROWS || matrix->layout == COVEY_DENSE_COLUMNS;
    bool typed = matrix->type == COVEY_U8 || matrix->type == COVEY_F32 || matrix->type == COVEY_F64;
    if (dense && typed && matrix->values && (!matrix->stride || matrix->stride >= length))
        return COVEY_OK;
    return covey_set_error(COVEY_ERR_ARGUMENT,
                           "%s needs a dense layout, values of u8, f32 or f64, and a stride of 0 "
                           "or at least a line's length",
                           name);
}

covey_status block_take(const covey_matrix *matrix, const block_request *request,
                        matrix_block *block) {
    *block = (matrix_block){0};
    if (matrix->layout == COVEY_SPARSE_ROWS || matrix->layout == COVEY_SPARSE_COLUMNS) {
        block_builder builder = {.request = request, .block = block};
        return builder_finish(&builder, copy_sparse(&builder, matrix));
    }
    COVEY_TRY(check_dense_matrix(matrix, "the matrix"));
    block->by_columns = matrix->layout == COVEY_DENSE_COLUMNS;
    block->borrowed = true;
    block->type = matrix->type;
    COVEY_TRY(plan_block(request, matrix->rows, matrix->columns, block));
    const share *lines = block_lines(block), *across = block_across(block);
    block->stride = matrix->stride ? matrix->stride : across->size;
    size_t first = 0;
    if (share_count(lines) && share_count(across))
        first = share_global(lines, 0) * block->stride + share_global(across, 0);
    block->values = (char *)matrix->values + first * covey_type_size(matrix->type);
    return COVEY_OK;
}
