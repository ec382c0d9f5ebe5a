#include "data/table.h"

#include "data/memory.h"
#include "data/names.h"
#include "data/options.h"
#include "data/plain_locale.h"
#include "data/stream.h"

#include <csv.h>
#include <string.h>

enum { SAMPLE_MIN_ROWS = 6, SAMPLE_BYTES = 256 << 10 };

struct table_reader {
    char *path; /* or else */
    const char *source;
    size_t source_size;
    covey_table_options options;
    char separator, decimal_mark;
    size_t title_rows, last_title_line;
    bool guessing; /* at the separator */
    stream *in;
    struct csv_parser parser;

    /* The row being split. */
    char *text;
    size_t bytes, text_room;
    const char **cells;
    size_t cell_room;
    bool row_ended;
    covey_status split_status;

    table_row sample[TABLE_SAMPLE_ROWS];
    size_t sample_count;
    bool in_quotes, quoted_rows[2]; /* quotes start and end the last line; the first two */
    size_t cut_count, cut_counts[TABLE_SAMPLE_ROWS]; /* with the empty cells at the row's end */
};

static void take_cell(void *cell, size_t length, void *context) {
    table_reader *table = context;
    if (table->bytes + length + LINE_SLACK >= table->text_room && table->split_status == COVEY_OK)
        table->split_status =
            grow_array(&table->text, &table->text_room, table->bytes + length + 1 + LINE_SLACK, 1);
    if (table->split_status != COVEY_OK) return;
    const char *from = cell;
    char *to = table->text + table->bytes;
    for (size_t i = 0; i < length; i++) to[i] = (char)(from[i] ? from[i] : '?');
    to[length] = 0;
    table->bytes += length + 1;
}

static void end_row(int terminator, void *context) {
    (void)terminator;
    ((table_reader *)context)->row_ended = true;
}

static void feed(table_reader *table, const char *bytes, size_t count) {
    if (csv_parse(&table->parser, bytes, count, take_cell, end_row, table) != count)
        table->split_status = out_of_memory();
}

/* Leaves the cells in the table's text, one after another. A quoted cell may go on over further
 * lines. */
static covey_status unquote_row(table_reader *table, char *line, size_t length) {
    size_t first_line = stream_line_number(table->in), total = length;
    /* With a wrong separator, a quote would take in the rest of the file. */
    const size_t most = table->guessing ? length + SAMPLE_BYTES : MAX_LINE_BYTES;
    for (table->bytes = 0;;) {
        feed(table, line, length);
        table->row_ended = false;
        feed(table, "\n", 1);
        if (table->row_ended || table->split_status != COVEY_OK) return table->split_status;
        COVEY_TRY(stream_line(table->in, &line, &length));
        if (!line || (total += length + 1) > most)
            return BAD_DATA("line %zu: a quote is never closed", first_line);
    }
}

static bool is_blank(char c) { return c == ' ' || c == '\t'; }

/* Whether each quote from `quote` on opens or closes a whole cell. Such a line, as R and
 * spreadsheets mostly write, is cut several times as fast as by libcsv. */
static bool is_simply_quoted(const char *line, const char *quote, char separator) {
    for (const char *next; quote; quote = *next == '"' ? next : strchr(next, '"')) {
        if (quote > line && quote[-1] != separator) return false;
        if (!(next = strchr(quote + 1, '"'))) return false;
        if (*++next && *next++ != separator) return false;
    }
    return true;
}

/* Most cells are too short to repay a call. This loads up to LINE_SLACK bytes from the end on. */
static inline char *find_cell_end(char *at, char separator) {
    const uint64_t each_byte = 0x0101010101010101U;
    for (int turn = 0; turn < 2; turn++, at += sizeof each_byte) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        word ^= each_byte * (uint8_t)separator;
        const uint64_t found = (word - each_byte) & ~word & 0x80 * each_byte;
        if (found) return at + __builtin_ctzll(found) / 8;
    }
    return rawmemchr(at, separator);
}

/* Cuts a simply quoted line into trimmed cells, in place; or, with a separator of NUL, text that
 * has been unquoted. It stops at the first cell that is not empty once it has `wanted`. */
