/* Tells a long table from a matrix of few columns: two of its columns repeat, and as a pair do
 * not. */
#include "data/column_kinds.h"
#include "data/long_table.h"
#include "data/options.h"
#include "data/series.h"

enum {
    MOST_KEYS = 4,    /* columns that are tried: an index may come first, and a date last */
    MOST_NUMERIC = 5, /* columns of numbers in a table that may be long */
    LONG_LOOK = 16384 /* rows */
};

typedef struct look {
    row_reader *reader;
    size_t keys[MOST_KEYS], key_count;
    size_t values, first_value; /* columns of plain numbers */
    bool other_amounts;         /* in a doubtful column */
    uint64_t *hashes;           /* LONG_LOOK for each key, and as many spare */
    size_t rows;
} look;

static bool is_name(const row_reader *reader, size_t column) {
    return rows_kind(reader, column) == COLUMN_NAMES || rows_kind(reader, column) == COLUMN_TEXT;
}

/* Whether doubtful numbers may be amounts, unlike row numbers, dates and Unix times. */
static bool may_be_amounts(const row_reader *reader, size_t column) {
    if (rows_kind(reader, column) != COLUMN_DOUBTFUL || reader->notes[column].doubt == DOUBT_ORDER)
        return false;
    series cells;
    series_of_column(reader->table, reader->sample, reader->sample_count, column, &cells);
    return !series_is_narrow(&cells) && cells.least < 5e8;
}

/* Returns whether the table is narrow enough. */
static bool list_keys(look *self) {
    const row_reader *reader = self->reader;
    size_t numeric = 0;
    for (size_t column = 0; column < reader->columns.width; column++) {
        bool key = is_name(reader, column);
        if (!key && ++numeric > MOST_NUMERIC) return false;
        if (rows_kind(reader, column) == COLUMN_NUMBERS) {
            if (!self->values++) self->first_value = column;
        }
        self->other_amounts |= may_be_amounts(reader, column);
        if (!key && column < 3 && !reader->notes[column].given && !reader->notes[column].flags) {
            series cells;
            series_of_column(reader->table, reader->sample, reader->sample_count, column, &cells);
            key = cells.whole && column + 1 < reader->columns.width;
        }
        if (key && self->key_count < MOST_KEYS) self->keys[self->key_count++] = column;
    }
    return numeric && self->key_count > 1;
}

/* FNV-1a. */
static uint64_t hash_key(const char *text) {
    uint64_t hash = 0xcbf29ce484222325;
    while (*text) hash = (hash ^ (unsigned char)*text++) * 0x100000001b3;
    return hash;
}

/* A bad row ends the look; it is refused when the table is read. */
static bool read_keys(look *self, size_t until) {
    for (row_reader *reader = self->reader; self->rows < until; self->rows++) {
        if (rows_advance(reader) != COVEY_OK || !reader->row.line) return false;
        for (size_t key = 0; key < self->key_count; key++) {
            const char *cell = rows_cell(reader, self->keys[key]);
            self->hashes[key * LONG_LOOK + self->rows] = hash_key(cell);
        }
    }
    return until < LONG_LOOK;
}

static int compare_hashes(const void *a, const void *b) {
    const uint64_t one = *(const uint64_t *)a, other = *(const uint64_t *)b;
    return (one > other) - (one < other);
}

typedef struct repeats {
    double pairs; /* of rows that are equal */
    size_t levels;
    bool grouped; /* equal ones are together, and on average at least two */
} repeats;

/* Of one key if the two are the same. */
static repeats count_repeats(const look *self, size_t key, size_t other) {
    const uint64_t *one = self->hashes + key * LONG_LOOK, *two = self->hashes + other * LONG_LOOK;
    uint64_t *sorted = self->hashes + (size_t)MOST_KEYS * LONG_LOOK;
    size_t runs = 0, levels = 0;
    for (size_t row = 0; row < self->rows; row++) {
        sorted[row] = one[row] * 0x9e3779b97f4a7c15 + two[row] * 2;
        runs += !row || sorted[row] != sorted[row - 1];
    }
    qsort(sorted, self->rows, sizeof *sorted, compare_hashes);
    repeats found = {0};
    for (size_t row = 0, first = 0; row < self->rows; row++) {
        if (!row || sorted[row] != sorted[first]) first = row, levels++;
        found.pairs += (double)(row - first);
    }
    found.levels = levels;
    found.grouped = runs == levels && levels > 1 && 2 * levels <= self->rows && self->rows >= 6;
    return found;
}

