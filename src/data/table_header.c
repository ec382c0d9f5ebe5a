#include "data/table_header.h"

#include "data/memory.h"
#include "data/options.h"
#include "data/series.h"
#include "data/stream.h"

#include <math.h>
#include <string.h>

enum { MOST_HEADER_ROWS = 6 };

/* The first row against those below it. */
typedef struct first_row {
    size_t titles;       /* cells of text above values */
    size_t title_column; /* of the last of them */
    size_t names;        /* columns of text */
    bool names_a_row;    /* in one of which the first cell is like those below */
    bool lacks_a_name;   /* or is empty */
    bool has_gap;        /* such as NA, above values */
    size_t numbers; /* cells of numbers above values; the first of them, and those next below: */
    const char *cells[TABLE_SAMPLE_ROWS], *next[TABLE_SAMPLE_ROWS];
    double largest_below;
    bool whole_below; /* in any of their columns */
} first_row;

/* As gene1 and gene27 are. */
static bool differ_only_in_digits(const char *a, const char *b) {
    for (;; a++, b++) {
        const size_t a_digits = strspn(a, "0123456789"), b_digits = strspn(b, "0123456789");
        if (!a_digits != !b_digits || *(a += a_digits) != *(b += b_digits)) return false;
        if (!*a) return true;
    }
}

static void compare_name(const table_row *sample, size_t count, size_t column, first_row *first) {
    const char *cell = table_cell(sample, column);
    first->names++;
    first->lacks_a_name |= !*cell && !column;
    for (size_t row = 1; *cell && row < count; row++)
        first->names_a_row |= differ_only_in_digits(cell, table_cell(&sample[row], column));
}

static void compare_cell(const table_reader *table, size_t column, bool is_name, first_row *first) {
    size_t count;
    const table_row *sample = table_sample(table, &count);
    const char *cell = table_cell(sample, column);
    series own, below;
    series_of_cells(table, &cell, 1, &own);
    series_of_column(table, sample + 1, count - 1, column, &below);
    if (is_name || series_is_text(&below) || (own.marked && below.marked && !below.numbers))
        compare_name(sample, count, column, first);
    else if (own.flags && below.flags)
        first->names_a_row = true;
    else if (own.words || own.marked || own.flags)
        first->titles++, first->title_column = column;
    else if (own.numbers && first->numbers++ < TABLE_SAMPLE_ROWS) {
        first->cells[first->numbers - 1] = cell;
        first->next[first->numbers - 1] = table_cell(&sample[1], column);
        first->largest_below = fmax(first->largest_below, below.most);
        first->whole_below |= below.whole;
    } else if (!own.numbers && *cell)
        first->has_gap = true;
}

static covey_status ask(const table_row *row, const first_row *first) {
    char cause[96] = "";
    if (first->titles)
        snprintf(cause, sizeof cause, ", column %zu is \"%.40s\", so the line",
                 first->title_column + 1, row->cells[first->title_column]);
    return BAD_DATA("line %zu%s may name the columns, or be a row of values; give %s or %s",
                    row->line, cause, SETTING_OF(covey_table_options, header, "yes"),
                    SETTING_OF(covey_table_options, header, "no"));
}

/* Numbers are titles on two signs, and draw a question on one. */
static covey_status judge_numbers(const table_reader *table, const first_row *first,
                                  const table_row *row, bool *header) {
    series own, next;
    series_of_cells(table, first->cells, first->numbers, &own);
    series_of_cells(table, first->next, first->numbers, &next);
    const bool ids = own.whole && own.distinct && own.numbers > 1, several = own.numbers > 2;
    const bool counts = ids && own.even && own.step == 1;
    const bool from_zero = counts && own.first == 0;
    const bool axis = series_is_axis(&own) && !next.ordered;
    const double times_below = ids ? own.middle / fmax(first->largest_below, 1) : 0;
    const bool unlike =
        times_below > 10 || (ids && series_is_narrow(&own) && !series_is_narrow(&next));
    const bool beside_names = first->names && !first->names_a_row;
    const bool name_title = hint_of_title(row->cells[first->title_column]) != TITLE_PLAIN;
    const bool quoted = table_quotes_first_row(table) && !strchr(first->cells[0], ',');

    *header = quoted || (first->titles && (name_title || counts || axis || unlike)) ||
              ((counts || axis) && (name_title || !*row->cells[0] || (several && unlike))) ||
              (axis && (from_zero || beside_names));
    const bool doubt = first->titles || axis || unlike ||
                       (several && ids && (times_below > 3 || !first->whole_below)) ||
                       (several && counts && (from_zero || (own.first == 1 && !next.even))) ||
                       (beside_names && (name_title || ids || (own.rising && own.numbers > 1)));
    return doubt && !*header ? ask(row, first) : COVEY_OK;
}

