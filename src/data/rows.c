#include "data/rows.h"

#include "data/column_kinds.h"
#include "data/memory.h"
#include "data/options.h"
#include "data/plain_locale.h"
#include "data/stream.h"
#include "data/words.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

enum { COMPLAINT_BYTES = 400 };

covey_status rows_create(const row_format *format, size_t state_bytes, row_reader **created) {
    row_reader *reader = *created = calloc(1, sizeof *reader + state_bytes);
    if (!reader) return out_of_memory();
    reader->format = format;
    reader->state = reader + 1;
    reader->cells_wanted = SIZE_MAX;
    return COVEY_OK;
}

void rows_close(row_reader *reader) {
    if (!reader) return;
    reader->format->close(reader);
    held_close(&reader->held);
    array_free(reader->notes);
    free(reader);
}

covey_status rows_keep_if_open(covey_status status, row_reader **reader) {
    if (status == COVEY_OK) return status;
    rows_close(*reader);
    *reader = NULL;
    return status;
}

covey_status rows_changed(void) { return BAD_DATA("the file changed while it was being read"); }

const char *rows_title(const row_reader *reader, size_t column) {
    return column < reader->untitled ? "" : table_cell(&reader->titles, column - reader->untitled);
}

size_t rows_find_twins(const row_reader *reader, const char *words, size_t *column, size_t *twin) {
    size_t best = SIZE_MAX, count = 0;
    *column = *twin = NO_COLUMN;
    for (size_t i = 0; i < reader->columns.width; i++) {
        size_t position = find_word(words, rows_title(reader, i));
        if (!position || position > best) continue;
        count = position == best ? count + 1 : 1;
        *twin = position == best ? i : NO_COLUMN;
        if (position < best) *column = i;
        best = position;
    }
    return count;
}

covey_status rows_find_column(const row_reader *reader, const char *words, size_t *column) {
    size_t twin;
    if (rows_find_twins(reader, words, column, &twin) < 2) return COVEY_OK;
    return BAD_DATA("columns %zu and %zu are both titled \"%.60s\"", *column + 1, twin + 1,
                    rows_title(reader, twin));
}

size_t rows_named_column(const row_reader *reader, const char *name, bool *by_title) {
    const size_t width = reader->columns.width;
    *by_title = true;
    for (int loose = 0; loose < 2 && reader->columns.titled; loose++)
        for (size_t column = 0; column < width; column++)
            if (!(loose ? plain_casecmp : strcmp)(name, rows_title(reader, column))) return column;
    *by_title = false;
    size_t number = name[strspn(name, "0123456789")] ? 0 : strtoul(name, NULL, 10);
    return number && number <= width ? number - 1 : NO_COLUMN;
}

covey_status rows_refuse_header(const row_reader *reader, const char *problem, ...) {
    char text[COMPLAINT_BYTES], titles[300] = "";
    va_list arguments;
    va_start(arguments, problem);
    vsnprintf(text, sizeof text, problem, arguments);
    va_end(arguments);
    for (size_t i = 0, length = 0; i < reader->titles.count && length < sizeof titles; i++)
        length += (size_t)snprintf(titles + length, sizeof titles - length, "%s%.40s",
                                   i ? ", " : "", reader->titles.cells[i]);
    return BAD_DATA("%s%s%s", text, *titles ? ". The columns are: " : "", titles);
}

covey_status rows_rewind(row_reader *reader) {
    reader->row = (table_row){0};
    reader->cells_wanted = SIZE_MAX;
    return reader->format->rewind(reader);
}

covey_status rows_advance(row_reader *reader) {
    const table_row *row = &reader->row;
    do COVEY_TRY(reader->format->advance(reader));
    while (row->line && (row->line == reader->total_line ||
                         (reader->footer_line && row->line >= reader->footer_line)));
    if (row->count <= reader->columns.width) return COVEY_OK;
    return BAD_DATA("line %zu has %zu cells where the table has %zu; text that holds the separator "
                    "needs quotes",
                    row->line, row->count, reader->columns.width);
}

