#include "data/table_header.h"

#include "data/memory.h"
#include "data/options.h"
#include "data/series.h"
#include "data/stream.h"

#include <math.h>
#include <string.h>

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

/* As pandas writes columns that have two levels, the second of them numbers. */
static bool has_second_header(const table_row *sample, size_t count) {
    return count > 2 && sample->count > 2 && !*sample[0].cells[0] && !*sample[1].cells[0] &&
           *sample[2].cells[0] && !strcmp(sample->cells[1], sample->cells[2]);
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
        COVEY_TRY(detect_header(table, table_label_columns(options), is_short, outline));
        if (outline->header && has_second_header(sample, count))
            return BAD_DATA("lines %zu and %zu both seem to name the columns; keep one, or give %s "
                            "if the second holds values",
                            sample[0].line, sample[1].line,
                            SETTING_OF(covey_table_options, header, "yes"));
    }
    outline->untitled = outline->header && is_short;
    return COVEY_OK;
}
