#include "data/row_array.h"

#include "data/formats.h"

enum { MAX_ARRAY_COLUMNS = 512 }; /* an array in Fortran order takes a stream for each */

typedef struct array_rows {
    char *path;
    raw_array array;
    stream *streams[MAX_ARRAY_COLUMNS];
    double *chunk; /* in the array's order */
    size_t chunk_first, chunk_rows;
    size_t given; /* rows so far */
} array_rows;

static covey_status start_array(row_reader *reader) {
    array_rows *self = reader->state;
    const raw_array *array = &self->array;
    self->given = self->chunk_first = self->chunk_rows = 0;
    for (size_t i = 0; i < (array->by_columns ? array->shape[1] : 1); i++) {
        raw_array again;
        stream_close(self->streams[i]);
        COVEY_TRY(stream_open(self->path, &self->streams[i]));
        COVEY_TRY(read_npy_header(self->streams[i], &again));
        if (again.count != array->count || again.type != array->type) return rows_changed();
        COVEY_TRY(
            stream_skip(self->streams[i], i * array->shape[0] * covey_type_size(array->type)));
    }
    return COVEY_OK;
}

static covey_status read_chunk(array_rows *self) {
    const raw_array *array = &self->array;
    const size_t width = array->shape[1], streams = array->by_columns ? width : 1;
    self->chunk_first = self->given;
    self->chunk_rows = smaller(RAW_CHUNK / width, array->shape[0] - self->given);
    const size_t run = self->chunk_rows * width / streams;
    for (size_t i = 0; i < streams; i++)
        COVEY_TRY(read_raw_values(self->streams[i], array, run, self->chunk + i * run));
    return self->chunk_rows ? COVEY_OK : stream_verify(self->streams[streams - 1]);
}

static covey_status next_of_array(row_reader *reader, double *values, row_label *label) {
    array_rows *self = reader->state;
    size_t *line = &reader->row.line;
    *line = 0;
    if (self->given == self->chunk_first + self->chunk_rows) COVEY_TRY(read_chunk(self));
    if (!self->chunk_rows) return COVEY_OK;
    const bool by_columns = self->array.by_columns;
    const size_t step = by_columns ? self->chunk_rows : 1;
    const double *row =
        self->chunk + (self->given - self->chunk_first) * (by_columns ? 1 : reader->columns.width);
    *line = ++self->given;
    for (size_t i = 0; i < reader->chosen_count; i++)
        if (!isfinite(values[i] = row[reader->chosen[i] * step]) &&
            (!reader->words || isinf(values[i])))
            return BAD_DATA("row %zu, column %zu is %g, which is not a finite number", *line,
                            reader->chosen[i] + 1, values[i]);
    if (reader->label == NO_COLUMN) return COVEY_OK;
    label->number = row[reader->label * step];
    label->text = isfinite(label->number) ? NULL : "";
    if (!label->text && fabs(label->number) >= LEAST_IDENTIFIER)
        return BAD_DATA(
            "row %zu has the label %g; a label in an array has at most 15 digits before "
            "the point",
            *line, label->number);
    return COVEY_OK;
}

static void close_array(row_reader *reader) {
    array_rows *self = reader->state;
    for (size_t i = 0; i < MAX_ARRAY_COLUMNS; i++) stream_close(self->streams[i]);
    array_free(self->chunk);
    free(self->path);
}

static const row_format array_format = {
    .unit = "row", .rewind = start_array, .close = close_array, .next = next_of_array};

covey_status row_array_open(const char *path, row_reader **opened) {
    COVEY_TRY(rows_create(&array_format, sizeof(array_rows), opened));
    array_rows *self = (*opened)->state;
    if (!(self->path = strdup(path))) return out_of_memory();
    COVEY_TRY(stream_open(path, &self->streams[0]));
    raw_array *array = &self->array;
    COVEY_TRY(read_npy_header(self->streams[0], array));
    if (array->rank == 1) array->shape[1] = 1;
    if (array->rank != 1 && array->rank != 2)
        return BAD_DATA("the array is %zu-dimensional; reshape it to two dimensions", array->rank);
    size_t width = array->shape[1];
    if (!width || width > MAX_ARRAY_COLUMNS)
        return BAD_DATA("the array has %zu columns; 1 to %d can be read", width, MAX_ARRAY_COLUMNS);
    (*opened)->columns = (row_columns){width, 0, width, false};
    return array_alloc(&self->chunk, RAW_CHUNK, sizeof *self->chunk);
}
