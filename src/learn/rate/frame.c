#include "learn/rate/frame.h"

#include "data/memory.h"

#include <math.h>
#include <string.h>

enum { SAMPLE_ROWS = 64 };

typedef struct frame {
    const covey_rate_table *table;
    char number[NUMBER_TEXT_BYTES];
    const char **texts;                 /* the titles, and then the sample's cells */
    char (*numbers)[NUMBER_TEXT_BYTES]; /* for those of them that are made here */
    table_row sample[SAMPLE_ROWS];
} frame;

static covey_status check_column(const covey_rate_column *column, size_t rows) {
    if (!column->title || (rows && !column->values) || (unsigned)column->type > COVEY_RATE_DAYS ||
        (column->level_count && !column->levels))
        return covey_set_error(COVEY_ERR_ARGUMENT, "a column lacks its title, type or values");
    for (size_t row = 0; column->type == COVEY_RATE_CODES && row < rows; row++)
        if (((const int64_t *)column->values)[row] >= (int64_t)column->level_count)
            return covey_set_error(COVEY_ERR_ARGUMENT, "row %zu of \"%.60s\" has no such level",
                                   row + 1, column->title);
    return COVEY_OK;
}

static const char *whole_number_text(int64_t value, char text[NUMBER_TEXT_BYTES]) {
    char *start = text + NUMBER_TEXT_BYTES - 1;
    *start = 0;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do *--start = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0) *--start = '-';
    return start;
}

static const char *text_or_null(const covey_rate_column *column, size_t row,
                                char text[NUMBER_TEXT_BYTES]) {
    if (column->type == COVEY_RATE_TEXT) return ((const char *const *)column->values)[row];
    if (column->type == COVEY_RATE_CODES || column->type == COVEY_RATE_I64) {
        int64_t value = ((const int64_t *)column->values)[row];
        if (column->type == COVEY_RATE_I64) return whole_number_text(value, text);
        return value < 0 ? NULL : column->levels[value];
    }
    double value = ((const double *)column->values)[row];
    if (isnan(value)) return NULL;
    covey_rate_time_text(column->type == COVEY_RATE_DAYS ? COVEY_RATE_DATES : COVEY_RATE_NUMBERS,
                         value, text);
    return text;
}

static const char *text_at(const covey_rate_column *column, size_t row,
                           char room[NUMBER_TEXT_BYTES]) {
    const char *text = text_or_null(column, row, room);
    return text ? text : "";
}

static const char *frame_cell(const row_reader *reader, size_t column) {
    frame *self = reader->state;
    if (column == NO_COLUMN) return "";
    return text_at(&self->table->columns[column], reader->row.line - 1, self->number);
}

static cell_kind frame_value(const row_reader *reader, size_t column, double *value) {
    const covey_rate_column *own = &((const frame *)reader->state)->table->columns[column];
    const size_t row = reader->row.line - 1;
    if (own->type == COVEY_RATE_TEXT || own->type == COVEY_RATE_CODES)
        return read_cell(frame_cell(reader, column), '.', value);
    *value = own->type == COVEY_RATE_I64 ? (double)((const int64_t *)own->values)[row]
                                         : ((const double *)own->values)[row];
    return isnan(*value) ? CELL_MISSING : CELL_NUMBER;
}

static covey_status rewind_frame(row_reader *reader) {
    (void)reader;
    return COVEY_OK;
}

static covey_status advance_frame(row_reader *reader) {
    const frame *self = reader->state;
    reader->row.line = reader->row.line < self->table->rows ? reader->row.line + 1 : 0;
    return COVEY_OK;
}

static void close_frame(row_reader *reader) {
    frame *self = reader->state;
    array_free((void *)self->texts);
    array_free(self->numbers);
}

static const row_format frame_format = {.unit = "row",
                                        .rewind = rewind_frame,
                                        .advance = advance_frame,
                                        .close = close_frame,
                                        .cell = frame_cell,
                                        .value = frame_value};

static covey_status fill(row_reader *reader, const covey_rate_table *table) {
    frame *self = reader->state;
    const size_t width = table->column_count, rows = smaller(table->rows, SAMPLE_ROWS);
    self->table = table;
    COVEY_TRY(array_alloc(&self->texts, (rows + 1) * width, sizeof *self->texts));
    COVEY_TRY(array_alloc(&self->numbers, rows * width, sizeof *self->numbers));
    for (size_t i = 0; i < width; i++) {
        COVEY_TRY(check_column(&table->columns[i], table->rows));
        self->texts[i] = table->columns[i].title;
    }
    for (size_t row = 0; row < rows; row++) {
        const char **cells = self->texts + (row + 1) * width;
        for (size_t i = 0; i < width; i++)
            cells[i] = text_at(&table->columns[i], row, self->numbers[row * width + i]);
        self->sample[row] = (table_row){cells, width, row + 1};
    }
    reader->columns = (row_columns){width, 0, width, true};
    reader->titles = (table_row){self->texts, width, 0};
    reader->sample = self->sample;
    reader->sample_count = rows;
    return COVEY_OK;
}

covey_status frame_open(const covey_rate_table *table, row_reader **opened) {
    COVEY_TRY(rows_create(&frame_format, sizeof(frame), opened));
    return rows_keep_if_open(fill(*opened, table), opened);
}

bool frame_holds_days(const row_reader *reader, size_t column) {
    return reader->format == &frame_format &&
           ((const frame *)reader->state)->table->columns[column].type == COVEY_RATE_DAYS;
}
