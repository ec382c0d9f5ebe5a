/* Lists of columns, as users give them and as a run reports them. */
#include "data/column_kinds.h"
#include "data/memory.h"
#include "data/spelling.h"

#include <string.h>

enum { MOST_LISTED = 8, MOST_TITLE_BYTES = 32 };

static bool find_range(const row_reader *reader, const char *name, size_t *first, size_t *last) {
    bool by_title;
    *first = *last = rows_named_column(reader, name, &by_title);
    if (*first != NO_COLUMN) return true;
    char *end;
    *first = strtoul(name, &end, 10) - 1;
    if (*end != '-') return false;
    *last = strtoul(end + 1, &end, 10) - 1;
    return !*end && *first <= *last && *last < reader->columns.width;
}

covey_status rows_each_listed(const row_reader *reader, const char *list,
                              void (*take)(size_t column, void *context), void *context) {
    while (list && *(list += strspn(list, ", "))) {
        char name[256];
        size_t length = strcspn(list, ","), first, last;
        snprintf(name, sizeof name, "%.*s", (int)smaller(length, sizeof name), list);
        list += length;
        if (!find_range(reader, name, &first, &last))
            return BAD_DATA("there is no column \"%.60s\"; give a title, or a number from 1 to %zu",
                            name, reader->columns.width);
        while (first <= last) take(first++, context);
    }
    return COVEY_OK;
}

column_reference refer_to(const row_reader *reader, size_t column) {
    column_reference name;
    bool by_title;
    snprintf(name.text, sizeof name.text, "%zu", column + 1);
    if (rows_named_column(reader, name.text, &by_title) != column)
        snprintf(name.text, sizeof name.text, "%zu-%zu", column + 1, column + 1);
    return name;
}

static void append(char *text, const char *more) {
    const size_t length = strlen(text);
    if (length + strlen(more) < COVEY_COLUMNS_TEXT_BYTES)
        memcpy(text + length, more, strlen(more) + 1);
}

static void append_column(char *text, const row_reader *reader, size_t column) {
    char title[MOST_TITLE_BYTES + 1];
    copy_as_utf8(title, sizeof title, rows_title(reader, column));
    if (!*title) snprintf(title, sizeof title, "column %zu", column + 1);
    append(text, title);
}

static void begin_part(char *text, const char *role) {
    append(text, *text ? "; " : "");
    append(text, role);
    append(text, ": ");
}

void report_columns(char text[COVEY_COLUMNS_TEXT_BYTES], const char *role, const row_reader *reader,
                    const size_t *columns, size_t count) {
    if (!count) return;
    begin_part(text, role);
    for (size_t i = 0; i < count; i++) {
        append(text, i ? ", " : "");
        if (count > MOST_LISTED && i == 3) {
            append(text, "..., ");
            i = count - 1;
        }
        append_column(text, reader, columns[i]);
    }
    char total[40];
    snprintf(total, sizeof total, " (%zu columns)", count);
    if (count > MOST_LISTED) append(text, total);
}

void report_pair(char text[COVEY_COLUMNS_TEXT_BYTES], const char *role, const char *one,
                 const char *other) {
    begin_part(text, role);
    for (int i = 0; i < 2; i++) {
        char name[MOST_TITLE_BYTES + 1];
        copy_as_utf8(name, sizeof name, i ? other : one);
        append(text, i ? ", " : "");
        append(text, name);
    }
}

void report_titles(char text[COVEY_COLUMNS_TEXT_BYTES], const row_reader *reader) {
    if (!reader->table) return;
    size_t count, last = table_last_title_line(reader->table);
    /* Where the caller chose the header, the table has kept the titles. */
    const table_row *sample = table_sample(reader->table, &count);
    for (size_t i = 0; i < count && sample[i].line < reader->titles.line; i++)
        last = sample[i].line;
    if (!last) return;
    char lines[48];
    snprintf(lines, sizeof lines, "%s %zu", last > 1 ? "lines 1 to" : "line", last);
    begin_part(text, "title, left out");
    append(text, lines);
}

void report_totals(char text[COVEY_COLUMNS_TEXT_BYTES], const row_reader *reader) {
    static const char role[] = "totals, left out";
    size_t columns[MOST_LISTED], count = 0;
    for (size_t column = 0; column < reader->columns.width && count < MOST_LISTED; column++)
        if (rows_kind(reader, column) == COLUMN_TOTALS) columns[count++] = column;
    report_columns(text, role, reader, columns, count);
    const size_t lines[] = {reader->total_line, reader->footer_line};
    for (size_t i = 0; i < 2; i++) {
        if (!lines[i]) continue;
        char line[48];
        snprintf(line, sizeof line, "%sline %zu%s", count ? ", " : "", lines[i], i ? " on" : "");
        if (!count++) begin_part(text, role);
        append(text, line);
    }
}
