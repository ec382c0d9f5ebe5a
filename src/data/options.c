#include "data/options.h"

#include "data/plain_locale.h"

#include <float.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Numbers travel as long double, which holds every double and every 64-bit integer. */
_Static_assert(LDBL_MANT_DIG >= 64, "long double is too short for a seed");

static option_dialect spoken;

void covey_options_speak(option_dialect dialect) { spoken = dialect; }

const option_row *covey_option_at(const option_row *table, size_t offset) {
    for (const option_row *row = table; row->type; row++) {
        const option_row *found = row->field && row->offset == offset ? row : NULL;
        if (row->table && row->offset <= offset)
            found = covey_option_at(row->table, offset - row->offset);
        if (found) return found;
    }
    return NULL;
}

const option_row *covey_option_find(const option_row *table, const char *keyword, void **options) {
    for (const option_row *row = table; row->type; row++) {
        if (row->keyword && !strcmp(row->keyword, keyword)) return row;
        void *inner = (char *)*options + row->offset;
        const option_row *found =
            row->table ? covey_option_find(row->table, keyword, &inner) : NULL;
        if (!found) continue;
        *options = inner;
        return found;
    }
    return NULL;
}

const char *covey_option_word(const option_word *words, double value) {
    for (; words && words->word; words++)
        if (words->value == value || (isnan(words->value) && isnan(value))) return words->word;
    return NULL;
}

static const option_word *find_word(const option_row *row, const char *text) {
    for (const option_word *word = row->words; word && word->word; word++)
        if (!strcmp(word->word, text)) return word;
    return NULL;
}

/* Values */

static bool has_range(const option_row *row) { return row->least < row->most; }
static bool takes_numbers(const option_row *row) { return !row->words || has_range(row); }
static double unit_of(const option_row *row) { return row->unit ? row->unit : 1; }

static long double least_of(const option_row *row) {
    return has_range(row)               ? row->least
           : row->type == OPTION_DOUBLE ? -INFINITY
           : row->type == OPTION_INT    ? (long double)INT_MIN
                                        : 0;
}

static long double most_of(const option_row *row) {
    static const long double limits[OPTION_OTHER + 1] = {[OPTION_BOOL] = 1,
                                                         [OPTION_INT] = INT_MAX,
                                                         [OPTION_UNSIGNED] = UINT_MAX,
                                                         [OPTION_U64] = UINT64_MAX,
                                                         [OPTION_DOUBLE] = INFINITY};
    return fminl(has_range(row) ? row->most : INFINITY, floorl(limits[row->type] / unit_of(row)));
}

static bool wants_integer(const option_row *row) {
    return row->type != OPTION_DOUBLE && !row->unit;
}

static bool is_in_range(const option_row *row, long double number) {
    return takes_numbers(row) && fabsl(number) <= DBL_MAX &&
           (row->above ? number > least_of(row) : number >= least_of(row)) &&
           (row->below ? number < most_of(row) : number <= most_of(row)) &&
           (!wants_integer(row) || number == floorl(number));
}

long double covey_option_number(const option_row *row, const void *options) {
    const void *field = (const char *)options + row->offset;
    switch (row->type) {
    case OPTION_BOOL: return *(const bool *)field;
    case OPTION_CHAR: return *(const char *)field;
    case OPTION_INT: return *(const int *)field;
    case OPTION_UNSIGNED: return *(const unsigned *)field;
    case OPTION_U64: return *(const uint64_t *)field;
    case OPTION_DOUBLE: return *(const double *)field;
    default: return NAN;
    }
}

static bool store(const option_row *row, void *options, long double number) {
    void *field = (char *)options + row->offset;
    switch (row->type) {
    case OPTION_BOOL: *(bool *)field = number != 0; break;
    case OPTION_CHAR: *(char *)field = (char)number; break;
    case OPTION_INT: *(int *)field = (int)ceill(number); break;
    case OPTION_UNSIGNED: *(unsigned *)field = (unsigned)ceill(number); break;
    case OPTION_U64:
        *(uint64_t *)field = number < 0 ? (uint64_t)(int64_t)number : (uint64_t)ceill(number);
        break;
    case OPTION_DOUBLE: *(double *)field = (double)number; break;
    default: return false;
    }
    return true;
}

bool covey_option_set_number(const option_row *row, void *options, long double number) {
    return is_in_range(row, number) && store(row, options, number * unit_of(row));
}

bool covey_option_set_text(const option_row *row, void *options, const char *text) {
    if (row->read) return row->read(text, options);
    if (!text) return store(row, options, true);
    if (row->type == OPTION_TEXT) {
        memcpy((char *)options + row->offset, &text, sizeof text);
        return true;
    }
    const option_word *word = find_word(row, text);
    if (word) return store(row, options, word->value);
    char *end;
    long double number = wants_integer(row) ? strtold_l(text, &end, plain_locale())
                                            : strtod_l(text, &end, plain_locale());
    return end != text && !*end && covey_option_set_number(row, options, number);
}