static covey_status detect_header(const table_reader *table, size_t labels, bool is_short,
                                  table_outline *outline) {
    size_t count;
    const table_row *sample = table_sample(table, &count);
    first_row first = {0};
    if (count == 1) {
        series own;
        series_of_cells(table, sample->cells, sample->count, &own);
        outline->header = !own.numbers && !own.flags;
        return COVEY_OK;
    }
    for (size_t column = 0; column < outline->width && first.titles < 2; column++)
        compare_cell(table, column, column < labels, &first);
    double value;
    const bool starts_with_number = table_value(table, sample->cells[0], &value) == CELL_NUMBER;
    /* As R writes titles that are numbers: the first stands above the names. */
    const bool lacks_corner = is_short && starts_with_number && first.names;
    if (first.has_gap && !first.titles && !first.numbers && !first.lacks_a_name)
        return ask(sample, &first);
    outline->header = first.titles > 1 || first.lacks_a_name || lacks_corner ||
                      (first.titles && !first.numbers) || (!first.numbers && !first.names_a_row);
    if (outline->header || !first.numbers) return COVEY_OK;
    return judge_numbers(table, &first, sample, &outline->header);
}

/* As the upper level of a header does, over the columns that it spans. */
static bool repeats_a_title(const table_row *row) {
    for (size_t column = 1; column < row->count; column++)
        if (*row->cells[column] && !strcmp(row->cells[column], row->cells[column - 1])) return true;
    return false;
}

/* Whether a row has no number, and words above several columns of numbers. One word throughout,
 * such as ND, is no level of titles unless the first row `spans` columns. */
static bool is_further_titles(const table_reader *table, size_t index, bool spans) {
    size_t count, titles = 0;
    const table_row *row = table_sample(table, &count) + index;
    const char *last = NULL;
    for (size_t column = 0; column < row->count; column++) {
        series own, below;
        series_of_column(table, row, 1, column, &own);
        if (own.numbers || own.marked) return false;
        if (!own.words || titles > 1) continue;
        series_of_column(table, row + 1, count - index - 1, column, &below);
        if (!below.numbers || series_is_text(&below) || below.words > MOST_HEADER_ROWS) continue;
        titles += spans || !last || strcmp(last, row->cells[column]) != 0;
        last = row->cells[column];
    }
    return titles > 1;
}

/* pandas ends a header of several levels with the index's titles, and empty cells above values. */
static bool titles_the_index(const table_reader *table, size_t index) {
    size_t count;
    const table_row *sample = table_sample(table, &count), *row = &sample[index];
    series own;
    series_of_cells(table, row->cells, row->count, &own);
    return own.words == row->count && row->count + 2 <= sample->count;
}

/* More than 1 where the columns have several levels, or a row of units. */
static size_t count_header_rows(const table_reader *table, bool header) {
    size_t count, rows = 1;
    const table_row *sample = table_sample(table, &count);
    const bool spans = repeats_a_title(sample);
    const size_t most = smaller(count - 1, MOST_HEADER_ROWS);
    while ((header || spans) && rows < most && is_further_titles(table, rows, spans)) rows++;
    /* A level of numbers looks like values, so only the rows around it give it away. */
    if (rows == 1 && !(header && spans)) return 1;
    for (size_t index = rows > 2 ? rows : 2; index <= rows + 1 && index < most; index++)
        if (titles_the_index(table, index)) return index + 1;
    const bool unnamed = count > 2 && !*sample[0].cells[0] && !*sample[1].cells[0];
    return rows == 1 && unnamed && *sample[2].cells[0] ? 2 : rows;
}

static covey_status refuse_header_rows(const table_row *sample, size_t rows) {
    return BAD_DATA("lines %zu %s %zu %s seem to name the columns, and a header has one line; keep "
                    "one, or give %s if line %zu holds values",
                    sample->line, rows > 2 ? "to" : "and", sample[rows - 1].line,
                    rows > 2 ? "all" : "both", SETTING_OF(covey_table_options, header, "yes"),
                    sample[1].line);
}

/* The first row has a cell fewer than most. It lacks its corner, unless it ends with an empty cell
 * where they have their last; but a spreadsheet also pads R's header so, above names and values. */
static bool lacks_first_cell(const table_reader *table) {
    size_t count, cut_alike = 0;
    const table_row *sample = table_sample(table, &count);
    for (size_t row = 1; row < count; row++)
        cut_alike += table_sample_cells_cut(table, row) == table_sample_cells_cut(table, 0);
    if (2 * cut_alike < count) return true;
    series first, last;
    series_of_column(table, sample + 1, count - 1, 0, &first);
    series_of_column(table, sample + 1, count - 1, sample->count, &last);
    return series_is_text(&first) && !first.texts_repeated && last.numbers &&
           hint_of_title(sample->cells[0]) == TITLE_PLAIN;
}

covey_status table_find_outline(const table_reader *table, const covey_table_options *options,
                                table_outline *outline) {
    size_t count;
    const table_row *sample = table_sample(table, &count);
    if (!count) return BAD_DATA("the file is empty");
    size_t longer = 0;
    for (size_t row = 1; row < count; row++) longer += sample[row].count == sample->count + 1;
    const bool wider = 2 * longer >= count, is_short = wider && lacks_first_cell(table);
    *outline =
        (table_outline){.width = sample->count + wider, .header = options->header == COVEY_YES};
    if (options->header == COVEY_DETECT) {
        const covey_status status =
            detect_header(table, table_label_columns(options), is_short, outline);
        const size_t rows = count_header_rows(table, outline->header);
        if (rows > 1) return refuse_header_rows(sample, rows);
        COVEY_TRY(status);
    }
    outline->untitled = outline->header && is_short;
    return COVEY_OK;
}
