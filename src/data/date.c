#include "data/date.h"

#include "data/number.h"
#include "data/plain_locale.h"

#include <math.h>
#include <string.h>
#include <time.h>

enum { DAY_SECONDS = 86400, FIRST_SHORT_YEAR = 1969 };

/* Digits that run together are a date only in these years. As no month is 17 to 21, they then show
 * at which end the year stands. */
enum { FIRST_PACKED_YEAR = 1700, LAST_PACKED_YEAR = 2199 };

static const char *match(const char *text, const char *pattern, struct tm *parts) {
    return strptime_l(text, pattern, parts, plain_locale());
}

/* Reads what follows a date, as in "T19:30:00.5+02:00" or ", 7:30 PM". */
static bool read_clock(const char *text, double *seconds) {
    static const char *const clocks[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"};
    *seconds = 0;
    if (!*text) return true;
    if (!strchr("Tt, ", *text++)) return false;
    struct tm parts;
    const char *end = NULL;
    for (size_t i = 0; !end && i < sizeof clocks / sizeof *clocks; i++) {
        parts = (struct tm){0};
        end = match(text, clocks[i], &parts);
    }
    if (end && *end == '.') end = scan_number(end, seconds);
    if (!end) return false;
    end += strspn(end, " ");
    if (!strncmp(end, "UTC", 3) || !strncmp(end, "GMT", 3)) end += 3;
    if (*end) end = match(end, "%z", &parts);
    *seconds += (double)(parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec - parts.tm_gmtoff);
    return end && !*end;
}

static int full_year(int year) { return year + (year + 1900 < FIRST_SHORT_YEAR ? 2000 : 1900); }

/* NAN for a day that the calendar lacks. */
static double days_of(struct tm parts, double seconds) {
    const int day = parts.tm_mday;
    if (parts.tm_mon < 0 || parts.tm_mon > 11 || parts.tm_year < 100 - 1900) return NAN;
    seconds -= (double)parts.tm_gmtoff;
    const double days = (seconds + (double)timegm(&parts)) / DAY_SECONDS;
    /* timegm turns 30 February into March. */
    return parts.tm_mday == day && date_in_range(days) ? days : NAN;
}

static double read_pattern(date_reader *reader, const char *text, const char *pattern) {
    struct tm parts = {.tm_mday = 1, .tm_year = 70};
    const char *end = match(text, pattern, &parts);
    double seconds;
    if (!end || !read_clock(end, &seconds)) return NAN;
    reader->short_year = parts.tm_year < 100 - 1900;
    if (reader->short_year) parts.tm_year = full_year(parts.tm_year + 1900) - 1900;
    return days_of(parts, seconds);
}

/* A spelling that has only one order. */
static double read_spelled(date_reader *reader, const char *text) {
    static const struct {
        const char *pattern;
        bool takes_short_year;
    } spellings[] = {
        {"%d %b %Y", true},   {"%d-%b-%Y", true}, {"%d/%b/%Y", true},  {"%d. %b %Y", true},
        {"%d %b, %Y", true},  {"%d%b%Y", true},   {"%b %d, %Y", true}, {"%b %d %Y", true},
        {"%b. %d, %Y", true}, {"%b-%d-%Y", true}, {"%Y-%b-%d", false}, {"%Y年%m月%d日", false},
        {"%Y-%m", false},     {"%Y/%m", false},   {"%m/%Y", false},    {"%b %Y", false}};
    enum { SPELLINGS = sizeof spellings / sizeof *spellings };
    for (unsigned i = 0; i < SPELLINGS; i++) {
        const unsigned index = (reader->last_match + i) % SPELLINGS;
        const double days = read_pattern(reader, text, spellings[index].pattern);
        if (isnan(days) || (reader->short_year && !spellings[index].takes_short_year)) continue;
        reader->last_match = index;
        return days;
    }
    return NAN;
}

/* Three numbers, in whatever order, and the time of day. */
typedef struct numeric_date {
    int values[3];
    size_t digits[3];
    double seconds;
} numeric_date;

static size_t count_digits(const char *text) { return strspn(text, "0123456789"); }

static int value_of(const char *text, size_t digits) {
    int value = 0;
    while (digits--) value = 10 * value + *text++ - '0';
    return value;
}

/* As in 2022-11-30 or 30. 11. 2022. A month or day of "??", as in PGN, is taken to be the first. */
static bool scan_separated(const char *text, numeric_date *date) {
    char separator = 0;
    for (int i = 0; i < 3; i++) {
        const bool unknown = i && date->digits[0] == 4 && !strncmp(text, "??", 2);
        const size_t digits = date->digits[i] = unknown ? 2 : count_digits(text);
        if (!digits || digits > 4) return false;
        date->values[i] = unknown ? 1 : value_of(text, digits);
        text += digits;
        if (i == 2) break;
        if (!i) separator = *text;
        if (!separator || !strchr("-/.", separator) || *text++ != separator) return false;
        text += *text == ' ';
    }
    return read_clock(text + (separator == '.' && *text == '.'), &date->seconds);
}

/* Hours, minutes and seconds without colons; the later ones may be left out. */
static bool scan_packed_clock(const char *text, double *seconds) {
    const size_t digits = count_digits(text);
    if (digits % 2 || digits > 6 || (text[digits] && strcmp(text + digits, "Z") != 0)) return false;
    *seconds = 0;
    for (size_t at = 0; at < 6; at += 2) {
        const int value = at < digits ? value_of(text + at, 2) : 0;
        if (value > (at ? 59 : 23)) return false;
        *seconds = 60 * *seconds + value;
    }
    return true;
}

static bool is_packed_year(int year) {
    return year >= FIRST_PACKED_YEAR && year <= LAST_PACKED_YEAR;
}

/* As in 20221130, 30112022 or 20221130193000. */
static bool scan_packed(const char *text, numeric_date *date) {
    const size_t digits = count_digits(text);
    if (digits < 8) return false;
    const int start = value_of(text, 4);
    const bool year_first = is_packed_year(start) && value_of(text + 4, 2) <= 12;
    if (!year_first && !is_packed_year(value_of(text + 4, 4))) return false;
    /* Today's Unix times have ten digits too, and start with 1 and at most 8. */
    if (digits == 10 && (!year_first || start < 1900)) return false;
    for (int i = 0; i < 3; text += date->digits[i++]) {
        date->digits[i] = i == (year_first ? 0 : 2) ? 4 : 2;
        date->values[i] = value_of(text, date->digits[i]);
    }
    return read_clock(text, &date->seconds) ||
           scan_packed_clock(text + (*text == 'T' || *text == ' ' || *text == '_'), &date->seconds);
}

static double read_in_order(const numeric_date *date, date_order order) {
    static const struct {
        int year, month, day;
    } places[] = {[DATE_DAY_FIRST] = {2, 1, 0},
                  [DATE_MONTH_FIRST] = {2, 0, 1},
                  [DATE_YEAR_FIRST] = {0, 1, 2}};
    const int year = places[order].year, month = places[order].month, day = places[order].day;
    if (date->digits[year] < 2 || date->digits[month] > 2 || date->digits[day] > 2) return NAN;
    const int full = date->digits[year] == 2 ? full_year(date->values[year]) : date->values[year];
    return days_of((struct tm){.tm_year = full - 1900,
                               .tm_mon = date->values[month] - 1,
                               .tm_mday = date->values[day]},
                   date->seconds);
}

/* Fills the reader's `by_order`. */
static void read_each_way(date_reader *reader, const char *text) {
    struct tm unused = {0};
    const char *after_weekday = *text > '9' && !reader->pattern ? match(text, "%a", &unused) : NULL;
    if (after_weekday) text = after_weekday + strspn(after_weekday, "., ");
    numeric_date date;
    const bool numeric =
        !reader->pattern && (scan_separated(text, &date) || scan_packed(text, &date));
    const bool order_matters = numeric && date.digits[0] <= 2;
    reader->short_year = order_matters && date.digits[2] <= 2;
    const double days = order_matters     ? NAN
                        : numeric         ? read_in_order(&date, DATE_YEAR_FIRST)
                        : reader->pattern ? read_pattern(reader, text, reader->pattern)
                                          : read_spelled(reader, text);
    for (date_order order = 0; order < DATE_ORDERS; order++)
        reader->by_order[order] = reader->ruled_out >> order & 1 ? NAN
                                  : order_matters                ? read_in_order(&date, order)
                                                                 : days;
}

date_kind date_read(date_reader *reader, const char *text, double *days) {
    read_each_way(reader, text);
    date_kind kind = DATE_INVALID;
    unsigned ruled_out = 0;
    for (date_order order = 0; order < DATE_ORDERS; order++) {
        const double reading = reader->by_order[order];
        if (isnan(reading)) {
            ruled_out |= 1U << order;
        } else if (kind == DATE_INVALID) {
            kind = DATE_CLEAR;
            *days = reading;
        } else if (reading != *days) {
            kind = DATE_AMBIGUOUS;
        }
    }
    if (kind != DATE_INVALID) reader->ruled_out = ruled_out;
    return kind;
}

void date_format(double days, char text[DATE_TEXT_BYTES]) {
    time_t seconds = (time_t)llround(days * DAY_SECONDS);
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);
    if (seconds % DAY_SECONDS)
        strftime(text, DATE_TEXT_BYTES, "%F %T", &parts);
    else
        strftime(text, DATE_TEXT_BYTES, "%F", &parts);
}
