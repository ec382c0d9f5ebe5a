/* Cells of the tables that covey writes. */
#include "data/formats.h"
#include "data/number.h"

/* A sign with no operand, as in the labels + and - or the grade ++, computes nothing. */
static bool starts_formula(const char *text) {
    return *text && strchr("=+-@\t\r", *text) && text[strspn(text, "+-")];
}

const char *csv_text_unguarded(const char *cell) {
    return cell + (cell[0] == '\'' && starts_formula(cell + 1));
}

void write_csv_text(FILE *out, const char *text) {
    double number;
    const char *end = scan_number(text, &number);
    bool formula = starts_formula(text) && !(end && !*end);
    bool quoted = strpbrk(text, ",;\"\t\r\n");
    if (quoted) putc_unlocked('"', out);
    if (formula) putc_unlocked('\'', out);
    for (; *text; text++) {
        if (*text == '"') putc_unlocked('"', out);
        putc_unlocked(*text, out);
    }
    if (quoted) putc_unlocked('"', out);
}

void write_csv_number(FILE *out, double value, covey_type type) {
    char text[NUMBER_TEXT_BYTES];
    fwrite_unlocked(text, 1, format_number(value, type, text), out);
}