static covey_status ask(const row_reader *reader, size_t row, size_t column, size_t value) {
    return BAD_DATA("columns %zu and %zu may name the row and the column of each value; give %s to "
                    "read them so and add up repeats, or %s",
                    row + 1, column + 1,
                    SETTING_OF(covey_matrix_table_options, long_columns, "%s,%s,%s",
                               refer_to(reader, row).text, refer_to(reader, column).text,
                               refer_to(reader, value).text),
                    SETTING_OF(covey_matrix_table_options, long_columns, "no"));
}

/* If the rows fell evenly on the grid of the two keys' levels. Unevenly, it is smaller. */
static double chance_of_no_pair(const look *self, const repeats keys[2]) {
    double chance = 1;
    for (size_t row = 1; row < self->rows; row++)
        chance *= 1 - (double)row / ((double)keys[0].levels * (double)keys[1].levels);
    return chance;
}

/* Leaves `*settled` false if more rows could tell more. */
static covey_status judge(const look *self, bool last, long_columns *found, bool *settled) {
    const row_reader *reader = self->reader;
    size_t keys[MOST_KEYS], names[MOST_KEYS], count = 0, name_count = 0;
    repeats each[MOST_KEYS];
    for (size_t key = 0; key < self->key_count; key++) {
        each[count] = count_repeats(self, key, key);
        if (!each[count].pairs) continue;
        keys[count++] = key;
        if (is_name(reader, self->keys[key])) names[name_count++] = key;
    }
    /* A single column is no matrix to factor, so then nothing is left to guess. */
    if (self->values == 1 && name_count > 1) {
        if (!(*settled = last)) return COVEY_OK;
        const size_t row = self->keys[names[0]], column = self->keys[names[1]];
        /* Unless a third name or other values might be meant, or many would be added up. */
        if (self->other_amounts || (name_count > 2 && self->keys[names[2]] < self->first_value) ||
            count_repeats(self, names[0], names[1]).pairs > (double)self->rows / 100)
            return ask(reader, row, column, self->first_value);
        *found = (long_columns){{row, column, self->first_value}, 3};
        return COVEY_OK;
    }
    /* In a sorted table, one name may not repeat until after the look. */
    if (count == 1 && name_count == 1 && self->key_count == 2 && self->values == 1 &&
        self->rows == LONG_LOOK && self->first_value > self->keys[1])
        return ask(reader, self->keys[0], self->keys[1], self->first_value);
    if (count < 2) return COVEY_OK;
    const size_t row = self->keys[keys[0]], column = self->keys[keys[1]];
    size_t value = column + 1;
    while (value < reader->columns.width && is_name(reader, value)) value++;
    const bool two_level_index =
        is_name(reader, row) && is_name(reader, column) && self->values > 2;
    const double all = (double)self->rows * (double)(self->rows - 1) / 2;
    const double by_chance = each[0].pairs * each[1].pairs / all;
    const double seen = count_repeats(self, keys[0], keys[1]).pairs;
    *settled = value == reader->columns.width || two_level_index || seen > by_chance / 10 + 1;
    if (*settled) return COVEY_OK;
    const bool sorted = each[0].grouped || each[1].grouped;
    const bool unlikely =
        seen ? by_chance >= 16 && seen <= by_chance / 10
             : sorted || by_chance >= 16 ||
                   (last && (by_chance >= 3 || chance_of_no_pair(self, each) < 0.05));
    return unlikely ? ask(reader, row, column, value) : COVEY_OK;
}

static void add_column(size_t column, void *context) {
    long_columns *found = context;
    if (found->count < 3) found->columns[found->count] = column;
    found->count++;
}

covey_status long_table_find(row_reader *reader, const char *given, long_columns *found) {
    *found = (long_columns){0};
    if (given && !strcmp(given, "no")) return COVEY_OK;
    if (given) {
        COVEY_TRY(rows_each_listed(reader, given, add_column, found));
        if (found->count == 2 || found->count == 3) return COVEY_OK;
        return FAILURE(COVEY_ERR_ARGUMENT, "%s takes ROW,COLUMN,VALUE, or ROW,COLUMN, or no",
                       NAMED(covey_matrix_table_options, long_columns));
    }
    look self = {.reader = reader};
    if (!list_keys(&self)) return COVEY_OK;
    COVEY_TRY(rows_rewind(reader));
    COVEY_TRY(array_alloc(&self.hashes, (size_t)(MOST_KEYS + 1) * LONG_LOOK, sizeof *self.hashes));
    covey_status status = COVEY_OK;
    bool more = true, settled = false;
    for (size_t until = TABLE_SAMPLE_ROWS; more && !settled && status == COVEY_OK; until *= 4) {
        more = read_keys(&self, until);
        status = judge(&self, !more, found, &settled);
    }
    array_free(self.hashes);
    return status;
}
