#include "learn/rate/times.h"

#include "data/stream.h"
#include "data/words.h"
#include "learn/rate/format.h"
#include "learn/rate/frame.h"

#include <math.h>
#include <string.h>
#include <time.h>

enum { SURVEYED_CELLS = 64, DAY_SECONDS = 86400, YEAR_DAYS = 365 };

static const char *const order_names[DATE_ORDERS] = {"dmy", "mdy", "ymd"};

static unsigned orders_ruled_out_by(const char *date_format) {
    for (date_order order = 0; date_format && order < DATE_ORDERS; order++)
        if (!strcmp(date_format, order_names[order])) return ALL_DATE_ORDERS & ~(1U << order);
    return 0;
}

covey_status times_check_format(const char *date_format) {
    if (!date_format || orders_ruled_out_by(date_format) || !strcmp(date_format, "number") ||
        strchr(date_format, '%'))
        return COVEY_OK;
    return FAILURE(COVEY_ERR_ARGUMENT,
                   "%s is dmy, mdy, ymd, number or a pattern such as %%d/%%m/%%y; not '%.40s'",
                   NAMED(covey_rate_format, date_format), date_format);
}

static size_t time_column(const time_reader *times) {
    return times->layout->column[COVEY_RATE_TIME];
}

static bool is_missing(const time_reader *times) {
    double unused;
    const char *text = rows_cell(times->in, time_column(times));
    return rows_text_value(times->in, text, &unused) == CELL_MISSING || !strncmp(text, "????", 4) ||
           !strcmp(text, "NaT");
}

/* A date that has been through a number comes back as 20221130.0, 2.022113e7 or, less its leading
 * zero, 1012023. */
static const char *restore_digits(const time_reader *times, const char *text,
                                  char room[NUMBER_TEXT_BYTES]) {
    const char *pattern = times->dates.pattern;
    double value;
    if (*text == '0' || rows_text_value(times->in, text, &value) != CELL_NUMBER || value < 1e4 ||
        value >= LEAST_IDENTIFIER || value != floor(value))
        return text;
    const bool lost_zero = (value < 1e5 || (value >= 1e6 && value < 1e7)) &&
                           !(pattern && (strstr(pattern, "%j") || strstr(pattern, "%s")));
    snprintf(room, NUMBER_TEXT_BYTES, "%s%lld", lost_zero ? "0" : "", (long long)value);
    return room;
}

/* Six digits may be a date in four ways, or a count. */
static bool may_be_short_date(const char *digits) {
    if (strlen(digits) != 6 || strspn(digits, "0123456789") != 6) return false;
    char separated[16];
    double days;
    snprintf(separated, sizeof separated, "%.2s/%.2s/%.2s", digits, digits + 2, digits + 4);
    if (date_read(&(date_reader){0}, separated, &days) != DATE_INVALID) return true;
    return date_read(&(date_reader){.pattern = "%Y%m"}, digits, &days) != DATE_INVALID &&
           fabs(days) < 100 * YEAR_DAYS;
}

/* How the dates move from row to row, if they are read in one order. */
typedef struct course {
    double last, distance;
    size_t forward, back;
} course;

typedef struct survey {
    size_t cells, numbers, packed, short_packed; /* the last two are numbers that may be dates */
    bool six_digits;
    unsigned clashes; /* bit a + b: the orders a and b have read some date differently */
    course courses[DATE_ORDERS];
} survey;

static void follow_date(survey *seen, const date_reader *dates) {
    for (date_order order = 0; order < DATE_ORDERS; order++) {
        const double days = dates->by_order[order];
        course *own = &seen->courses[order];
        if (isnan(days)) continue;
        own->forward += days > own->last;
        own->back += days < own->last;
        own->distance += isnan(own->last) ? 0 : fabs(days - own->last);
        own->last = days;
        for (date_order other = 0; other < order; other++)
            seen->clashes |= (unsigned)(days != dates->by_order[other]) << (order + other);
    }
}

static bool has_clash(const survey *seen, unsigned ruled_out) {
    for (date_order order = 0; order < DATE_ORDERS; order++)
        for (date_order other = 0; other < order; other++)
            if (seen->clashes >> (order + other) & 1 && !(ruled_out & (1U << order | 1U << other)))
                return true;
    return false;
}

static bool runs_in_order(const course *own) {
    const size_t moves = own->forward + own->back;
    return moves >= 8 && 5 * (own->forward < own->back ? own->forward : own->back) <= moves;
}

/* No date of a season such as 13/08/16 shows at which end the year is. But rows that run in order
 * would, if read from the wrong end, leap by years. */