static covey_status cut_cells(table_reader *table, char *text, size_t length, char separator,
                              size_t wanted, size_t *filled) {
    const bool skips_empty = table->separator == ' '; /* a run of spaces is one separator */
    size_t count = 0, kept = 0;
    text[length] = separator;
    for (char *at = text, *next; at <= text + length && (kept < wanted || !kept); at = next) {
        const bool quoted = *at == '"' && separator;
        char *end = quoted                                   ? find_cell_end(++at, '"')
                    : *at != separator && at[1] == separator ? at + 1 /* as most counts are */
                                                             : find_cell_end(at, separator);
        next = end + 1 + quoted;
        while (at < end && is_blank(*at)) at++;
        while (at < end && is_blank(end[-1])) end--;
        *end = 0;
        if (at == end && skips_empty) continue;
        if (count == table->cell_room)
            COVEY_TRY(
                grow_array(&table->cells, &table->cell_room, count + 1, sizeof *table->cells));
        table->cells[count++] = at;
        if (at < end) kept = count;
    }
    *filled = kept;
    table->cut_count = count;
    return COVEY_OK;
}

covey_status table_next(table_reader *table, size_t wanted, table_row *row) {
    for (*row = (table_row){0};;) {
        char *line;
        size_t length, count = 0;
        COVEY_TRY(stream_line(table->in, &line, &length));
        if (!line) return COVEY_OK;
        size_t first_line = stream_line_number(table->in);
        char *quote = strchrnul(line, '"');
        table->in_quotes = *quote && *line == '"' && line[length - 1] == '"';
        if (quote < line + length) {
            for (char *at = quote; (at = rawmemchr(at, 0)) < line + length;) *at = '?';
            quote = strchrnul(quote, '"');
        }
        if (*quote && !is_simply_quoted(line, quote, table->separator)) {
            COVEY_TRY(unquote_row(table, line, length));
            if (table->bytes)
                COVEY_TRY(cut_cells(table, table->text, table->bytes - 1, 0, wanted, &count));
        } else if (strcmp(line, "\x1a") != 0) { /* with which old Windows programs end a file */
            COVEY_TRY(cut_cells(table, line, length, table->separator, wanted, &count));
        }
        if (!count) continue;
        *row = (table_row){table->cells, smaller(count, wanted), first_line};
        return COVEY_OK;
    }
}

covey_status table_rewind(table_reader *table) {
    stream_close(table->in);
    table->in = NULL;
    csv_free(&table->parser);
    csv_init(&table->parser, CSV_REPALL_NL);
    csv_set_delim(&table->parser, (unsigned char)table->separator);
    csv_set_blk_size(&table->parser, 64 << 10);
    COVEY_TRY(table->path ? stream_open(table->path, &table->in)
                          : stream_open_text(table->source, table->source_size, &table->in));
    stream_set_encoding(table->in, &table->options);
    table_row title;
    for (size_t i = 0; i < table->title_rows; i++) COVEY_TRY(table_next(table, 0, &title));
    return COVEY_OK;
}

covey_status table_copy_row(const table_row *row, table_row *copy) {
    size_t bytes = 1;
    for (size_t i = 0; i < row->count; i++) bytes += strlen(row->cells[i]) + 1;
    const char **cells = malloc(row->count * sizeof *cells + bytes);
    if (!cells) return out_of_memory();
    char *text = (char *)(cells + row->count);
    for (size_t i = 0; i < row->count; i++) {
        cells[i] = text;
        text = stpcpy(text, row->cells[i]) + 1;
    }
    *copy = (table_row){cells, row->count, row->line};
    return COVEY_OK;
}

static void drop_sample(table_reader *table) {
    while (table->sample_count) free((void *)table->sample[--table->sample_count].cells);
}

static covey_status take_sample(table_reader *table, char separator) {
    drop_sample(table);
    table->separator = separator;
    COVEY_TRY(table_rewind(table));
    for (size_t bytes = 0; table->sample_count < TABLE_SAMPLE_ROWS;) {
        if (bytes > SAMPLE_BYTES && table->sample_count >= SAMPLE_MIN_ROWS) break;
        table_row row;
        COVEY_TRY(table_next(table, SIZE_MAX, &row));
        if (!row.line) break;
        bytes += (size_t)(strchr(row.cells[row.count - 1], 0) - row.cells[0]) + 1;
        COVEY_TRY(table_copy_row(&row, &table->sample[table->sample_count]));
        if (table->sample_count < 2) table->quoted_rows[table->sample_count] = table->in_quotes;
        table->cut_counts[table->sample_count++] = table->cut_count;
    }
    return COVEY_OK;
}

/* The commonest number of cells among sample rows that have several, and how many have it. */
static size_t usual_width(const table_reader *table, size_t *rows) {
    size_t width = 1;
    *rows = 0;
    for (size_t i = 0; i < table->sample_count; i++) {
        size_t count = table->sample[i].count, alike = 0;
        for (size_t j = 0; j < table->sample_count; j++) alike += table->sample[j].count == count;
        if (count > 1 && (alike > *rows || (alike == *rows && count > width))) {
            *rows = alike;
            width = count;
        }
    }
    return width;
}

