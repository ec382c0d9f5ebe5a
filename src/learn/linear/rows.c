/* Examples from a matrix in the caller's memory. */
#include "data/stream.h"
#include "learn/linear/parse.h"

#include <math.h>

enum { BATCH_BYTES = 64 << 10, PREFETCH_BYTES = 4096, CACHE_LINE = 64 };
enum { ENTRY_BYTES = sizeof(uint32_t) + sizeof(float) }; /* in a record */

/* In a dense matrix a value is large only from here on, since remainders slow a row down. */
#define HUGE_VALUE 0x1p22F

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

size_t count_entries(const covey_matrix *matrix) {
    if (matrix->layout != COVEY_SPARSE_ROWS) return matrix->rows * matrix->columns;
    return index_at(matrix->starts, matrix->start_type, matrix->rows);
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

/* The CPU's own prefetcher falls behind on reads as short as a sparse row's. */
static void prefetch_ahead(const void *array, size_t size, row_view view) {
    uintptr_t from = (uintptr_t)array + view.first * size + PREFETCH_BYTES;
    for (size_t at = 0; at < smaller(view.count * size, PREFETCH_BYTES); at += CACHE_LINE)
        __builtin_prefetch((const void *)(from + at));
}

static void copy_values(const draft *example, const covey_matrix *matrix, row_view view) {
    float *to = example->read.values;
    if (matrix->type == COVEY_F64 && view.step == 1)
        example->kernels->narrow_values((const double *)matrix->values + view.first, view.count,
                                        to);
    else if (matrix->type == COVEY_F32 && view.step == 1)
        memcpy(to, (const float *)matrix->values + view.first, view.count * sizeof *to);
    else
        for (size_t i = 0; i < view.count; i++)
            to[i] = (float)element(matrix->values, matrix->type, view.first + i * view.step);
}

/* An index that is negative or too large comes out as no less than column_limit. */
static void copy_columns(const covey_matrix *matrix, row_view view, uint32_t *to) {
    if (matrix->layout != COVEY_SPARSE_ROWS)
        for (uint32_t i = 0; i < (uint32_t)view.count; i++) to[i] = i;
    else if (covey_type_size(matrix->index_type) == sizeof *to)
        memcpy(to, (const uint32_t *)matrix->indices + view.first, view.count * sizeof *to);
    else
        for (size_t i = 0; i < view.count; i++)
            to[i] =
                (uint32_t)smaller(((const uint64_t *)matrix->indices)[view.first + i], UINT32_MAX);
}

static uint32_t column_limit(const covey_matrix *matrix) {
    bool is_signed = matrix->layout == COVEY_SPARSE_ROWS && matrix->index_type == COVEY_I32;
    return (uint32_t)smaller(matrix->columns, is_signed ? (size_t)INT32_MAX + 1 : UINT32_MAX);
}

/* What holds for all rows of a matrix. */
typedef struct row_rules {
    column_swap swap;
    plain_limits limits;
    size_t value_size, index_size;
    const bool *narrow;    /* by column, if a dense matrix has remainders to keep */
    size_t direct_entries; /* rows within these first entries may be copied directly */
} row_rules;

/* Finds what is wrong with a row that is not plain, or else drops its zeros and notes the
 * remainders of its large values and narrow columns. */
static covey_status sift_entries(draft *example, const covey_matrix *matrix, row_view view,
                                 const row_rules *rules) {
    const bool *narrow = rules->narrow;
    const feature_columns to = example->read;
    uint32_t count = 0, limit = column_limit(matrix);
    for (size_t i = 0; i < view.count; i++) {
        float value = to.values[count] = to.values[i];
        uint32_t column = to.hashes[count] = to.hashes[i];
        if (column >= limit) return BAD_DATA("a column's index is out of range");
        if (!(fabsf(value) <= MAX_VALUE))
            return BAD_DATA("column %u holds %g, not a number from -1e19 to 1e19", column,
                            element(matrix->values, matrix->type, view.first + i * view.step));
        if (example->keep_remainders && value != 0 &&
            ((narrow && narrow[column]) || fabsf(value) > rules->limits.largest))
            COVEY_TRY(draft_note_remainder(
                example, count, element(matrix->values, matrix->type, view.first + i * view.step)));
        count += value != 0;
    }
    example->head.count = count;
    return COVEY_OK;
}

static covey_status name_columns(draft *example) {
    example->names.size = 0;
    for (size_t i = 0; i < example->head.count; i++) {
        char name[16];
        int length = snprintf(name, sizeof name, "%u", example->read.hashes[i]);
        example->read.names[i] = (uint32_t)example->names.size;
        COVEY_TRY(buffer_append(&example->names, name, (size_t)length + 1));
    }
    return COVEY_OK;
}

static bool are_near(const double seen[3]) {
    double span = fmax(fabs(seen[0] - seen[1]), fabs(seen[0] - seen[2])), size = fabs(seen[0]);
    return span < size / 8192 && (span > 0 || size >= LARGE_VALUE);
}

/* Marks the columns of a dense matrix that seem to vary little for their size, from three rows. The
 * mark after the last tells whether there is any. */
static covey_status find_narrow_columns(const covey_matrix *matrix, buffer *marks) {
    row_view views[3];
    for (size_t i = 0; i < 3; i++)
        COVEY_TRY(view_row(matrix, (matrix->rows - 1) * i / 2, &views[i]));
    COVEY_TRY(buffer_reserve(marks, matrix->columns + 1));
    bool *narrow = (bool *)marks->bytes, any = false;
    for (size_t column = 0; column < matrix->columns; column++) {
        double seen[3];
        for (size_t i = 0; i < 3; i++)
            seen[i] =
                element(matrix->values, matrix->type, views[i].first + column * views[i].step);
        any |= narrow[column] = matrix->rows < 3 || are_near(seen);
    }
    narrow[matrix->columns] = any;
    marks->size = matrix->columns + 1;
    return COVEY_OK;
}

static bool has_remainders(const draft *example, const covey_matrix *matrix) {
    return example->keep_remainders && matrix->type != COVEY_F32 &&
           covey_type_size(matrix->type) >= 4;
}

static row_rules rules_for(const parser *self, const covey_matrix *matrix) {
    const draft *example = &self->draft;
    const covey_linear_features *features = example->features;
    row_rules rules = {.swap = column_swap_of(features)};
    uint32_t special = features->no_constant ? UINT32_MAX : rules.swap.column;
    rules.limits = (plain_limits){column_limit(matrix), special, MAX_VALUE};
    rules.narrow = (const bool *)self->narrow_columns.bytes;
    if (has_remainders(example, matrix))
        rules.limits.largest = rules.narrow ? HUGE_VALUE : LARGE_VALUE;
    if (matrix->layout != COVEY_SPARSE_ROWS) return rules;
    rules.value_size = covey_type_size(matrix->type);
    rules.index_size = covey_type_size(matrix->index_type);
    if ((matrix->type == COVEY_F32 || matrix->type == COVEY_F64) &&
        rules.index_size == sizeof(uint32_t) && matrix->columns <= example->last_place &&
        !example->keep_names && !example->has_ngrams && !example->keeps_runs &&
        count_entries(matrix) > MAX_LANES)
        rules.direct_entries = count_entries(matrix) - MAX_LANES;
    return rules;
}

static uint32_t count_valued(const float *values, uint32_t count) {
    while (count && values[count - 1] == 1) count--;
    return count;
}

/* The usual sparse row goes from the matrix to its record in one pass, without the draft's copies.
 * Returns whether this was one. `out` has room for it. */
static bool add_directly(const draft *example, const covey_matrix *matrix, const row_rules *rules,
                         row_view view, buffer *out) {
    const uint32_t *columns = (const uint32_t *)matrix->indices + view.first;
    uint32_t count = (uint32_t)view.count;
    if (count >= LEAST_DENSE && columns[count - 1] - columns[0] == count - 1) return false;
    record *to = (record *)(out->bytes + out->size);
    row_kind kind = example->kernels->copy_row(
        columns, (const char *)matrix->values + view.first * rules->value_size,
        matrix->type == COVEY_F64, count, rules->limits, record_hashes(to));
    if (kind == ROW_ODD) return false;
    *to = example->head;
    to->count = count;
    to->valued = count_valued(record_values(to), count);
    to->order = kind == ROW_RISING ? UNREPEATED : ANY_HASHES;
    out->size += record_bytes(to);
    batch_in(out)->examples++;
    return true;
}

static covey_status add_by_draft(draft *example, const covey_matrix *matrix, const row_rules *rules,
                                 row_view view, buffer *out) {
    record *head = &example->head;
    COVEY_TRY(columns_reserve(&example->read, view.count));
    uint32_t *hashes = example->read.hashes;
    if (view.count) {
        copy_values(example, matrix, view);
        copy_columns(matrix, view, hashes);
    }
    head->count = (uint32_t)view.count;
    bool plain =
        !(rules->narrow && rules->narrow[matrix->columns]) &&
        example->kernels->row_is_plain(hashes, example->read.values, head->count, rules->limits);
    if (!plain) COVEY_TRY(sift_entries(example, matrix, view, rules));
    head->valued = count_valued(example->read.values, head->count);
    memset(example->read.groups, ' ', head->count);
    if (example->keep_names) COVEY_TRY(name_columns(example));
    const column_swap swap = rules->swap;
    for (size_t i = 0, count = head->count; !plain && swap.column < matrix->columns && i < count;
         i++)
        hashes[i] = column_hash(swap, hashes[i]);
    return draft_emit(example, out);
}

static covey_status add_row(draft *example, const covey_linear_data *data, const row_rules *rules,
                            size_t row, buffer *out) {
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
    if (matrix->layout == COVEY_SPARSE_ROWS) {
        prefetch_ahead(matrix->values, rules->value_size, view);
        prefetch_ahead(matrix->indices, rules->index_size, view);
    }
    if (view.count && view.first + view.count <= rules->direct_entries) {
        COVEY_TRY(buffer_reserve(out, out->size + sizeof(record) + view.count * ENTRY_BYTES));
        if (add_directly(example, matrix, rules, view, out)) return COVEY_OK;
    }
    return add_by_draft(example, matrix, rules, view, out);
}

row_range next_rows(const covey_matrix *matrix, row_range rows) {
    rows.first = rows.end;
    for (size_t bytes = 0; rows.end < matrix->rows && bytes < BATCH_BYTES; rows.end++) {
        size_t count = matrix->columns;
        if (matrix->layout == COVEY_SPARSE_ROWS)
            count = index_at(matrix->starts, matrix->start_type, rows.end + 1) -
                    index_at(matrix->starts, matrix->start_type, rows.end);
        bytes += sizeof(record) + smaller(count, BATCH_BYTES) * ENTRY_BYTES;
    }
    return rows;
}

covey_status parse_rows(parser *self, const covey_linear_data *data, row_range rows, buffer *out) {
    COVEY_TRY(batch_begin(out));
    batch_in(out)->first_line = rows.first;
    if (data->matrix->layout != COVEY_SPARSE_ROWS && has_remainders(&self->draft, data->matrix) &&
        !self->narrow_columns.size && data->matrix->columns <= COVEY_LINEAR_MAX_FEATURES)
        COVEY_TRY(find_narrow_columns(data->matrix, &self->narrow_columns));
    const row_rules rules = rules_for(self, data->matrix);
    for (size_t row = rows.first; row < rows.end; row++) {
        covey_status status = add_row(&self->draft, data, &rules, row, out);
        if (status != COVEY_OK) return covey_set_error(status, "row %zu: %s", row, covey_error());
    }
    batch_end(out);
    return COVEY_OK;
}
