#include "data/totals.h"

#include "data/memory.h"
#include "data/options.h"
#include "data/words.h"

#include <string.h>

enum {
    NAME_BYTES = 48,
    NEAR_COLUMNS = 16, /* which are cheap to reach in a wide row */
    FOOTER_ROWS = 8    /* the most that a total or mean may begin */
};

bool is_total_title(const char *title) {
    return find_word("total totals grandtotal sum all", title);
}

bool has_total_word(const char *title) {
    char word[8];
    for (size_t length = 0;; title++) {
        const bool lower = *title >= 'a' && *title <= 'z', upper = *title >= 'A' && *title <= 'Z';
        if (length && !lower && (!upper || title[-1] >= 'a')) {
            word[smaller(length, sizeof word - 1)] = 0;
            if (find_word("total totals sum sums all mean means average", word)) return true;
            length = 0;
        }
        if (!*title) return false;
        if ((lower || upper) && length++ < sizeof word - 1) word[length - 1] = *title;
    }
}

covey_status ask_about_total(const char *what) {
    return BAD_DATA(
        "%s may be a total or mean of the others; give %s to leave it out, or %s to keep "
        "it",
        what, SETTING_OF(covey_table_options, totals, "yes"),
        SETTING_OF(covey_table_options, totals, "no"));
}

/* Compares a suspect with what it would be, cell by cell. Start from {0}. */
typedef struct comparison {
    bool roughly_differs, differs;
    size_t nonzero;
    double size;
} comparison;

/* How far a small total may be from the truth, if it was rounded to hundredths. */
static double rounding_of(double value) {
    return value != floor(value) && fabs(100 * value - round(100 * value)) < 1e-9 ? 0.005 : 0;
}

/* A total may have been rounded. A NaN passes: its cell is refused later, or is in the total. */
static void compare(comparison *self, double value, double expected) {
    const double gap = fabs(value - expected);
    self->roughly_differs |= gap > 0.005 * fabs(value) + rounding_of(value);
    self->differs |= gap > 1e-5 * fabs(value);
    if (!(fabs(value) > 0) || isnan(expected)) return;
    self->nonzero++;
    self->size += value == floor(value) ? fabs(value) : 10;
}

/* Without a title, the agreement must be exact and more than a few small counts. */
static bool agrees(const comparison *self, bool titled, size_t terms) {
    if (titled) return terms && self->nonzero && !self->roughly_differs;
    return terms > 1 && !self->differs && self->nonzero > 1 && self->size >= 10;
}

static void mark_column(const column_totals *self, size_t column, bool sure) {
    column_note *note = &self->reader->notes[column];
    note->kind = sure ? COLUMN_TOTALS : COLUMN_DOUBTFUL;
    note->doubt = DOUBT_TOTAL;
}

static bool is_candidate(const column_totals *self, size_t column, bool titled) {
    const row_reader *reader = self->reader;
    if (reader->notes[column].given) return false;
    if (self->matrix) return titled || self->named || reader->columns.titled;
    return column + 1 == reader->columns.width && is_total_title(rows_title(reader, column));
}

static bool sums_up_earlier(const column_totals *self, const series *cells, bool titled) {
    comparison sum = {0}, with_flags = {0}, mean = {0};
    bool varies = false; /* columns that are all alike are each other's mean */
    for (size_t row = 0; row < self->reader->sample_count; row++) {
        compare(&sum, cells->values[row], self->sums[row]);
        compare(&with_flags, cells->values[row], self->sums[row] + self->flag_sums[row]);
        compare(&mean, cells->values[row], self->sums[row] / (double)self->numbers);
        varies |= cells->values[row] != cells->values[0];
    }
    return agrees(&sum, titled, self->numbers) || agrees(&with_flags, titled, self->numbers) ||
           (varies && (titled || !cells->whole) && agrees(&mean, titled, self->numbers));
}

