#include "learn/linear/table_text.h"

#include "data/number.h"

#include <string.h>

static bool has_any(const char *start, const char *end, const char *letters) {
    while (*letters && !memchr(start, *letters, (size_t)(end - start))) letters++;
    return *letters;
}

static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

/* It has a colon, and starts with a label or an index. */
static bool is_like_libsvm(const char *start, const char *end) {
    double unused;
    const char *after = scan_number(start, &unused);
    while (after && *after == ',' && scan_number(after + 1, &unused)) /* several labels */
        after = scan_number(after + 1, &unused);
    return after && (*after == ':' || is_blank(*after)) && has_any(after, end, ":");
}

/* The first line with more than a word decides. */
bool looks_like_table(const char *text, size_t size) {
    for (const char *start = text, *next; start < text + size; start = next + 1) {
        const char *end = next = rawmemchr(start, '\n');
        while (start < end && is_blank(*start)) start++;
        const char *comment = memmem(start, (size_t)(end - start), " #", 2);
        if (*start == '#') continue;
        if (comment && !has_any(start, comment, ",;|")) end = comment;
        while (start < end && is_blank(end[-1])) end--;
        /* In vw's format, a line without blanks or colons would have no feature. */
        if (has_any(start, end, "|"))
            return *start != '|' && !has_any(start, end, " \t:") && !memchr(text, ':', size) &&
                   !memmem(text, size, " |", 2);
        if (is_like_libsvm(start, end)) return false;
        if (has_any(start, end, ",;\t")) return true;
        /* Words may be a title above a table, or a bad line. */
        if (has_any(start, end, " ") && !has_any(text, text + size, ":|")) return true;
    }
    return false;
}

static bool ends_cell(const row_scan *scan, char c) {
    return c == '\n' || c == '\r' ||
           (scan->separator ? c == scan->separator : c && strchr(",;\t|", c));
}

/* As libcsv reads them, quotes count only at the ends of a cell, apart from blanks. */
static bool opens_cell(const row_scan *scan, const char *text, const char *quote) {
    while (quote > text && is_blank(quote[-1]) && !ends_cell(scan, quote[-1])) quote--;
    return quote == text || ends_cell(scan, quote[-1]);
}

static bool closes_cell(const row_scan *scan, const char *quote) {
    while (is_blank(*++quote) && !ends_cell(scan, *quote)) {
    }
    return ends_cell(scan, *quote);
}

size_t whole_rows(row_scan *scan, const char *text, size_t size) {
    const char *at = text + scan->scanned, *end = text + size;
    for (const char *quote; (quote = memchr(at, '"', (size_t)(end - at)));) {
        if (!scan->quoted) {
            const char *line_end = memrchr(at, '\n', (size_t)(quote - at));
            if (line_end) scan->whole = (size_t)(line_end + 1 - text);
            scan->quoted = opens_cell(scan, text, quote);
        } else if (quote[1] == '"') {
            quote++;
        } else {
            scan->quoted = !closes_cell(scan, quote);
        }
        at = quote + 1;
    }
    scan->scanned = size;
    if (!scan->quoted) scan->whole = size;
    return scan->whole;
}
