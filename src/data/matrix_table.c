/* A text table as a matrix, with the names of its rows and columns if it has them. */
#include "data/formats.h"
#include "data/names.h"
#include "data/table.h"

#include <float.h>
#include <strings.h>

enum {
    EVEN_RUN = 5,    /* this many evenly spaced numbers, or */
    ORDERED_RUN = 10 /* this many in order, are unlikely to be chance */
};

typedef struct table_shape {
    table_reader *table;
    const table_row *sample;
    size_t sample_count;
    size_t width, labels; /* cells in a row, and how many of them name it */
    bool header;
    size_t header_shift; /* 1 where the header has no corner cell, as R writes it */
} table_shape;

static cell_kind kind_of(const table_shape *shape, size_t row, size_t column, double *value) {
    cell_kind kind = table_value(shape->table, table_cell(&shape->sample[row], column), value);
    return kind == CELL_AMBIGUOUS ? CELL_NUMBER : kind;
}

static const char *title_of(const table_shape *shape, size_t column) {
    if (!shape->header || column < shape->header_shift) return "";
    return table_cell(&shape->sample[0], column - shape->header_shift);
}

/* Whether a column holds mostly text below the first row, or in it if there is no other. */
static bool is_text_column(const table_shape *shape, size_t column) {
    size_t text = 0, numbers = 0;
    for (size_t row = shape->sample_count > 1; row < shape->sample_count; row++) {
        double value;
        cell_kind kind = kind_of(shape, row, column, &value);
        text += kind == CELL_TEXT;
        numbers += kind == CELL_NUMBER;
    }
    return text > numbers;
}

typedef struct progression {
    size_t count;
    double first, last, step;
    bool ordered, even;
} progression;

static void extend(progression *run, cell_kind kind, double value) {
    if (!run->count) *run = (progression){.first = value, .ordered = true, .even = true};
    if (run->count == 1) run->step = value - run->last;
    if (kind != CELL_NUMBER || (run->count && !((value - run->last) * run->step > 0)))
        run->ordered = run->even = false;
    if (run->count && value - run->last != run->step) run->even = false;
    run->last = value;
    run->count++;
}

static progression along_row(const table_shape *shape, size_t row, size_t first) {
    progression run = {0};
    for (size_t column = first; column < shape->width; column++) {
        double value = 0;
        cell_kind kind = kind_of(shape, row, column, &value);
        extend(&run, kind, value);
    }
    return run;
}

static progression down_column(const table_shape *shape, size_t column) {
    progression run = {0};
    for (size_t row = shape->header; row < shape->sample_count; row++) {
        double value = 0;
        cell_kind kind = kind_of(shape, row, column, &value);
        extend(&run, kind, value);
    }
    return run;
}

/* Years, wavelengths and serial numbers run in order, where the values beside them do not. */
static bool looks_like_axis(progression run, progression beside) {
    return !beside.ordered &&
           ((run.even && run.count >= EVEN_RUN) || (run.ordered && run.count >= ORDERED_RUN));
}

static covey_status detect_header(table_shape *shape, size_t text_columns) {
    size_t text = 0, numbers = 0;
    double value;
    for (size_t column = text_columns; column < shape->width; column++) {
        cell_kind kind = kind_of(shape, 0, column, &value);
        text += kind == CELL_TEXT;
        numbers += kind == CELL_NUMBER;
    }
    shape->header = text > 0 && (text >= numbers || text > 1);
    if (shape->header || shape->sample_count < 2) return COVEY_OK;

    /* The names, if that is what they are, are numbers. */
    const table_row *first = &shape->sample[0];
    bool corner_text = kind_of(shape, 0, 0, &value) == CELL_TEXT;
    progression run =
        along_row(shape, 0, text_columns ? text_columns : corner_text || !*first->cells[0]);
    if (!*first->cells[0]) {
        /* pandas numbers both from 0. Anything less clear is a missing value, and is refused. */
        bool numbered =
            run.even && run.first == 0 && run.step == 1 && !strcmp(shape->sample[1].cells[0], "0");
        shape->header = text_columns || numbered || looks_like_axis(run, along_row(shape, 1, 1));
        return COVEY_OK;
    }
    shape->header = corner_text && !text_columns && run.ordered && run.count > 1;
    bool likely = looks_like_axis(run, along_row(shape, 1, text_columns)) ||
                  (run.even && run.count > 2 && run.step == 1 && (text_columns || run.first == 0));
    if (shape->header || !likely) return COVEY_OK;
    return BAD_DATA("line %zu runs in order from %g to %g, so it may name the columns; give "
                    "--header yes or --header no",
                    first->line, run.first, run.last);
}