void totals_meet_column(column_totals *self, size_t column, const series *cells) {
    const row_reader *reader = self->reader;
    const bool flags = reader->notes[column].flags;
    const bool near_end = column + NEAR_COLUMNS >= reader->columns.width;
    if (self->numbers && !flags &&
        (near_end || self->numbers < NEAR_COLUMNS || cells->first >= self->sums[0])) {
        const bool titled = has_total_word(rows_title(reader, column));
        if (is_candidate(self, column, titled) && sums_up_earlier(self, cells, titled)) {
            mark_column(self, column, titled);
            self->last = column;
            return;
        }
    }
    double *sums = flags ? self->flag_sums : self->sums, size = 0;
    for (size_t row = 0; row < reader->sample_count; row++) {
        sums[row] += cells->values[row];
        size += isnan(cells->values[row]) ? 0 : cells->values[row];
    }
    if (flags) return;
    self->numbers++;
    self->last = column;
    if (size <= self->largest_size) return;
    self->largest = column;
    self->largest_size = size;
}

/* A total that is not last is the largest column. */
static void check_largest(const column_totals *self) {
    const row_reader *reader = self->reader;
    const bool titled = has_total_word(rows_title(reader, self->largest));
    if (!self->largest_size || !is_candidate(self, self->largest, titled)) return;
    series cells;
    comparison rest = {0}, with_flags = {0};
    series_of_column(reader->table, reader->sample, reader->sample_count, self->largest, &cells);
    for (size_t row = 0; row < reader->sample_count; row++) {
        const double others = self->sums[row] - cells.values[row];
        compare(&rest, cells.values[row], others);
        compare(&with_flags, cells.values[row], others + self->flag_sums[row]);
    }
    if (agrees(&rest, titled, self->numbers - 1) || agrees(&with_flags, titled, self->numbers - 1))
        mark_column(self, self->largest, titled);
    else if (self->matrix && is_total_title(rows_title(reader, self->largest)))
        mark_column(self, self->largest, false);
}

void totals_finish_columns(column_totals *self) {
    if (self->numbers < 2) return;
    check_largest(self);
    const char *title = rows_title(self->reader, self->last);
    if (rows_kind(self->reader, self->last) == COLUMN_NUMBERS && self->matrix &&
        is_total_title(title) && is_candidate(self, self->last, true))
        mark_column(self, self->last, false);
}

/* A row that may be a total, as one column shows it. */
typedef struct suspect {
    size_t line, rows_before;
    double value, sum_before;
    char name[NAME_BYTES];
} suspect;

typedef struct row_totals {
    row_reader *reader;
    size_t probe, name_column;
    size_t count;
    double sum;
    bool varies;
    suspect largest, latest[FOOTER_ROWS];
} row_totals;

/* One of the last rows, by its number from 0. */
static suspect *late_row(row_totals *self, size_t index) {
    return &self->latest[index % FOOTER_ROWS];
}

/* The fullest of the first columns of values is the least likely to add up by chance. */
static void choose_columns(row_totals *self) {
    const row_reader *reader = self->reader;
    size_t most = 0;
    self->probe = self->name_column = NO_COLUMN;
    for (size_t column = 0; column < reader->columns.width; column++) {
        if (column >= NEAR_COLUMNS && self->probe != NO_COLUMN) break;
        const column_kind kind = rows_kind(reader, column);
        if ((kind == COLUMN_NAMES || kind == COLUMN_TEXT) && self->name_column == NO_COLUMN)
            self->name_column = column;
        if (kind != COLUMN_NUMBERS || reader->notes[column].flags) continue;
        series cells;
        size_t filled = 1;
        series_of_column(reader->table, reader->sample, reader->sample_count, column, &cells);
        for (size_t row = 0; row < reader->sample_count; row++) filled += cells.values[row] > 0;
        if (filled > 2 * most) self->probe = column, most = filled;
    }
}

