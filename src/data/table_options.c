/* The options for reading text tables, which the learners share. */
#include "data/options.h"

#include <covey/data.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

const option_word covey_choice_words[] = {WORD("auto", COVEY_DETECT),
                                          WORD_OR("yes", COVEY_YES, "True"),
                                          WORD_OR("no", COVEY_NO, "False"),
                                          {0}};

static bool read_separator(const char *text, void *options) {
    if (!strcmp(text, "tab") || !strcmp(text, "\\t")) text = "\t";
    ((covey_table_options *)options)->separator = *text;
    return strlen(text) <= 1 && !strpbrk(text, "\"\n");
}

static bool read_decimal_mark(const char *text, void *options) {
    ((covey_table_options *)options)->decimal_mark = *text;
    return strlen(text) <= 1 && strchr(".,", *text);
}

static bool read_label_columns(const char *text, void *options) {
    covey_table_options *table = options;
    char *end;
    long count = strtol(text, &end, 10);
    table->labels = count ? COVEY_YES : COVEY_NO;
    table->label_columns = (int)count;
    return end != text && !*end && count >= 0 && count <= INT_MAX;
}

#define TEXT_TABLES "Text tables (default: tell from the file):"
#define ROW(...) OPTION(covey_table_options, __VA_ARGS__)

const option_row covey_table_options_table[] = {
    HEADING(TEXT_TABLES),
    ROW(separator, .flag = "separator", .keyword = "separator", .value = "CHAR",
        .help = "one character, or tab", .read = read_separator,
        .form = "one ASCII character, or tab"),
    ROW(decimal_mark, .flag = "decimal", .keyword = "decimal", .value = ".|,",
        .help = "the decimal mark", .read = read_decimal_mark, .form = "'.' or ','"),
    ROW(encoding, .flag = "encoding", .keyword = "encoding", .value = "NAME",
        .help = "such as cp1252 (default: names keep their bytes)"),
    ROW(header, .flag = "header", .keyword = "header", .value = "yes|no",
        .help = "whether the first row names the columns", .words = covey_choice_words),
    ROW(labels, .flag = "label-columns", .value = "N",
        .help = "how many leading columns name the rows", .read = read_label_columns,
        .form = "a count", WORDS(WORD("0", COVEY_NO), WORD("1", COVEY_YES))),
    ROW(name_columns, .flag = "name-columns", .value = "LIST", .adds = true,
        .help = "columns that name the rows, as in id,4-6"),
    ROW(value_columns, .flag = "value-columns", .value = "LIST", .adds = true,
        .help = "columns that hold values, though they look like ids"),
    ROW(totals, .flag = "totals", .value = "yes|no",
        .help = "whether to leave out what may be a total", .words = covey_choice_words),
    {0}};

const option_row covey_matrix_table_options_table[] = {
    HEADING(TEXT_TABLES),
    ROW(long_columns, .flag = "long", .value = "ROW,COLUMN,VALUE",
        .help = "the columns of a table with one entry a line; or no"),
    {0}};