static bool is_identifier_title(const char *title) {
    static const char *const words[] = {"",     "id",   "index",   "name",   "row",   "sample",
                                        "gene", "cell", "barcode", "geneid", "label", "Unnamed: 0"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (!strcasecmp(title, words[i])) return true;
    size_t length = strlen(title);
    return length > 3 && strchr("_ .-", title[length - 3]) && !strcasecmp(title + length - 2, "id");
}

static covey_status detect_labels(table_shape *shape) {
    while (shape->labels < shape->width &&
           (is_text_column(shape, shape->labels) ||
            (shape->header && is_identifier_title(title_of(shape, shape->labels)))))
        shape->labels++;
    if (shape->labels || shape->width < 2) return COVEY_OK;
    progression run = down_column(shape, 0);
    if (!looks_like_axis(run, down_column(shape, 1))) return COVEY_OK;
    return BAD_DATA("column 1 runs in order from %g, so it may name the rows; give --label-columns "
                    "1 or --label-columns 0",
                    run.first);
}

static covey_status find_shape(table_shape *shape, const covey_table_options *options) {
    shape->sample = table_sample(shape->table, &shape->sample_count);
    if (!shape->sample_count) return BAD_DATA("the file is empty");
    /* Rows mostly one cell longer than the first mean that it lacks its corner. */
    size_t first = shape->sample[0].count, longer = 0;
    for (size_t row = 1; row < shape->sample_count; row++)
        longer += shape->sample[row].count == first + 1;
    shape->width = first + (2 * longer >= shape->sample_count);

    if (options->labels == COVEY_YES)
        shape->labels = options->label_columns > 0 ? (size_t)options->label_columns : 1;
    size_t text_columns = shape->labels;
    while (options->labels == COVEY_DETECT && text_columns < shape->width &&
           is_text_column(shape, text_columns))
        text_columns++;
    shape->header = options->header == COVEY_YES;
    if (options->header == COVEY_DETECT) COVEY_TRY(detect_header(shape, text_columns));
    if (shape->header) shape->header_shift = shape->width - first;
    if (options->labels == COVEY_DETECT) COVEY_TRY(detect_labels(shape));
    if (shape->labels < shape->width) return COVEY_OK;
    const table_row *row = &shape->sample[shape->sample_count > 1];
    return BAD_DATA("no column holds numbers; line %zu ends with \"%.40s\"", row->line,
                    row->cells[row->count - 1]);
}

static covey_status count_rows(const table_shape *shape, size_t *rows) {
    table_row row;
    for (*rows = 0;; ++*rows) {
        COVEY_TRY(table_next(shape->table, 0, &row));
        if (!row.line) break;
    }
    *rows -= shape->header;
    COVEY_TRY(table_rewind(shape->table));
    return shape->header ? table_next(shape->table, 0, &row) : COVEY_OK;
}

static covey_status start_names(const table_shape *shape, matrix_block *block,
                                names_builder *rows) {
    block->row_names.fields = shape->labels;
    for (size_t column = 0; column < shape->labels; column++)
        COVEY_TRY(names_add(rows, title_of(shape, column)));
    if (!shape->header) return COVEY_OK;
    names_builder columns = {.names = &block->column_names};
    block->column_names.fields = 1;
    COVEY_TRY(names_add(&columns, ""));
    for (size_t column = shape->labels; column < shape->width; column++)
        COVEY_TRY(names_add(&columns, title_of(shape, column)));
    return COVEY_OK;
}

static covey_status refuse_cell(const table_shape *shape, const table_row *row, size_t index,
                                size_t column, cell_kind kind) {
    const char *title = title_of(shape, column), *cell = table_cell(row, column);
    if (kind == CELL_NUMBER)
        return BAD_DATA("line %zu: row %zu, column %zu%s%.60s%s is %.40s, which is %s", row->line,
                        index + 1, column - shape->labels + 1, *title ? " (" : "", title,
                        *title ? ")" : "", cell, *cell == '-' ? "negative" : "too large");
    table_cell_error(row, column, *title ? title : NULL, kind);
    if (!shape->labels) return COVEY_ERR_DATA;
    return BAD_DATA("row \"%.60s\": %s", row->cells[0], covey_error());
}

static covey_status read_values(const table_shape *shape, const table_row *row, size_t index,
                                size_t local, block_builder *builder) {
    if (row->count > shape->width)
        return BAD_DATA("line %zu has %zu cells where the table has %zu", row->line, row->count,
                        shape->width);
    const matrix_block *block = builder->block;
    const double least = builder->request->nonnegative ? 0 : -DBL_MAX;
    size_t first = shape->labels + share_global(&block->columns, 0);
    for (size_t j = 0; j < block->stride; j++) {
        double value;
        cell_kind kind = table_value(shape->table, table_cell(row, first + j), &value);
        if (kind != CELL_NUMBER || value < least || value > DBL_MAX)
            return refuse_cell(shape, row, index, first + j, kind);
        builder_put(builder, local, j, value);
    }
    return COVEY_OK;
}

static covey_status read_rows(table_shape *shape, block_builder *builder) {
    matrix_block *block = builder->block;
    size_t rows;
    COVEY_TRY(find_shape(shape, &builder->request->table));
    COVEY_TRY(count_rows(shape, &rows));
    COVEY_TRY(builder_begin_dense(builder, rows, shape->width - shape->labels, false, false));
    names_builder names = {.names = &block->row_names};
    size_t labels = builder->request->names ? shape->labels : 0;
    if (builder->request->names) COVEY_TRY(start_names(shape, block, &names));
    for (size_t index = 0, local; index < rows; index++) {
        bool held = share_find(&block->rows, index, &local);
        table_row row;
        COVEY_TRY(table_next(shape->table, held ? SIZE_MAX : labels, &row));
        if (!row.line) return BAD_DATA("the file changed while it was being read");
        for (size_t i = 0; i < labels; i++) COVEY_TRY(names_add(&names, table_cell(&row, i)));
        if (held) COVEY_TRY(read_values(shape, &row, index, local, builder));
    }
    return COVEY_OK;
}

covey_status read_matrix_table(const char *path, block_builder *builder) {
    table_shape shape = {0};
    COVEY_TRY(table_open(path, &builder->request->table, &shape.table));
    covey_status status = read_rows(&shape, builder);
    table_close(shape.table);
    return status;
}
