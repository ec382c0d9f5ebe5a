#include "data/long_table.h"

#include "data/column_kinds.h"
#include "data/names.h"
#include "data/roster.h"
#include "data/spelling.h"
#include "data/totals.h"
#include "data/words.h"

#include <float.h>

/* The names of one side of the matrix. */
typedef struct key_set {
    roster names;     /* as they come */
    bool fixed;       /* by an earlier matrix, and so is their order */
    uint32_t *places; /* in the matrix, by index */
    uint32_t recent;  /* most files are sorted by one side */
    double *sums;     /* of each name's values, if one may be a total */
} key_set;

typedef struct long_table {
    row_reader *reader;
    const covey_table_options *options;
    const long_columns *chosen;
    key_set sides[2];
    size_t entries;
} long_table;

static covey_status number_key(const row_reader *reader, size_t column, cell_name name,
                               key_set *set) {
    if (!set->places && !set->fixed)
        return roster_add(&set->names, name.text, name.length, &set->recent);
    if (roster_find_bytes(&set->names, name.text, name.length, &set->recent)) return COVEY_OK;
    if (!set->fixed) return rows_changed();
    return rows_locate(reader, reader->row.line,
                       rows_refuse(reader, column, "which the given H has no column for"));
}

/* Sets `recent` to the name's number. */
static covey_status find_key(const row_reader *reader, size_t column, key_set *set) {
    char room[NUMBER_TEXT_BYTES];
    const char *cell = rows_cell(reader, column);
    if (set->names.count && !strcmp(cell, roster_name(&set->names, set->recent))) return COVEY_OK;
    const cell_name name = bare_name(cell, strlen(cell), room);
    if (!name.length)
        return rows_locate(reader, reader->row.line,
                           rows_refuse(reader, column, "which is no name"));
    if (!memchr(name.text, 0xcc, name.length)) return number_key(reader, column, name, set);
    /* That byte starts the common accents where they are stored apart from their letters. */
    char *composed = composed_spelling(name.text, name.length);
    if (!composed) return out_of_memory();
    covey_status status = number_key(reader, column, (cell_name){composed, strlen(composed)}, set);
    free(composed);
    return status;
}

/* Runs of digits count as numbers, so that user9 comes before user10. */
static int compare_keys(const void *a, const void *b, void *names) {
    return strverscmp(roster_name(names, *(const uint32_t *)a),
                      roster_name(names, *(const uint32_t *)b));
}

static covey_status sort_keys(key_set *set, const char *title, covey_names *sorted) {
    const size_t count = set->names.count;
    COVEY_TRY(array_alloc(&set->places, 2 * count, sizeof *set->places));
    uint32_t *order = set->places + count;
    for (size_t i = 0; i < count; i++) order[i] = (uint32_t)i;
    if (!set->fixed) qsort_r(order, count, sizeof *order, compare_keys, &set->names);
    for (size_t i = 0; i < count; i++) set->places[order[i]] = (uint32_t)i;
    if (!sorted) return COVEY_OK;
    names_builder builder = {.names = sorted};
    sorted->fields = 1;
    COVEY_TRY(names_add(&builder, title));
    for (size_t i = 0; i < count; i++)
        COVEY_TRY(names_add(&builder, roster_name(&set->names, order[i])));
    return COVEY_OK;
}

static covey_status fix_keys(key_set *set, const covey_names *given) {
    set->fixed = given && given->count;
    for (size_t i = 0; set->fixed && i < given->count; i++) {
        char room[NUMBER_TEXT_BYTES];
        const char *text = covey_name(given, i, 0);
        const cell_name name = bare_name(text, strlen(text), room);
        COVEY_TRY(roster_add(&set->names, name.text, name.length, &set->recent));
    }
    return COVEY_OK;
}

/* Tea and tea may be two words or a slip, so they stay apart and the run says so. */
static covey_status report_alike(const key_set *set, char *text) {
    roster plain = {0};
    covey_status status = COVEY_OK;
    for (size_t i = 0; i < set->names.count && plain.count == i && status == COVEY_OK; i++) {
        const char *name = roster_name(&set->names, i);
        uint32_t earlier;
        status = roster_add_plain(&plain, name, strlen(name), &earlier);
        if (status == COVEY_OK && earlier < i)
            report_pair(text, "alike names, kept apart", roster_name(&set->names, earlier), name);
    }
    roster_free(&plain);
    return status;
}

static bool is_left_out(const long_table *self) {
    const size_t *columns = self->chosen->columns;
    return self->options->totals == COVEY_YES && self->reader->row.line &&
           (is_total_title(rows_cell(self->reader, columns[0])) ||
            is_total_title(rows_cell(self->reader, columns[1])));
}

static covey_status next_entry(long_table *self) {
    do COVEY_TRY(rows_advance(self->reader));
    while (is_left_out(self));
    for (size_t side = 0; side < 2 && self->reader->row.line; side++) {
        const size_t column = self->chosen->columns[side], known = self->sides[side].names.count;
        COVEY_TRY(find_key(self->reader, column, &self->sides[side]));
        if (self->sides[side].names.count > known)
            COVEY_TRY(expect_utf8(self->options, rows_cell(self->reader, column),
                                  self->reader->row.line));
    }
    return COVEY_OK;
}

