/* A table as a matrix, with the names of its rows and columns if it has them. */
#include "data/column_kinds.h"
#include "data/formats.h"
#include "data/long_table.h"
#include "data/names.h"
#include "data/options.h"
#include "data/spelling.h"
#include "data/totals.h"

#include <float.h>

typedef struct wide_table {
    row_reader *reader;
    block_builder *builder;
    size_t *names, name_count, *values, value_count; /* columns */
} wide_table;

static covey_status list_columns(wide_table *self) {
    const row_reader *reader = self->reader;
    for (size_t column = 0; column < reader->columns.width; column++) {
        const column_kind kind = rows_kind(reader, column);
        if (kind == COLUMN_DOUBTFUL) return rows_ask(reader, column);
        if (kind == COLUMN_NUMBERS) self->values[self->value_count++] = column;
        if (kind == COLUMN_NAMES || kind == COLUMN_TEXT) self->names[self->name_count++] = column;
    }
    char *text = self->builder->block->columns_taken;
    report_columns(text, "names", reader, self->names, self->name_count);
    report_columns(text, "values", reader, self->values, self->value_count);
    report_totals(text, reader);
    report_titles(text, reader);
    if (self->value_count || !reader->sample_count) return COVEY_OK;
    return BAD_DATA("no column holds numbers; line %zu ends with \"%.40s\"", reader->sample->line,
                    reader->sample->cells[reader->sample->count - 1]);
}

static covey_status start_names(const wide_table *self, names_builder *rows) {
    matrix_block *block = self->builder->block;
    block->row_names.fields = self->name_count;
    for (size_t i = 0; i < self->name_count; i++)
        COVEY_TRY(names_add(rows, rows_title(self->reader, self->names[i])));
    if (!self->reader->columns.titled) return COVEY_OK;
    names_builder columns = {.names = &block->column_names};
    block->column_names.fields = 1;
    COVEY_TRY(names_add(&columns, ""));
    for (size_t i = 0; i < self->value_count; i++) {
        const char *title = rows_title(self->reader, self->values[i]);
        COVEY_TRY(expect_utf8(&self->builder->request->table, title, self->reader->titles.line));
        COVEY_TRY(names_add(&columns, title));
    }
    return COVEY_OK;
}

/* A column that starts with ND after ND was taken for text. */
static covey_status add_name(const wide_table *self, size_t column, names_builder *names) {
    const row_reader *reader = self->reader;
    const column_note *note = &reader->notes[column];
    const char *cell = rows_cell(reader, column);
    COVEY_TRY(expect_utf8(&self->builder->request->table, cell, reader->row.line));
    double value;
    if (note->kind != COLUMN_TEXT || !note->numberless || !scan_number(cell, &value) ||
        rows_value(reader, column, &value) != CELL_NUMBER)
        return names_add(names, cell);
    return BAD_DATA(
        "line %zu, column %zu is %.40s, where the first rows have no number; if the "
        "column names the rows, give %s",
        reader->row.line, column + 1, cell,
        SETTING_OF(covey_table_options, name_columns, "%s", refer_to(reader, column).text));
}

static covey_status refuse_cell(const wide_table *self, size_t index, size_t place,
                                cell_kind kind) {
    const row_reader *reader = self->reader;
    const size_t column = self->values[place];
    const char *title = rows_title(reader, column), *cell = rows_cell(reader, column);
    if (kind == CELL_NUMBER)
        return BAD_DATA("line %zu: row %zu, column %zu%s%.60s%s is %.40s, which is %s",
                        reader->row.line, index + 1, place + 1, *title ? " (" : "", title,
                        *title ? ")" : "", cell, *cell == '-' ? "negative" : "too large");
    table_cell_error(&reader->row, column, *title ? title : NULL, kind);
    if (!index && !reader->columns.titled && kind != CELL_AMBIGUOUS)
        covey_set_error(COVEY_ERR_DATA, "%s; if the line names the columns, give %s", covey_error(),
                        SETTING_OF(covey_table_options, header, "yes"));
    else if (kind == CELL_TEXT || (kind == CELL_MISSING && reader->notes[column].numberless))
        rows_offer_names(reader, column);
    if (!self->name_count) return COVEY_ERR_DATA;
    return BAD_DATA("row \"%.60s\": %s", rows_cell(reader, self->names[0]), covey_error());
}

static covey_status read_values(const wide_table *self, size_t index, size_t local) {
    const row_reader *reader = self->reader;
    matrix_block *block = self->builder->block;
    const double least = self->builder->request->nonnegative ? 0 : -DBL_MAX;
    const table_row row = reader->row;
    const char mark = rows_decimal_mark(reader);
    size_t first = share_global(&block->columns, 0);
    double values[RAW_CHUNK];
    for (size_t done = 0, count; done < block->stride; done += count, first += count) {
        count = smaller(block->stride - done, RAW_CHUNK);
        const size_t *columns = self->values + first;
        for (size_t j = 0; j < count; j++) {
            double value;
            cell_kind kind = read_cell(table_cell(&row, columns[j]), mark, &value);
            if (kind == CELL_TEXT) kind = rows_value(reader, columns[j], &value);
            if (kind != CELL_NUMBER || value < least || value > DBL_MAX)
                return refuse_cell(self, index, first + j, kind);
            values[j] = value + 0.0; /* not -0 */
        }
        block_store(block, local * block->stride + done, values, count);
    }
    return COVEY_OK;
}

static covey_status read_rows(wide_table *self) {
    row_reader *reader = self->reader;
    const block_request *request = self->builder->request;
    matrix_block *block = self->builder->block;
    size_t rows;
    COVEY_TRY(rows_find_totals(reader, request->table.totals, true, &rows));
    COVEY_TRY(list_columns(self));
    COVEY_TRY(builder_begin_dense(self->builder, rows, self->value_count, false, false));
    names_builder names = {.names = &block->row_names};
    if (request->names) COVEY_TRY(start_names(self, &names));
    const size_t fields = block->row_names.fields,
                 wanted = fields ? self->names[fields - 1] + 1 : 0;
    COVEY_TRY(rows_rewind(reader));
    for (size_t index = 0, local; index < rows; index++) {
        const bool held = share_find(&block->rows, index, &local);
        reader->cells_wanted = held ? SIZE_MAX : wanted;
        COVEY_TRY(rows_advance(reader));
        if (!reader->row.line) return rows_changed();
        for (size_t i = 0; i < fields; i++) COVEY_TRY(add_name(self, self->names[i], &names));
        if (held) COVEY_TRY(read_values(self, index, local));
    }
    return COVEY_OK;
}

static covey_status read_wide_or_long(row_reader *reader, block_builder *builder) {
    long_columns chosen;
    COVEY_TRY(long_table_find(reader, builder->request->table.long_columns, &chosen));
    if (chosen.count) return long_table_read(reader, &chosen, builder);
    wide_table self = {.reader = reader, .builder = builder};
    COVEY_TRY(array_alloc(&self.names, 2 * reader->columns.width, sizeof *self.names));
    self.values = self.names + reader->columns.width;
    covey_status status = read_rows(&self);
    array_free(self.names);
    return status;
}

covey_status read_matrix_table(const char *path, block_builder *builder) {
    row_reader *reader;
    COVEY_TRY(rows_open_matrix(path, &builder->request->table, &reader));
    covey_status status = read_wide_or_long(reader, builder);
    rows_close(reader);
    return status;
}
