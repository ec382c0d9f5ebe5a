#include "data/series.h"

#include "data/memory.h"
#include "data/plain_locale.h"
#include "data/words.h"

#include <math.h>
#include <string.h>

enum { EVEN_RUN = 5, ORDERED_RUN = 10 };

static void add_number(series *out, const char *cell, double value, double previous) {
    if (!out->numbers) out->first = out->least = out->most = value;
    const double step = value - previous;
    if (out->numbers == 1) out->step = step;
    if (out->numbers++) {
        out->ordered &= step * out->step > 0;
        out->even &= step != 0 && fabs(step - out->step) <= 1e-9 * fabs(step);
        out->in_runs &= step == 0 || step == 1;
    }
    if (value < out->least) out->least = value;
    if (value > out->most) out->most = value;
    out->whole &= fabs(value) >= 0x1p52 || value == (double)(int64_t)value;
    if (cell[1] && (*cell == '0' || value >= 1e15) && !cell[strspn(cell, "0123456789")])
        out->padded = true;
}

static void add_text(series *out, const char *const *cells, size_t index) {
    if (read_boolean(cells[index], &out->values[index])) {
        out->flags++;
        return;
    }
    ++*(is_marked_number(cells[index]) ? &out->marked : &out->words);
    size_t earlier = 0;
    while (strcmp(cells[earlier], cells[index]) != 0) earlier++;
    out->texts_repeated += earlier < index;
}

static void rank_numbers(series *out, double *sizes, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const double size = sizes[i];
        size_t place = i;
        for (; place && sizes[place - 1] > size; place--) sizes[place] = sizes[place - 1];
        out->distinct &= !place || sizes[place - 1] != size;
        sizes[place] = size;
    }
    out->middle = sizes[(count - 1) / 2];
    out->high = sizes[(count - 1) * 3 / 4];
}

void series_of_cells(const table_reader *table, const char *const *cells, size_t count,
                     series *out) {
    double sizes[TABLE_SAMPLE_ROWS], previous = 0;
    size_t found = 0;
    /* Field by field, since clearing `values` would be most of the work for a wide table. */
    out->numbers = out->flags = out->words = out->marked = out->texts_repeated = 0;
    out->whole = out->distinct = out->ordered = out->even = out->in_runs = true;
    out->padded = false;
    out->first = out->step = out->least = out->most = out->middle = out->high = 0;
    for (size_t i = 0; i < smaller(count, TABLE_SAMPLE_ROWS); i++) {
        double value;
        cell_kind kind =
            table ? table_value(table, cells[i], &value) : read_cell(cells[i], '.', &value);
        out->values[i] = NAN;
        if (kind == CELL_TEXT) add_text(out, cells, i);
        if (kind == CELL_TEXT || kind == CELL_MISSING) continue;
        sizes[found++] = fabs(value);
        add_number(out, cells[i], value, previous);
        out->values[i] = previous = value;
    }
    out->rising = out->ordered && out->step > 0;
    const double levels = out->most - out->least + 1;
    out->in_runs &= out->whole && levels >= 2 && 2 * levels <= (double)out->numbers;
    if (found) rank_numbers(out, sizes, found);
}

void series_of_column(const table_reader *table, const table_row *rows, size_t count, size_t column,
                      series *out) {
    const char *cells[TABLE_SAMPLE_ROWS];
    count = smaller(count, TABLE_SAMPLE_ROWS);
    for (size_t i = 0; i < count; i++) cells[i] = table_cell(&rows[i], column);
    series_of_cells(table, cells, count, out);
}

/* Beside numbers, words are names only if they are the rule and vary, unlike ND or #DIV/0!. */
bool series_is_text(const series *cells) {
    if (!cells->numbers) return cells->words > cells->flags && cells->words >= cells->marked;
    return cells->words > cells->marked + cells->numbers && cells->whole &&
           2 * cells->texts_repeated < cells->words;
}

bool series_is_axis(const series *cells) {
    return (cells->even && cells->numbers >= EVEN_RUN) ||
           (cells->ordered && cells->numbers >= ORDERED_RUN);
}

/* Counts vary by at least the root of their size. */
bool series_is_narrow(const series *cells) {
    const double spread = cells->most - cells->least;
    return cells->whole && cells->numbers >= 3 &&
           ((cells->least >= 1000 && spread < cells->least / 20) ||
            (cells->least >= 100 && cells->numbers > 3 && spread * spread < cells->least));
}

title_hint hint_of_title(const char *title) {
    const size_t length = strlen(title);
    if (!strncmp(title, "Unnamed: ", 9)) return TITLE_NAMES; /* pandas' index, saved twice */
    if (length > 3 && !plain_casecmp(title + length - 2, "id")) {
        const char before = title[length - 3];
        if (strchr("_ .-", before) || (before >= 'a' && before <= 'z' && title[length - 2] == 'I'))
            return TITLE_NAMES;
    }
    /* Titles with a digit are passed quickly, since a wide table has so many. */
    if (length && title[length - 1] >= '0' && title[length - 1] <= '9') return TITLE_PLAIN;
    return find_word("id index name row sample gene cell barcode geneid label description", title)
               ? TITLE_MAY_NAME
               : TITLE_PLAIN;
}