static unsigned orders_that_leap(const survey *seen, unsigned ruled_out) {
    unsigned leaping = 0;
    for (date_order calm = 0; calm < DATE_ORDERS; calm++) {
        if (ruled_out >> calm & 1 || !runs_in_order(&seen->courses[calm])) continue;
        for (date_order order = 0; order < DATE_ORDERS; order++)
            if ((order == DATE_YEAR_FIRST) != (calm == DATE_YEAR_FIRST) &&
                seen->courses[order].distance > 10 * seen->courses[calm].distance)
                leaping |= 1U << order;
    }
    return leaping;
}

static void survey_cell(time_reader *times, survey *seen) {
    char room[NUMBER_TEXT_BYTES];
    double value;
    const char *cell = rows_cell(times->in, time_column(times));
    const bool number = rows_text_value(times->in, cell, &value) != CELL_TEXT;
    seen->six_digits |= number && strlen(cell) >= 6;
    const char *text = restore_digits(times, cell, room);
    const bool date = date_read(&times->dates, text, &value) != DATE_INVALID;
    if (date) follow_date(seen, &times->dates);
    if (!date && !number) return; /* such as "TBD"; refused later if its game was played */
    seen->cells++;
    seen->numbers += number;
    seen->packed += number && date;
    seen->short_packed += number && may_be_short_date(text);
}

static bool holds_numbers(const survey *seen) {
    return 2 * (seen->numbers - seen->packed) > seen->cells;
}

/* Sets `*any` if some row has a time. A bad row ends it early, and is reported when it is read. */
static covey_status survey_rows(time_reader *times, survey *seen, bool *any) {
    row_reader *in = times->in;
    COVEY_TRY(rows_rewind(in));
    while (seen->cells < SURVEYED_CELLS || (times->in_doubt && !holds_numbers(seen))) {
        const bool bad = rows_advance(in) != COVEY_OK;
        *any |= bad;
        if (bad || !in->row.line) break;
        if (is_missing(times)) continue;
        *any = true;
        survey_cell(times, seen);
        if (seen->cells >= SURVEYED_CELLS)
            times->dates.ruled_out |= orders_that_leap(seen, times->dates.ruled_out);
        times->in_doubt = has_clash(seen, times->dates.ruled_out);
    }
    times->dates.ruled_out |= orders_that_leap(seen, times->dates.ruled_out);
    times->in_doubt = has_clash(seen, times->dates.ruled_out);
    return COVEY_OK;
}

covey_status times_survey(time_reader *times, const layout *columns, row_reader *in) {
    const char *format = columns->format->date_format;
    const size_t column = columns->column[COVEY_RATE_TIME];
    *times = (time_reader){columns, in, .dates.ruled_out = orders_ruled_out_by(format)};
    if (column == NO_COLUMN) return COVEY_OK;
    times->clock = COVEY_RATE_DATES;
    if (format && strchr(format, '%')) times->dates.pattern = format;
    if (times->dates.pattern || columns->month != NO_COLUMN || frame_holds_days(in, column))
        return COVEY_OK;
    survey seen = {.courses = {{.last = NAN}, {.last = NAN}, {.last = NAN}}};
    bool any = false;
    COVEY_TRY(survey_rows(times, &seen, &any));
    const bool told_numbers = format && !strcmp(format, "number");
    times->years = is_year_title(rows_title(in, column)) && !seen.packed &&
                   (seen.numbers || layout_has_seasons(in, column));
    if (told_numbers || times->years || holds_numbers(&seen)) times->clock = COVEY_RATE_NUMBERS;
    if (!any && !columns->format->columns[COVEY_RATE_TIME]) times->clock = COVEY_RATE_NO_TIMES;
    times->in_doubt &= times->clock == COVEY_RATE_DATES;
    if (told_numbers || times->years || !seen.six_digits || seen.short_packed < seen.cells ||
        !seen.cells)
        return COVEY_OK;
    return BAD_DATA("column \"%.60s\" has six digits, which may be dates; give %s, %s or the like, "
                    "or %s",
                    rows_title(in, column), DATE_FORMAT("%y%m%d"), DATE_FORMAT("%Y%m"),
                    DATE_FORMAT("number"));
}

static bool recall_date(const time_reader *times, const char *text, double *days) {
    *days = times->last_days;
    return *text && !strcmp(text, times->last_text);
}

static void remember_date(time_reader *times, const char *text, double days) {
    if (strlen(text) >= sizeof times->last_text) return;
    memcpy(times->last_text, text, strlen(text) + 1);
    times->last_days = days;
}

static covey_status refuse_order(const time_reader *times) {
    const unsigned left = ALL_DATE_ORDERS & ~times->dates.ruled_out;
    const date_order one = __builtin_ctz(left), other = __builtin_ctz(left & (left - 1));
    static const char *const parts[DATE_ORDERS] = {"day", "month", "year"};
    return BAD_DATA("the date \"%.60s\" may have the %s or the %s first, and no other shows which; "
                    "give %s or %s",
                    rows_cell(times->in, time_column(times)), parts[one], parts[other],
                    DATE_FORMAT(order_names[one]), DATE_FORMAT(order_names[other]));
}

