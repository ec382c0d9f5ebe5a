#include "data/number.h"

#include "data/plain_locale.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { MAX_EXACT_POWER = 22, MAX_POWER_OF_FIVE = 27 /* in 64 bits */, MAX_CELL_NUMBER = 128 };

static const double powers_of_ten[MAX_EXACT_POWER + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static const char *scan_digits(const char *at, uint64_t *number) {
    for (; is_digit(*at); at++) *number = *number * 10 + (uint64_t)(*at - '0');
    return at;
}

/* mantissa / 10^power, correctly rounded, for mantissas too long for a double. The quotient has
 * more bits than a double, and its last says whether anything was left over. */
static double divide_exactly(uint64_t mantissa, int power) {
    uint64_t divisor = 1;
    for (int i = 0; i < power; i++) divisor *= 5;
    int up = __builtin_clzll(mantissa) + 63, down = __builtin_clzll(divisor);
    __extension__ unsigned __int128 dividend = (unsigned __int128)mantissa << up;
    divisor <<= down;
    uint64_t quotient = (uint64_t)(dividend / divisor);
    bool inexact = (uint64_t)dividend != quotient * divisor;
    return ldexp((double)(quotient | inexact), down - up - power);
}

/* Goes on from `at`, where the digits from `first` on have ended and given `mantissa`. */
static const char *scan_rest(const char *text, const char *first, const char *at, uint64_t mantissa,
                             double *value) {
    long digits = at - first, power = 0;
    if (*at == '.') {
        const char *fraction = at + 1;
        at = scan_digits(fraction, &mantissa);
        power = fraction - at;
        digits -= power;
    }
    if (!digits) return NULL;
    if (*at == 'e' || *at == 'E') {
        const char *start = at + 1 + (at[1] == '-' || at[1] == '+');
        uint64_t exponent = 0;
        const char *end = scan_digits(start, &exponent);
        if (end - start > 4) exponent = INT32_MAX; /* leave it to strtod */
        if (end > start) {
            power += at[1] == '-' ? -(long)exponent : (long)exponent;
            at = end;
        }
    }
    for (; digits > 19 && (*first == '0' || *first == '.'); first++) digits -= *first == '0';
    /* With both operands exact, one multiplication or division rounds correctly. */
    if (digits <= 19 && mantissa <= 1ULL << 53 && power >= -MAX_EXACT_POWER &&
        power <= MAX_EXACT_POWER) {
        double exact = (double)(int64_t)mantissa;
        if (power) exact = power < 0 ? exact / powers_of_ten[-power] : exact * powers_of_ten[power];
        *value = *text == '-' ? -exact : exact;
    } else if (digits <= 19 && mantissa && power <= 0 && power >= -MAX_POWER_OF_FIVE) {
        *value = (*text == '-' ? -1 : 1) * divide_exactly(mantissa, (int)-power);
    } else {
        *value = strtod_l(text, NULL, plain_locale());
    }
    return at;
}

static inline const char *scan(const char *text, double *value) {
    const char *first = text + (*text == '-' || *text == '+');
    uint64_t whole = 0;
    const char *at = scan_digits(first, &whole);
    if (at == first || at - first > 15 || *at == '.' || (*at | 0x20) == 'e' || *text == '-')
        return scan_rest(text, first, at, whole, value);
    *value = (double)(int64_t)whole;
    return at;
}

const char *scan_number(const char *text, double *value) { return scan(text, value); }

/* The length of a space or apostrophe that may stand between groups of digits, or 0. */
static size_t group_gap(const char *at) {
    static const char *const gaps[] = {" ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x99"};
    for (size_t i = 0; i < sizeof gaps / sizeof *gaps; i++)
        if (!strncmp(at, gaps[i], strlen(gaps[i]))) return strlen(gaps[i]);
    return 0;
}

/* Reads the cell with `mark` as its decimal mark; the other mark may group digits in threes. */
static bool read_with_mark(const char *cell, char mark, double *value) {
    char plain[MAX_CELL_NUMBER];
    if (strlen(cell) >= sizeof plain) return false;
    size_t length = 0;
    if (*cell == '-' || *cell == '+') plain[length++] = *cell++;
    size_t digits = strspn(cell, "0123456789");
    bool may_group = digits >= 1 && digits <= 3 && *cell != '0';
    for (;;) {
        memcpy(plain + length, cell, digits);
        length += digits;
        cell += digits;
        size_t gap = *cell == (mark == '.' ? ',' : '.') ? 1 : group_gap(cell);
        if (!gap) break;
        cell += gap;
        digits = strspn(cell, "0123456789");
        if (!may_group || digits != 3) return false;
    }
    memcpy(plain + length, cell, strlen(cell) + 1);
    if (*cell == mark) plain[length] = '.';
    const char *end = scan_number(plain, value);
    return end && !*end;
}

static bool is_missing(const char *cell) {
    static const char *const words[] = {"",     "NA", "N/A", "#N/A", "NaN",  "-NaN", "<NA>",
                                        "NULL", "-",  "?",   ".",    "None", "\\N"};
    if (*cell >= '0' && *cell <= '9') return false; /* as every date and score would come here */
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (!plain_casecmp(cell, words[i])) return true;
    return false;
}

static __attribute__((noinline)) cell_kind read_unusual_cell(const char *cell, char decimal_mark,
                                                             double *value) {
    if ((*cell | 0x20) >= 'a' && (*cell | 0x20) <= 'z') /* as most names start */
        return (*cell | 0x20) == 'n' && is_missing(cell) ? CELL_MISSING : CELL_TEXT;
    double with_comma;
    bool point_fits = read_with_mark(cell, '.', value);
    bool comma_fits = read_with_mark(cell, ',', &with_comma);
    if (!point_fits && !comma_fits) return is_missing(cell) ? CELL_MISSING : CELL_TEXT;
    bool settled = decimal_mark == '.' || decimal_mark == ',';
    if (point_fits && comma_fits && !settled && *value != with_comma) return CELL_AMBIGUOUS;
    if (comma_fits && (!point_fits || decimal_mark == ',')) *value = with_comma;
    return CELL_NUMBER;
}

cell_kind read_cell(const char *cell, char decimal_mark, double *value) {
    const char *end = scan(cell, value);
    bool trust_point = decimal_mark == '.' || decimal_mark == POINT_UNPROVEN;
    if (end && !*end && (trust_point || end - cell < 5 || end[-4] != '.')) return CELL_NUMBER;
    return read_unusual_cell(cell, decimal_mark, value);
}

bool read_boolean(const char *cell, double *value) {
    const int first = *cell | 0x20;
    const char *word = first == 't' ? "true" : first == 'y' ? "yes" : first == 'n' ? "no" : "false";
    if (first != *word || plain_casecmp(cell, word) != 0) return false;
    *value = first == 't' || first == 'y';
    return true;
}

/* A byte that is not UTF-8 may be a currency's sign in another encoding. */
static const char *skip_symbols(const char *at) {
    while (*at) {
        utf8proc_int32_t code;
        const utf8proc_ssize_t bytes = utf8proc_iterate((const utf8proc_uint8_t *)at, -1, &code);
        const int category = bytes > 0 ? (int)utf8proc_category(code) : UTF8PROC_CATEGORY_SC;
        if (category != UTF8PROC_CATEGORY_SC && category != UTF8PROC_CATEGORY_SM &&
            category != UTF8PROC_CATEGORY_ZS && *at != '(' && *at != '-')
            break;
        at += bytes > 0 ? bytes : 1;
    }
    return at;
}

bool is_marked_number(const char *cell) {
    enum { MOST_UNIT_BYTES = 6 };
    const size_t code = strspn(cell, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"); /* as in R$ 5 and EUR 3.50 */
    const bool coded =
        code <= 3 && (cell[code] == '$' || (cell[code] == ' ' && strpbrk(cell, ".,")));
    const char *start = skip_symbols(coded ? cell + code : cell);
    const char *unit = start + strspn(start, "0123456789.,' ");
    char number[MAX_CELL_NUMBER];
    size_t length = (size_t)(unit - start);
    if (length >= sizeof number || strlen(unit) > MOST_UNIT_BYTES || *unit == '-' || *unit == '_' ||
        strpbrk(unit, "0123456789"))
        return false;
    while (length && start[length - 1] == ' ') length--;
    memcpy(number, start, length);
    number[length] = 0;
    double value;
    return read_cell(number, '.', &value) == CELL_NUMBER;
}

char proven_decimal_mark(const char *cell) {
    if (!strpbrk(cell, ".,")) return 0;
    double value;
    bool point_fits = read_with_mark(cell, '.', &value);
    if (point_fits == read_with_mark(cell, ',', &value)) return 0;
    return point_fits ? '.' : ',';
}

/* Nine digits identify a float with room to spare, so scaling in double is exact enough; printf
 * takes several times as long. */
static size_t format_plain_float(double value, char *text) {
    int decimals = 0;
    while (value * powers_of_ten[decimals] < 1e8) decimals++;
    uint64_t digits = (uint64_t)llrint(value * powers_of_ten[decimals]);
    for (; decimals && digits % 10 == 0; digits /= 10) decimals--;
    char reversed[NUMBER_TEXT_BYTES];
    size_t length = 0;
    for (; digits || decimals >= 0; digits /= 10) {
        reversed[length++] = (char)('0' + digits % 10);
        if (--decimals == 0) reversed[length++] = '.';
    }
    for (size_t i = 0; i < length; i++) text[i] = reversed[length - 1 - i];
    text[length] = 0;
    return length;
}

size_t format_number(double value, covey_type type, char text[NUMBER_TEXT_BYTES]) {
    if (value == 0) {
        memcpy(text, "0", 2);
        return 1;
    }
    if (type == COVEY_F32 && value >= 1e-6 && value < 1e9) return format_plain_float(value, text);
    locale_t previous = uselocale(plain_locale());
    int length = snprintf(text, NUMBER_TEXT_BYTES, "%.*g", type == COVEY_F32 ? 9 : 17, value);
    uselocale(previous);
    return (size_t)length;
}
