/* The rows of text tables and ARFF files, and the choice among the formats. */
#include "data/arff.h"
#include "data/column_kinds.h"
#include "data/formats.h"
#include "data/row_array.h"
#include "data/table_header.h"
#include "data/totals.h"

typedef struct table_rows {
    table_reader *table;
    size_t rows_above; /* the header, and what stands above it */
} table_rows;

static covey_status rewind_table(row_reader *reader) {
    table_rows *self = reader->state;
    table_row skipped;
    COVEY_TRY(table_rewind(self->table));
    for (size_t i = 0; i < self->rows_above; i++) COVEY_TRY(table_next(self->table, 0, &skipped));
    return COVEY_OK;
}

static covey_status advance_table(row_reader *reader) {
    table_rows *self = reader->state;
    return table_next(self->table, reader->cells_wanted, &reader->row);
}

/* Files that were joined end to end repeat their header. */
static bool repeats_header(const row_reader *reader) {
    if (reader->row.count != reader->titles.count) return false;
    for (size_t i = 0; i < reader->row.count; i++)
        if (*reader->row.cells[i] != *reader->titles.cells[i] ||
            strcmp(reader->row.cells[i], reader->titles.cells[i]) != 0)
            return false;
    return true;
}

static covey_status advance_titled(row_reader *reader) {
    table_rows *self = reader->state;
    do COVEY_TRY(table_next(self->table, SIZE_MAX, &reader->row));
    while (reader->row.line && repeats_header(reader));
    return COVEY_OK;
}

static void close_table(row_reader *reader) { table_close(((table_rows *)reader->state)->table); }

static const row_format shaped_format = {
    .unit = "line", .rewind = rewind_table, .advance = advance_table, .close = close_table};
static const row_format titled_format = {
    .unit = "line", .rewind = rewind_table, .advance = advance_titled, .close = close_table};

/* The values start at this row of the table's sample, below their header if it is not the first. */
static void start_values_at(row_reader *reader, size_t row) {
    size_t count;
    const table_row *sample = table_sample(reader->table, &count);
    ((table_rows *)reader->state)->rows_above = row;
    reader->titles = row ? sample[row - 1] : (table_row){0};
    reader->sample = sample + row;
    reader->sample_count = count - row;
}

static table_reader **table_of(row_reader *reader) { return &((table_rows *)reader->state)->table; }

static covey_status outline_table(row_reader *reader, const covey_table_options *options) {
    table_reader **table = table_of(reader);
    table_outline outline;
    COVEY_TRY(table_find_outline(*table, options, &outline));
    reader->columns = (row_columns){outline.width, 0, outline.width, outline.header};
    reader->table = *table;
    reader->untitled = outline.untitled;
    start_values_at(reader, outline.header);
    return COVEY_OK;
}

/* R's write.table numbers the rows, and gives that column no title. */
static bool lacks_corner(const row_reader *reader) {
    size_t longer = 0;
    for (const table_row *row = reader->sample; row < reader->sample + reader->sample_count;
         row++) {
        if (row->cells[0][strspn(row->cells[0], "0123456789")]) return false;
        longer += row->count == reader->titles.count + 1;
    }
    return 2 * longer > reader->sample_count;
}

static void take_header(row_reader *reader, size_t row) {
    start_values_at(reader, row + 1);
    reader->untitled = lacks_corner(reader);
    const size_t width = reader->untitled + reader->titles.count;
    reader->columns = (row_columns){width, 0, width, true};
}

static covey_status find_header(row_reader *reader, covey_choice header, header_test *accept,
                                void *context) {
    size_t count, widest = 0;
    const table_row *sample = table_sample(reader->table, &count);
    if (!count) return BAD_DATA("the file is empty");
    for (size_t i = 0; i < count; i++)
        if (sample[i].count > sample[widest].count) widest = i;
    if (header == COVEY_NO) {
        start_values_at(reader, 0);
        reader->columns = (row_columns){sample[widest].count, 0, sample[widest].count, false};
        return accept(reader, context);
    }
    for (size_t i = 0; i < count; i++) {
        take_header(reader, i);
        if (accept(reader, context) == COVEY_OK) return COVEY_OK;
    }
    take_header(reader, widest); /* for the likeliest message */
    return accept(reader, context);
}

static covey_status title_table(row_reader *reader, const covey_table_options *options,
                                header_test *accept, void *context) {
    table_reader **table = table_of(reader);
    reader->table = *table;
    /* Rows of names look like a header to the table, which might then pass over the real one. */
    if (options->header != COVEY_NO) COVEY_TRY(table_keep_titles(*table));
    return find_header(reader, options->header, accept, context);
}

typedef struct arff_rows {
    char *path;
    covey_table_options options;
    arff_reader header, in; /* the titles belong to the first */
    const char **titles;
    table_row sample[TABLE_SAMPLE_ROWS];
} arff_rows;

static covey_status rewind_arff(row_reader *reader) {
    arff_rows *self = reader->state;
    arff_close(&self->in);
    COVEY_TRY(arff_open(self->path, &self->options, &self->in));
    return self->in.count == reader->columns.width ? COVEY_OK : rows_changed();
}

static covey_status advance_arff(row_reader *reader) {
    return arff_next(&((arff_rows *)reader->state)->in, &reader->row);
}

