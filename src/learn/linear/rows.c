/* Examples from a matrix in the caller's memory. */
#include "data/stream.h"
#include "learn/linear/hash.h"
#include "learn/linear/parse.h"

#include <math.h>

enum { BATCH_BYTES = 128 << 10 };

uint32_t column_hash(size_t column) { return (uint32_t)column + (column >= CONSTANT_HASH); }

static inline __attribute__((always_inline)) double element(const void *array, covey_type type,
                                                            size_t i) {
    switch (type) {
    case COVEY_I8: return ((const int8_t *)array)[i];
    case COVEY_U8: return ((const uint8_t *)array)[i];
    case COVEY_I16: return ((const int16_t *)array)[i];
    case COVEY_U16: return ((const uint16_t *)array)[i];
    case COVEY_I32: return ((const int32_t *)array)[i];
    case COVEY_U32: return ((const uint32_t *)array)[i];
    case COVEY_I64: return (double)((const int64_t *)array)[i];
    case COVEY_U64: return (double)((const uint64_t *)array)[i];
    case COVEY_F32: return ((const float *)array)[i];
    default: return ((const double *)array)[i];
    }
}

/* A negative index comes out too large. */
static inline size_t index_at(const void *array, covey_type type, size_t i) {
    if (type == COVEY_I32) return (size_t)((const int32_t *)array)[i];
    return type == COVEY_U32 ? ((const uint32_t *)array)[i] : ((const uint64_t *)array)[i];
}

static bool is_index_type(covey_type type) { return type >= COVEY_I32 && type <= COVEY_U64; }

covey_status check_matrix(const covey_matrix *matrix) {
    const char *problem = NULL;
    bool sparse = matrix->layout == COVEY_SPARSE_ROWS;
    size_t line = matrix->layout == COVEY_DENSE_ROWS ? matrix->columns : matrix->rows;
    if ((unsigned)matrix->layout > COVEY_SPARSE_ROWS)
        problem = "the matrix must be dense, or sparse by rows (CSR)";
    else if ((unsigned)matrix->type > COVEY_F64 || matrix->type == COVEY_F16 ||
             matrix->type == COVEY_BF16)
        problem = "the matrix must hold integers, or floats of 32 or 64 bits";
    else if (sparse && (!is_index_type(matrix->start_type) || !is_index_type(matrix->index_type)))
        problem = "the matrix's indices must be integers of 32 or 64 bits";
    else if (sparse ? !matrix->starts : !matrix->values && matrix->rows && matrix->columns)
        problem = "the matrix has no values";
    else if (!sparse && matrix->stride && matrix->stride < line)
        problem = "the matrix's stride is less than a line";
    else if (matrix->columns >= UINT32_MAX)
        problem = "the matrix has 2^32 columns or more";
    return problem ? covey_set_error(COVEY_ERR_ARGUMENT, "%s", problem) : COVEY_OK;
}

/* Where a row's entries lie in the matrix's values. */
typedef struct row_view {
    size_t first, step, count;
} row_view;

static covey_status view_row(const covey_matrix *matrix, size_t row, row_view *view) {
    if (matrix->layout == COVEY_DENSE_ROWS) {
        size_t stride = matrix->stride ? matrix->stride : matrix->columns;
        *view = (row_view){row * stride, 1, matrix->columns};
    } else if (matrix->layout == COVEY_DENSE_COLUMNS) {
        *view = (row_view){row, matrix->stride ? matrix->stride : matrix->rows, matrix->columns};
    } else {
        size_t first = index_at(matrix->starts, matrix->start_type, row);
        size_t end = index_at(matrix->starts, matrix->start_type, row + 1);
        size_t total = index_at(matrix->starts, matrix->start_type, matrix->rows);
        if (first > end || end > total || total > PTRDIFF_MAX)
            return BAD_DATA("the rows' starts do not rise");
        *view = (row_view){first, 1, end - first};
    }
    if (view->count <= COVEY_LINEAR_MAX_FEATURES) return COVEY_OK;
    return BAD_DATA("the row has over %d entries", COVEY_LINEAR_MAX_FEATURES);
}