/* Rows that end in more or fewer empty cells are still of one width. */
static bool is_cut_evenly(const table_reader *table, size_t width) {
    for (size_t i = 0; i < table->sample_count; i++)
        if (table->cut_counts[i] != table->cut_counts[0]) return false;
    return width > 1;
}

/* The separator is the one that gives the most rows of one width. Commas and spaces also occur
 * within cells, so they lose a tie. */
static covey_status find_separator(table_reader *table) {
    char best = ',';
    size_t best_rows = 0;
    for (const char *candidate = "\t;|, "; *candidate; candidate++) {
        if (*candidate == ' ' && 2 * best_rows >= table->sample_count) break;
        /* A wrong separator can leave a quote open. Other failures come again below. */
        table->guessing = true;
        covey_status status = take_sample(table, *candidate);
        table->guessing = false;
        if (status != COVEY_OK) continue;
        size_t rows;
        if (is_cut_evenly(table, usual_width(table, &rows))) rows = table->sample_count;
        if (rows <= best_rows || (*candidate == ' ' && 2 * rows <= table->sample_count)) continue;
        best = *candidate;
        best_rows = rows;
        if (rows == table->sample_count) return COVEY_OK;
    }
    return take_sample(table, best);
}

static size_t count_cells(const table_row *row, cell_kind kind) {
    size_t count = 0;
    double value;
    for (size_t i = 0; i < row->count; i++) count += read_cell(row->cells[i], '.', &value) == kind;
    return count;
}

static bool is_above_header(const table_reader *table, size_t index, size_t width) {
    for (size_t below = index + 1; below < table->sample_count; below++) {
        const table_row *next = &table->sample[below];
        if (next->count == width)
            return count_cells(next, CELL_TEXT) + 1 >= width && !count_cells(next, CELL_NUMBER);
    }
    return false;
}

/* A title starts with text and is narrower than the table. One cell short may be a header that
 * leaves out the corner, or a row that lacks a value; then it is a title only above a header. So
 * is a shorter one that starts with a number, such as a year or a GCT file's sizes. */
static bool is_title(const table_reader *table, size_t index, size_t width) {
    const table_row *row = &table->sample[index];
    double value;
    if (read_cell(row->cells[0], '.', &value) != CELL_TEXT)
        return row->count + 1 < width && is_above_header(table, index, width);
    if (!plain_ncasecmp(row->cells[0], "sep=", 4)) return true;
    if (row->count == 1) return width > 1;
    bool has_numbers = count_cells(row, CELL_NUMBER);
    if (row->cells[0][0] == '#' && row->count != width && row->count + 1 != width) return true;
    if (row->count == width && (has_numbers || row->cells[0][0] != '#')) return false;
    return is_above_header(table, index, width);
}

/* A program that writes three decimals writes them everywhere, so 231 above or beside 3.915
 * suggests thousands. A first column's whole numbers may be an index. */
static bool suggests_thousands(const table_reader *table, size_t column) {
    bool whole = false, with_point = false;
    for (size_t i = 1; i < table->sample_count; i++) {
        double value;
        cell_kind kind = read_cell(table_cell(&table->sample[i], column), 0, &value);
        if (kind == CELL_NUMBER && column && value >= 100 && value < 1000) return true;
        whole |= kind == CELL_NUMBER;
        with_point |= kind == CELL_AMBIGUOUS;
    }
    return whole && with_point;
}

static char find_decimal_mark(const table_reader *table) {
    size_t points = 0, commas = 0, whole = 0, with_point = 0, with_comma = 0, width = 0;
    for (size_t i = 0; i < table->sample_count; i++)
        for (size_t j = 0; j < table->sample[i].count; j++) {
            const char *cell = table->sample[i].cells[j], *end = cell;
            while (*end >= '0' && *end <= '9') end++;
            whole += !*end && end > cell;
            if (!*end || !strpbrk(end, ".,")) continue;
            char mark = proven_decimal_mark(cell);
            double value;
            points += mark == '.';
            commas += mark == ',';
            if (!mark && read_cell(cell, 0, &value) == CELL_AMBIGUOUS)
                ++*(strchr(cell, ',') ? &with_comma : &with_point);
            if (table->sample[i].count > width) width = table->sample[i].count;
        }
    if (points || commas) return points >= commas ? '.' : ',';
    /* 1.234 is in doubt with semicolons, which spreadsheets use where the decimal mark is a comma,
     * and among whole numbers unless commas separate them. */
    if (table->separator == ';' || with_comma) return 0;
    bool doubt = table->separator != ',' && whole > with_point;
    for (size_t j = 0; table->separator != ',' && with_point && j < width && !doubt; j++)
        doubt = suggests_thousands(table, j);
    return doubt ? 0 : POINT_UNPROVEN;
}