static void close_arff(row_reader *reader) {
    arff_rows *self = reader->state;
    arff_close(&self->header);
    arff_close(&self->in);
    array_free((void *)self->titles);
    for (size_t i = 0; i < reader->sample_count; i++) free((void *)self->sample[i].cells);
    free(self->path);
}

static const row_format arff_format = {
    .unit = "line", .rewind = rewind_arff, .advance = advance_arff, .close = close_arff};

static covey_status sample_arff(row_reader *reader) {
    arff_rows *self = reader->state;
    for (reader->sample = self->sample; reader->sample_count < TABLE_SAMPLE_ROWS;
         reader->sample_count++) {
        table_row row;
        COVEY_TRY(arff_next(&self->header, &row));
        if (!row.line) break;
        COVEY_TRY(table_copy_row(&row, &self->sample[reader->sample_count]));
    }
    return COVEY_OK;
}

static covey_status open_arff(const char *path, const covey_table_options *options,
                              row_reader **opened) {
    COVEY_TRY(rows_create(&arff_format, sizeof(arff_rows), opened));
    arff_rows *self = (*opened)->state;
    if (!(self->path = strdup(path))) return out_of_memory();
    self->options = *options;
    COVEY_TRY(arff_open(path, options, &self->header));
    const arff_attribute *attributes = self->header.attributes;
    const size_t count = self->header.count;
    COVEY_TRY(array_alloc(&self->titles, count, sizeof *self->titles));
    COVEY_TRY(array_alloc(&(*opened)->notes, count, sizeof(column_note)));
    for (size_t i = 0; i < count; i++) {
        self->titles[i] = attributes[i].name;
        if (attributes[i].is_text) (*opened)->notes[i].kind = COLUMN_NAMES;
    }
    (*opened)->columns = (row_columns){count, 0, count, true};
    (*opened)->titles = (table_row){self->titles, count, 0};
    return sample_arff(*opened);
}

static covey_status detect_format(const char *path, const covey_table_options *options,
                                  bool *is_array, bool *is_arff) {
    stream *in;
    const char *bytes;
    size_t count;
    COVEY_TRY(stream_open(path, &in));
    stream_set_encoding(in, options);
    covey_status status = stream_peek(in, 4, &bytes, &count);
    *is_array = status == COVEY_OK && count >= 4 && !memcmp(bytes, "\x93NUM", 4);
    if (status == COVEY_OK && !*is_array) status = arff_detect(in, is_arff);
    stream_close(in);
    return status;
}

static covey_status open_any(const char *path, const covey_table_options *options,
                             row_reader **opened) {
    bool is_array, is_arff = false;
    COVEY_TRY(detect_format(path, options, &is_array, &is_arff));
    if (is_array) return row_array_open(path, opened);
    if (is_arff) return open_arff(path, options, opened);
    COVEY_TRY(rows_create(&shaped_format, sizeof(table_rows), opened));
    COVEY_TRY(table_open(path, options, table_of(*opened)));
    return outline_table(*opened, options);
}

/* The reader takes over what is held. */
static covey_status finish_opening(covey_status status, held_file *held, row_reader **opened) {
    if (status == COVEY_OK)
        (*opened)->held = *held;
    else
        held_close(held);
    return rows_keep_if_open(status, opened);
}

static covey_status find_shape(row_reader *reader, const covey_table_options *options,
                               bool matrix) {
    COVEY_TRY(rows_find_kinds(reader, options, matrix));
    /* Only a table with named rows can end with totals, and finding them takes a pass. */
    size_t count;
    if (matrix || !reader->table || !reader->columns.first_value) return COVEY_OK;
    return rows_find_totals(reader, options->totals, false, &count);
}

static covey_status open_held(const char *path, const covey_table_options *options, bool matrix,
                              row_reader **opened) {
    held_file held = {0};
    *opened = NULL;
    covey_status status = hold_file(path, &held);
    if (status == COVEY_OK) status = open_any(held.path, options, opened);
    if (status == COVEY_OK) status = find_shape(*opened, options, matrix);
    return finish_opening(status, &held, opened);
}

covey_status rows_open(const char *path, const covey_table_options *options, row_reader **opened) {
    return open_held(path, options, false, opened);
}

covey_status rows_open_matrix(const char *path, const covey_table_options *options,
                              row_reader **opened) {
    return open_held(path, options, true, opened);
}

covey_status rows_open_titled(const char *path, const covey_table_options *options,
                              header_test *accept, void *context, row_reader **opened) {
    COVEY_TRY(rows_create(&titled_format, sizeof(table_rows), opened));
    held_file held = {0};
    covey_status status = hold_file(path, &held);
    if (status == COVEY_OK) status = table_open(held.path, options, table_of(*opened));
    if (status == COVEY_OK) status = title_table(*opened, options, accept, context);
    return finish_opening(status, &held, opened);
}

covey_status rows_open_text(const char *text, size_t size, const covey_table_options *options,
                            header_test *accept, void *context, row_reader **opened) {
    COVEY_TRY(rows_create(accept ? &titled_format : &shaped_format, sizeof(table_rows), opened));
    covey_status status = table_open_text(text, size, options, table_of(*opened));
    if (status == COVEY_OK)
        status = accept ? title_table(*opened, options, accept, context)
                        : outline_table(*opened, options);
    if (status == COVEY_OK && !accept) status = find_shape(*opened, options, false);
    return rows_keep_if_open(status, opened);
}