static covey_status start_sums(key_set *set) {
    for (size_t i = 0; set->names.count > 2 && i < set->names.count; i++)
        if (is_total_title(roster_name(&set->names, i)))
            return array_alloc(&set->sums, set->names.count, sizeof *set->sums);
    return COVEY_OK;
}

/* A margin holds half of all. Without that, "all" and "total" are words like any other. */
static covey_status refuse_margins(const key_set *set) {
    if (!set->sums) return COVEY_OK;
    double all = 0;
    for (size_t i = 0; i < set->names.count; i++) all += set->sums[i];
    for (size_t i = 0; all > 0 && i < set->names.count; i++) {
        const char *name = roster_name(&set->names, i);
        if (fabs(2 * set->sums[i] - all) > 0.005 * all || !is_total_title(name)) continue;
        char what[64];
        snprintf(what, sizeof what, "\"%.40s\"", name);
        return ask_about_total(what);
    }
    return COVEY_OK;
}

static covey_status collect_keys(long_table *self) {
    COVEY_TRY(rows_rewind(self->reader));
    for (;; self->entries++) {
        COVEY_TRY(next_entry(self));
        if (!self->reader->row.line) return COVEY_OK;
    }
}

static covey_status read_value(const row_reader *reader, size_t column, double least,
                               double *value) {
    const cell_kind kind = rows_value(reader, column, value);
    const char *title = rows_title(reader, column);
    if (kind != CELL_NUMBER)
        return table_cell_error(&reader->row, column, *title ? title : NULL, kind);
    if (*value >= least && *value <= DBL_MAX) return COVEY_OK;
    return rows_locate(
        reader, reader->row.line,
        rows_refuse(reader, column, *value < 0 ? "which is negative" : "which is too large"));
}

static covey_status read_entries(long_table *self, block_builder *builder) {
    matrix_block *block = builder->block;
    key_set *rows = &self->sides[0], *columns = &self->sides[1];
    const bool names = builder->request->names;
    const double least = builder->request->nonnegative ? 0 : -DBL_MAX;
    COVEY_TRY(fix_keys(columns, builder->request->columns));
    COVEY_TRY(collect_keys(self));
    for (size_t side = 0; names && side < 2; side++)
        COVEY_TRY(report_alike(&self->sides[side], block->columns_taken));
    COVEY_TRY(
        builder_begin_sparse(builder, rows->names.count, columns->names.count, self->entries));
    for (size_t side = 0; self->options->totals == COVEY_DETECT && side < 2; side++)
        COVEY_TRY(start_sums(&self->sides[side]));
    COVEY_TRY(sort_keys(rows, rows_title(self->reader, self->chosen->columns[0]),
                        names ? &block->row_names : NULL));
    COVEY_TRY(sort_keys(columns, "", names ? &block->column_names : NULL));
    COVEY_TRY(rows_rewind(self->reader));
    for (size_t entry = 0; entry < self->entries; entry++) {
        double value = 1;
        COVEY_TRY(next_entry(self));
        if (!self->reader->row.line) return rows_changed();
        if (self->chosen->count == 3)
            COVEY_TRY(read_value(self->reader, self->chosen->columns[2], least, &value));
        builder_add(builder, rows->places[rows->recent], columns->places[columns->recent], value);
        if (rows->sums) rows->sums[rows->recent] += value;
        if (columns->sums) columns->sums[columns->recent] += value;
    }
    COVEY_TRY(refuse_margins(rows));
    return refuse_margins(columns);
}

static covey_status describe(const long_table *self, char *text) {
    static const char *const roles[] = {"rows", "columns", "values"};
    const long_columns *chosen = self->chosen;
    size_t *unused, count = 0;
    COVEY_TRY(array_alloc(&unused, self->reader->columns.width, sizeof *unused));
    for (size_t column = 0; column < self->reader->columns.width; column++) {
        bool used = false;
        for (size_t i = 0; i < chosen->count; i++) used |= chosen->columns[i] == column;
        if (!used) unused[count++] = column;
    }
    for (size_t i = 0; i < 3; i++)
        report_columns(text, roles[i], self->reader, &chosen->columns[i], i < chosen->count);
    report_columns(text, "not used", self->reader, unused, count);
    report_titles(text, self->reader);
    array_free(unused);
    return COVEY_OK;
}

covey_status long_table_read(row_reader *reader, const long_columns *chosen,
                             block_builder *builder) {
    long_table self = {.reader = reader, .options = &builder->request->table, .chosen = chosen};
    COVEY_TRY(describe(&self, builder->block->columns_taken));
    covey_status status = read_entries(&self, builder);
    for (size_t side = 0; side < 2; side++) {
        roster_free(&self.sides[side].names);
        array_free(self.sides[side].places);
        array_free(self.sides[side].sums);
    }
    return status;
}