covey_status rows_number(const row_reader *reader, size_t column, double *value) {
    cell_kind kind = rows_value(reader, column, value);
    if (kind == CELL_MISSING) *value = NAN;
    if (kind == CELL_MISSING || (kind == CELL_NUMBER && isfinite(*value))) return COVEY_OK;
    if (kind != CELL_AMBIGUOUS) return rows_refuse(reader, column, "which is not a number");
    return rows_refuse(reader, column, "which may have decimals or thousands; give %s or %s",
                       SETTING_OF(covey_table_options, decimal_mark, "."),
                       SETTING_OF(covey_table_options, decimal_mark, ","));
}

static covey_status refuse_with(const row_reader *reader, size_t column, const char *complaint) {
    const char *title = rows_title(reader, column), *cell = rows_cell(reader, column);
    char name[80];
    if (*title)
        snprintf(name, sizeof name, "\"%.60s\"", title);
    else
        snprintf(name, sizeof name, "%zu", column + 1);
    if (!*cell || !complaint) return BAD_DATA("column %s is empty", name);
    return BAD_DATA("column %s is \"%.60s\", %s", name, cell, complaint);
}

covey_status rows_refuse(const row_reader *reader, size_t column, const char *complaint, ...) {
    char text[COMPLAINT_BYTES];
    va_list arguments;
    va_start(arguments, complaint);
    vsnprintf(text, sizeof text, complaint, arguments);
    va_end(arguments);
    return refuse_with(reader, column, text);
}

covey_status rows_refuse_empty(const row_reader *reader, size_t column) {
    return refuse_with(reader, column, NULL);
}

covey_status rows_locate(const row_reader *reader, size_t line, covey_status status) {
    if (status == COVEY_ERR_DATA)
        covey_set_error(status, "%s %zu: %s", reader->format->unit, line, covey_error());
    return status;
}

covey_status rows_start(row_reader *reader, const size_t *columns, size_t count, size_t label) {
    reader->chosen = columns;
    reader->chosen_count = count;
    reader->label = label;
    return rows_rewind(reader);
}

static row_label make_label(const char *text, cell_kind kind, double number) {
    if (kind == CELL_NUMBER && fabs(number) < LEAST_IDENTIFIER) return (row_label){NULL, number};
    return (row_label){strcmp(text, "?") ? text : "", 0};
}

row_label row_label_from_text(const char *text) {
    double number = 0;
    const char *end = scan_number(text, &number);
    return make_label(text, end && !*end ? CELL_NUMBER : CELL_TEXT, number);
}

static covey_status refuse_cell(const row_reader *reader, size_t column, cell_kind kind) {
    const char *title = rows_title(reader, column);
    if (kind != CELL_NUMBER) {
        const covey_status status =
            table_cell_error(&reader->row, column, *title ? title : NULL, kind);
        return kind == CELL_TEXT ? rows_offer_names(reader, column) : status;
    }
    return BAD_DATA("line %zu, column %zu is %.40s, which is too large", reader->row.line,
                    column + 1, rows_cell(reader, column));
}

static row_label read_label(const row_reader *reader) {
    const char *cell = table_cell(&reader->row, reader->label);
    double number = 0;
    cell_kind kind = rows_text_value(reader, cell, &number);
    return kind == CELL_AMBIGUOUS ? row_label_from_text(cell) : make_label(cell, kind, number);
}

static covey_status next_of_cells(row_reader *reader, double *values, row_label *label) {
    const table_row *row = &reader->row;
    COVEY_TRY(rows_advance(reader));
    if (!row->line) return COVEY_OK;
    if (reader->label != NO_COLUMN) *label = read_label(reader);
    for (size_t i = 0; i < reader->chosen_count; i++) {
        cell_kind kind = rows_value(reader, reader->chosen[i], &values[i]);
        if (kind == CELL_NUMBER && isfinite(values[i])) continue;
        if (!reader->words || (kind != CELL_MISSING && !reader->words[i]))
            return refuse_cell(reader, reader->chosen[i], kind);
        values[i] = NAN;
    }
    return COVEY_OK;
}

covey_status rows_next(row_reader *reader, double *values, row_label *label, size_t *line) {
    covey_status status = reader->format->next ? reader->format->next(reader, values, label)
                                               : next_of_cells(reader, values, label);
    *line = reader->row.line;
    return status;
}