static inline __attribute__((always_inline)) covey_status
copy_entries(draft *example, const covey_matrix matrix, covey_type type, row_view view) {
    const feature_columns to = example->read;
    uint32_t count = 0, valued = 0;
    for (size_t i = 0; i < view.count; i++) {
        size_t at = view.first + i * view.step;
        size_t column = matrix.layout == COVEY_SPARSE_ROWS
                            ? index_at(matrix.indices, matrix.index_type, at)
                            : i;
        double exact = element(matrix.values, type, at);
        if (column >= matrix.columns) return BAD_DATA("a column's index is out of range");
        if (!(fabs(exact) <= MAX_VALUE))
            return BAD_DATA("column %zu holds %g, not a number from -1e19 to 1e19", column, exact);
        float value = to.values[count] = (float)exact;
        to.hashes[count] = column_hash(column);
        count += value != 0;
        valued = value != 1 && value != 0 ? count : valued;
    }
    example->head.count = count;
    example->head.valued = valued;
    return COVEY_OK;
}

static covey_status name_columns(draft *example) {
    example->names.size = 0;
    for (size_t i = 0; i < example->head.count; i++) {
        char name[16];
        uint32_t hash = example->read.hashes[i];
        int length = snprintf(name, sizeof name, "%u", hash - (hash > CONSTANT_HASH));
        example->read.names[i] = (uint32_t)example->names.size;
        COVEY_TRY(buffer_append(&example->names, name, (size_t)length + 1));
    }
    return COVEY_OK;
}

static covey_status add_row(draft *example, const covey_linear_data *data, size_t row,
                            buffer *out) {
    const covey_matrix *matrix = data->matrix;
    record *head = &example->head;
    *head = (record){.label = data->labels ? (float)data->labels[row] : NAN,
                     .importance = data->importances ? (float)data->importances[row] : 1,
                     .line = ++batch_in(out)->lines};
    uint32_t classes = example->features->classes;
    if (classes && (head->label < 0 || head->label >= (float)classes))
        return BAD_DATA("the label is %g, and the classes are 0 to %u", head->label, classes - 1);
    COVEY_TRY(draft_check_head(example));
    row_view view;
    COVEY_TRY(view_row(matrix, row, &view));
    if (example->features->ignored[' ']) view.count = 0;
    COVEY_TRY(columns_reserve(&example->read, view.count));
    COVEY_TRY(matrix->type == COVEY_F64   ? copy_entries(example, *matrix, COVEY_F64, view)
              : matrix->type == COVEY_F32 ? copy_entries(example, *matrix, COVEY_F32, view)
                                          : copy_entries(example, *matrix, matrix->type, view));
    memset(example->read.groups, ' ', head->count);
    if (example->keep_names) COVEY_TRY(name_columns(example));
    return draft_emit(example, out);
}

row_range next_rows(const covey_matrix *matrix, row_range rows) {
    rows.first = rows.end;
    for (size_t bytes = 0; rows.end < matrix->rows && bytes < BATCH_BYTES; rows.end++) {
        size_t count = matrix->columns;
        if (matrix->layout == COVEY_SPARSE_ROWS)
            count = index_at(matrix->starts, matrix->start_type, rows.end + 1) -
                    index_at(matrix->starts, matrix->start_type, rows.end);
        bytes += sizeof(record) + smaller(count, BATCH_BYTES) * (sizeof(uint32_t) + sizeof(float));
    }
    return rows;
}

covey_status parse_rows(parser *self, const covey_linear_data *data, row_range rows, buffer *out) {
    COVEY_TRY(batch_begin(out));
    batch_in(out)->first_line = rows.first;
    for (size_t row = rows.first; row < rows.end; row++) {
        covey_status status = add_row(&self->draft, data, row, out);
        if (status != COVEY_OK) return covey_set_error(status, "row %zu: %s", row, covey_error());
    }
    batch_end(out);
    return COVEY_OK;
}