static covey_status inspect(table_reader *table, const covey_table_options *options) {
    COVEY_TRY(options->separator ? take_sample(table, options->separator) : find_separator(table));
    size_t rows, width = usual_width(table, &rows), titles = 0;
    while (titles + 1 < table->sample_count && is_title(table, titles, width)) titles++;
    table->title_rows = titles;
    table->last_title_line = titles ? table->sample[titles - 1].line : 0;
    if (titles) COVEY_TRY(take_sample(table, table->separator));
    table->decimal_mark = options->decimal_mark;
    if (!table->decimal_mark) table->decimal_mark = find_decimal_mark(table);
    return table_rewind(table);
}

/* With a `path`, which the reader takes over, or else a `source`. */
static covey_status open_like(table_reader start, bool inspected, table_reader **opened) {
    table_reader *table = start.path || start.source ? malloc(sizeof *table) : NULL;
    *opened = NULL;
    if (!table) {
        free(start.path);
        return out_of_memory();
    }
    *table = start;
    csv_init(&table->parser, 0);
    covey_status status = inspected ? inspect(table, &table->options) : table_rewind(table);
    if (status == COVEY_OK)
        *opened = table;
    else
        table_close(table);
    return status;
}

covey_status table_open(const char *path, const covey_table_options *options,
                        table_reader **opened) {
    return open_like((table_reader){.path = strdup(path), .options = *options}, true, opened);
}

covey_status table_open_text(const char *text, size_t size, const covey_table_options *options,
                             table_reader **opened) {
    return open_like((table_reader){.source = text, .source_size = size, .options = *options}, true,
                     opened);
}

covey_status table_open_rows(const char *text, size_t size, char separator, table_reader **opened) {
    return open_like((table_reader){.source = text, .source_size = size, .separator = separator},
                     false, opened);
}

size_t table_sample_cells_cut(const table_reader *table, size_t row) {
    return table->cut_counts[row];
}

size_t table_cells_cut(const table_reader *table) { return table->cut_count; }
size_t table_line_number(const table_reader *table) { return stream_line_number(table->in); }
size_t table_last_title_line(const table_reader *table) { return table->last_title_line; }
char table_separator(const table_reader *table) { return table->separator; }

covey_status table_keep_titles(table_reader *table) {
    table->title_rows = table->last_title_line = 0;
    COVEY_TRY(take_sample(table, table->separator));
    return table_rewind(table);
}

void table_close(table_reader *table) {
    if (!table) return;
    drop_sample(table);
    stream_close(table->in);
    csv_free(&table->parser);
    free(table->text);
    free(table->cells);
    free(table->path);
    free(table);
}

const table_row *table_sample(const table_reader *table, size_t *count) {
    *count = table->sample_count;
    return table->sample;
}

bool table_quotes_first_row(const table_reader *table) {
    return table->sample_count > 1 && table->quoted_rows[0] && !table->quoted_rows[1];
}

char table_decimal_mark(const table_reader *table) { return table->decimal_mark; }

cell_kind table_value(const table_reader *table, const char *cell, double *value) {
    return read_cell(cell, table->decimal_mark, value);
}

covey_status table_cell_error(const table_row *row, size_t column, const char *title,
                              cell_kind kind) {
    const char *cell = table_cell(row, column);
    char place[128];
    snprintf(place, sizeof place, "line %zu, column %zu%s%.60s%s", row->line, column + 1,
             title ? " (" : "", title ? title : "", title ? ")" : "");
    if (!*cell) return BAD_DATA("%s is empty; a missing value is not read as 0", place);
    if (kind == CELL_MISSING)
        return BAD_DATA("%s is \"%s\"; a missing value is not read as 0", place, cell);
    if (kind == CELL_AMBIGUOUS)
        return BAD_DATA("%s is \"%s\", which may have decimals or thousands; give %s or %s", place,
                        cell, SETTING_OF(covey_table_options, decimal_mark, "."),
                        SETTING_OF(covey_table_options, decimal_mark, ","));
    return BAD_DATA("%s is \"%.60s\", which is not a number%s", place, cell,
                    is_marked_number(cell) ? " until its sign or unit is removed" : "");
}