static covey_status scan_rows(row_totals *self) {
    row_reader *reader = self->reader;
    const size_t reach = self->name_column + 1 > self->probe + 1 ? self->name_column : self->probe;
    COVEY_TRY(rows_rewind(reader));
    for (reader->cells_wanted = reach + 1;; self->count++) {
        COVEY_TRY(rows_advance(reader));
        if (!reader->row.line) return COVEY_OK;
        suspect *row = late_row(self, self->count);
        double value;
        if (rows_value(reader, self->probe, &value) != CELL_NUMBER) value = 0;
        self->varies |= self->count && value != late_row(self, self->count - 1)->value;
        row->line = reader->row.line;
        row->rows_before = self->count;
        row->value = value;
        row->sum_before = self->sum;
        if (self->name_column != NO_COLUMN &&
            !memccpy(row->name, rows_cell(reader, self->name_column), 0, NAME_BYTES - 1))
            row->name[NAME_BYTES - 1] = 0;
        if (!self->count || value >= self->largest.value) self->largest = *row;
        self->sum += value;
    }
}

/* The ways in which a row can be a total. */
enum { OF_EARLIER, OF_OTHERS, MEAN_OF_EARLIER, WAYS };

static double expected(int way, double before, double after, size_t rows_before) {
    return way == OF_EARLIER  ? before
           : way == OF_OTHERS ? before + after
                              : before / (double)rows_before;
}

/* `sums` has three for each column: before the suspect, its own value, and after it. */
static covey_status sum_around(row_reader *reader, const suspect *row, double *sums) {
    COVEY_TRY(rows_rewind(reader));
    for (;;) {
        COVEY_TRY(rows_advance(reader));
        if (!reader->row.line) return COVEY_OK;
        const size_t part =
            (size_t)(reader->row.line >= row->line) + (reader->row.line > row->line);
        for (size_t column = 0; column < reader->columns.width; column++) {
            double value;
            const cell_kind kind = rows_value(reader, column, &value);
            sums[3 * column + part] += kind == CELL_NUMBER ? value : NAN;
        }
    }
}

/* A footer's row sums up the earlier ones, and any other row all the rest. Only if the probe adds
 * up are all the columns read. */
static covey_status adds_up(const row_totals *self, const suspect *row, bool in_footer,
                            bool *result) {
    const bool titled = has_total_word(row->name);
    row_reader *reader = self->reader;
    const double after = self->sum - row->sum_before - row->value;
    bool hopeful[WAYS], any = *result = false;
    for (int way = 0; way < WAYS; way++) {
        comparison probe = {0};
        compare(&probe, row->value, expected(way, row->sum_before, after, row->rows_before));
        hopeful[way] = titled ? !probe.roughly_differs : !probe.differs && self->varies;
        hopeful[way] &= in_footer != (way == OF_OTHERS);
        any |= hopeful[way];
    }
    if (!any) return COVEY_OK;
    double *sums;
    COVEY_TRY(array_alloc(&sums, reader->columns.width, 3 * sizeof *sums));
    covey_status status = sum_around(reader, row, sums);
    for (int way = 0; way < WAYS; way++) {
        comparison all = {0};
        bool whole = true;
        for (size_t column = 0; column < reader->columns.width; column++) {
            const double *own = sums + 3 * column;
            if (rows_kind(reader, column) != COLUMN_NUMBERS) continue;
            compare(&all, own[1], expected(way, own[0], own[2], row->rows_before));
            whole &= own[1] == floor(own[1]);
        }
        *result |= hopeful[way] && (titled || way != MEAN_OF_EARLIER || !whole) &&
                   agrees(&all, titled, way == OF_OTHERS ? self->count - 1 : row->rows_before);
    }
    array_free(sums);
    return status;
}