covey_status covey_options_check(const option_row *table, const void *options) {
    for (const option_row *row = table; row->type; row++) {
        if (row->table)
            COVEY_TRY(covey_options_check(row->table, (const char *)options + row->offset));
        if (row->type < OPTION_CHAR || row->type > OPTION_DOUBLE || row->read) continue;
        long double number = covey_option_number(row, options);
        if (is_in_range(row, number / unit_of(row)) ||
            covey_option_word(row->words, (double)number))
            continue;
        char given[32];
        snprintf(given, sizeof given, "%.15Lg", number / unit_of(row));
        return covey_option_refuse(row, given);
    }
    return COVEY_OK;
}

/* Messages */

__attribute__((format(printf, 2, 3))) static void add(option_text *to, const char *format, ...) {
    size_t used = strlen(to->text);
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): clang-tidy 14 loses va_start */
    vsnprintf(to->text + used, sizeof to->text - used, format, arguments);
    va_end(arguments);
}

static option_dialect dialect_of(const option_row *row) {
    return (spoken == IN_COMMAND ? row->flag : row->keyword) ? spoken : IN_C;
}

option_text covey_option_name(const option_row *row) {
    option_text name = {""};
    if (!row)
        add(&name, "an option");
    else if (dialect_of(row) == IN_COMMAND)
        add(&name, "--%s", row->flag);
    else
        add(&name, "%s", dialect_of(row) == IN_PYTHON ? row->keyword : row->field);
    return name;
}

static void add_value(option_text *to, const option_row *row, const char *text) {
    const option_word *word = find_word(row, text);
    option_dialect dialect = dialect_of(row);
    char *end;
    (void)strtod(text, &end);
    bool is_number = end != text && !*end;
    if (word && dialect == IN_C)
        add(to, "%s", word->in_c);
    else if (word && dialect == IN_PYTHON && word->in_python)
        add(to, "%s", word->in_python);
    else if (dialect == IN_COMMAND || (is_number && row->type != OPTION_TEXT))
        add(to, "%s", text);
    else if (dialect == IN_PYTHON)
        add(to, is_number ? "%s" : "'%s'", text);
    else
        add(to, row->type == OPTION_CHAR ? "'%s'" : "\"%s\"", text);
}

option_text covey_option_setting(const option_row *row, const char *format, ...) {
    option_text setting = covey_option_name(row), value;
    if (!row) return setting;
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): clang-tidy 14 loses va_start */
    vsnprintf(value.text, sizeof value.text, format, arguments);
    va_end(arguments);
    option_dialect dialect = dialect_of(row);
    if (dialect == IN_COMMAND && !row->value) return setting;
    add(&setting, "%s", dialect == IN_COMMAND ? " " : dialect == IN_PYTHON ? "=" : " = ");
    if (row->type == OPTION_BOOL && !row->words)
        add(&setting, "%s", dialect == IN_PYTHON ? "True" : "true");
    else
        add_value(&setting, row, value.text);
    return setting;
}

static void add_range(option_text *to, const option_row *row) {
    long double least = least_of(row), most = most_of(row);
    int digits = wants_integer(row) ? 20 : 15;
    add(to, wants_integer(row) ? "an integer" : "a number");
    if (isfinite(least) && isfinite(most) && !row->above && !row->below) {
        add(to, " from %.*Lg to %.*Lg", digits, least, digits, most);
        return;
    }
    if (isfinite(least)) add(to, row->above ? " above %.*Lg" : " of at least %.*Lg", digits, least);
    if (isfinite(least) && isfinite(most)) add(to, " and");
    if (isfinite(most)) add(to, row->below ? " below %.*Lg" : " up to %.*Lg", digits, most);
}

static void add_allowed(option_text *to, const option_row *row) {
    if (row->type == OPTION_TEXT) {
        add(to, "a string");
    } else if (row->type == OPTION_BOOL && !row->words) {
        add(to, "True or False");
    } else {
        if (takes_numbers(row)) add_range(to, row);
        for (const option_word *word = row->words; word && word->word; word++) {
            add(to, takes_numbers(row) ? " or " : word == row->words ? "one of " : ", ");
            add_value(to, row, word->word);
        }
    }
}

covey_status covey_option_refuse(const option_row *row, const char *given) {
    option_text allowed = {""};
    if (!row->form) add_allowed(&allowed, row);
    return covey_set_error(COVEY_ERR_ARGUMENT, "%s must be %s, not %.80s",
                           covey_option_name(row).text, row->form ? row->form : allowed.text,
                           given);
}