static covey_status refuse_date(const time_reader *times, const char *text) {
    const size_t column = time_column(times);
    const unsigned ruled_out = times->dates.ruled_out;
    double days;
    if (times->dates.pattern)
        return rows_refuse(times->in, column, "which does not fit %s",
                           DATE_FORMAT(times->dates.pattern));
    if (date_read(&(date_reader){0}, text, &days) != DATE_INVALID)
        return rows_refuse(times->in, column,
                           "which is not a date with the %s first, as others are",
                           !(ruled_out >> DATE_DAY_FIRST & 1)     ? "day"
                           : !(ruled_out >> DATE_MONTH_FIRST & 1) ? "month"
                                                                  : "year");
    return rows_refuse(times->in, column, "which is not a date; give %s, or %s",
                       NAMED(covey_rate_format, date_format), ROLE_SET_TO(COVEY_RATE_TIME, "none"));
}

static bool is_far_ahead(double days) {
    return days > (double)time(NULL) / DAY_SECONDS + 10 * YEAR_DAYS;
}

static covey_status read_date(time_reader *times, double *days) {
    const char *cell = rows_cell(times->in, time_column(times));
    if (recall_date(times, cell, days)) return COVEY_OK;
    char room[NUMBER_TEXT_BYTES];
    const char *text = restore_digits(times, cell, room);
    const date_kind kind = date_read(&times->dates, text, days);
    if (kind == DATE_AMBIGUOUS) return refuse_order(times);
    if (kind == DATE_INVALID) {
        *days = NAN;
        return is_missing(times) ? COVEY_OK : refuse_date(times, text);
    }
    if (times->dates.short_year && is_far_ahead(*days))
        return rows_refuse(times->in, time_column(times),
                           "whose century is missing; write the years in full, or for 1969 to 2068 "
                           "give a pattern such as %s",
                           DATE_FORMAT("%d/%m/%y"));
    remember_date(times, cell, *days);
    return COVEY_OK;
}

static covey_status read_split_date(time_reader *times, double *days) {
    const size_t columns[] = {times->layout->year, times->layout->month, times->layout->day};
    char text[sizeof times->last_text], *end = text;
    int missing = 0;
    for (int i = 0; i < 3; i++) {
        double value;
        const cell_kind kind = rows_value(times->in, columns[i], &value);
        const char *part = columns[i] == NO_COLUMN ? "1" : rows_cell(times->in, columns[i]);
        const size_t length =
            kind == CELL_NUMBER && value == floor(value) ? strcspn(part, ".,") : strlen(part);
        missing += kind == CELL_MISSING;
        end = mempcpy(end, part, length < sizeof text / 3 ? length : sizeof text / 3 - 1);
        *end++ = i < 2 ? '-' : 0;
    }
    if (recall_date(times, text, days)) return COVEY_OK;
    *days = NAN;
    if (missing == 3) return COVEY_OK;
    /* With a year of two digits, another spelling might fit. */
    if (strcspn(text, "-") != 4 || date_read(&times->dates, text, days) != DATE_CLEAR)
        return BAD_DATA("the year, month and day are %s, which is not a date", text);
    remember_date(times, text, *days);
    return COVEY_OK;
}

covey_status read_time(time_reader *times, double *time) {
    const size_t column = time_column(times);
    *time = 0;
    if (times->clock == COVEY_RATE_NO_TIMES) return COVEY_OK;
    if (times->layout->month != NO_COLUMN) return read_split_date(times, time);
    if (times->years && read_season(rows_cell(times->in, column), time)) return COVEY_OK;
    if (times->clock == COVEY_RATE_NUMBERS || frame_holds_days(times->in, column))
        return rows_number(times->in, column, time);
    return read_date(times, time);
}

/* Nobody counts rounds or days in hundreds of millions. */
covey_status times_finish(time_reader *times, double *values, size_t count) {
    enum { YEAR_2200 = 84006 };
    if (times->clock != COVEY_RATE_NUMBERS || times->layout->format->date_format) return COVEY_OK;
    double largest = 0, per_day = DAY_SECONDS;
    for (size_t i = 0; i < count; i++) largest = fmax(largest, fabs(values[i]));
    if (largest < 1e8) return COVEY_OK;
    while (largest / per_day > 1e6) per_day *= 1000;
    if (largest / per_day > YEAR_2200)
        return BAD_DATA("the time %.15g is no date, and no likely Unix time; give %s, or a pattern",
                        largest, DATE_FORMAT("number"));
    for (size_t i = 0; i < count; i++) values[i] /= per_day;
    times->clock = COVEY_RATE_DATES;
    return COVEY_OK;
}