/* A row and a column of one title are a table's margins, whatever the word and the arithmetic. */
static bool settle_margins(row_reader *reader, const char *name) {
    bool found = false;
    for (size_t column = 0; *name && column < reader->columns.width; column++)
        if (reader->notes[column].doubt == DOUBT_TOTAL &&
            !strcmp(rows_title(reader, column), name)) {
            reader->notes[column].kind = COLUMN_TOTALS;
            found = true;
        }
    return found;
}

/* Passes if the user, or the row's title and arithmetic, settle that it is a total. */
static covey_status confirm(row_reader *reader, const suspect *row, bool sure, const char *more,
                            covey_choice totals) {
    if ((settle_margins(reader, row->name) && !*more) || sure || totals == COVEY_YES)
        return COVEY_OK;
    char what[128];
    snprintf(what, sizeof what, "line %zu%s%s%s%s", row->line, *row->name ? " (" : "", row->name,
             *row->name ? ")" : "", more);
    return ask_about_total(what);
}

/* Such as ALL, for a leukaemia: it names the row before, or many of the first. */
static bool names_a_class(row_totals *self, const char *name) {
    const row_reader *reader = self->reader;
    size_t same = 0;
    for (size_t row = 0; row < reader->sample_count; row++)
        same += !strcmp(table_cell(&reader->sample[row], self->name_column), name);
    return !strcmp(late_row(self, self->count - 2)->name, name) ||
           (same > 2 && 5 * same > reader->sample_count);
}

/* A footer starts with a total or a mean, and may go on with such rows as SD and Max. */
static covey_status judge_footer(row_totals *self, size_t first, covey_choice totals, bool matrix) {
    const suspect *row = late_row(self, first);
    const bool titled = has_total_word(row->name), last = first + 1 == self->count;
    bool sum = false, all_titled = titled;
    if (!titled && !(matrix && (last || row->line == self->largest.line))) return COVEY_OK;
    if (!titled && first + 2 < self->count) return COVEY_OK;
    if (last || first > 1) COVEY_TRY(adds_up(self, row, true, &sum));
    if (!sum && !(last && is_total_title(row->name) && !names_a_class(self, row->name)))
        return COVEY_OK;
    for (size_t below = first + 1; below < self->count; below++)
        all_titled &= has_total_word(late_row(self, below)->name);
    COVEY_TRY(confirm(self->reader, row, sum && all_titled, last ? "" : ", with the rows below it,",
                      totals));
    self->reader->footer_line = row->line;
    self->count = first;
    self->sum = row->sum_before;
    return COVEY_OK;
}

/* A total that stands above other rows is the largest. */
static covey_status judge_largest(row_totals *self, covey_choice totals, bool matrix) {
    const suspect *row = &self->largest;
    const bool titled = has_total_word(row->name);
    bool sum = false;
    if (row->rows_before + 1 >= self->count || (!titled && !matrix)) return COVEY_OK;
    COVEY_TRY(adds_up(self, row, false, &sum));
    if (!sum) return COVEY_OK;
    COVEY_TRY(confirm(self->reader, row, titled, "", totals));
    self->reader->total_line = row->line;
    self->count--;
    return COVEY_OK;
}

covey_status rows_find_totals(row_reader *reader, covey_choice totals, bool matrix, size_t *count) {
    row_totals self = {.reader = reader};
    choose_columns(&self);
    const bool bare = !reader->columns.titled && self.name_column == NO_COLUMN;
    const bool looks = totals != COVEY_NO && !bare && self.probe != NO_COLUMN;
    if (!looks) self.probe = self.name_column = NO_COLUMN;
    COVEY_TRY(scan_rows(&self));
    const size_t earliest = self.count > FOOTER_ROWS ? self.count - FOOTER_ROWS : 1;
    for (size_t first = earliest; looks && first < self.count; first++)
        COVEY_TRY(judge_footer(&self, first, totals, matrix));
    if (looks) COVEY_TRY(judge_largest(&self, totals, matrix));
    *count = self.count;
    return COVEY_OK;
}
