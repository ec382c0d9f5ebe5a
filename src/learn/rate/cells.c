#include "learn/rate/cells.h"

#include "data/stream.h"
#include "data/words.h"
#include "learn/rate/frame.h"

#include <math.h>
#include <string.h>

covey_status time_reader_init(time_reader *times, const char *date_format) {
    *times = (time_reader){0};
    if (!date_format) return COVEY_OK;
    if (!strcmp(date_format, "number"))
        times->clock = COVEY_RATE_NUMBERS;
    else if (!strcmp(date_format, "dmy"))
        times->dates.order = DATE_DAY_FIRST;
    else if (!strcmp(date_format, "mdy"))
        times->dates.order = DATE_MONTH_FIRST;
    else if (strchr(date_format, '%'))
        times->dates.pattern = date_format;
    else
        return covey_set_error(COVEY_ERR_ARGUMENT,
                               "the date format is dmy, mdy, number or a pattern such as "
                               "%%d/%%m/%%y; not '%.40s'",
                               date_format);
    return COVEY_OK;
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

static covey_status read_date(time_reader *times, row_reader *in, size_t column, double *days) {
    const char *text = rows_cell(in, column);
    if (recall_date(times, text, days)) return COVEY_OK;
    date_kind kind = date_read(&times->dates, text, days);
    if (kind == DATE_SHORT_YEAR)
        return rows_refuse(in, column,
                           "whose century is missing; for 1969 to 2068, give a --date-format "
                           "such as %d/%m/%y");
    if (kind == DATE_INVALID) {
        if (rows_value(in, column, days) != CELL_MISSING)
            return rows_refuse(in, column,
                               times->dates.pattern ? "which does not fit the --date-format"
                               : times->dates.order == DATE_DAY_FIRST
                                   ? "which is not a date with the day first, as others are"
                               : times->dates.order == DATE_MONTH_FIRST
                                   ? "which is not a date with the month first, as others are"
                                   : "which is not a date; give --date-format, or --time none");
        *days = NAN;
        return COVEY_OK;
    }
    if (kind == DATE_AMBIGUOUS && !times->doubt_origin) {
        times->doubt_origin = in->row.line;
        snprintf(times->doubt_text, sizeof times->doubt_text, "%s", text);
    }
    remember_date(times, text, *days);
    return COVEY_OK;
}

covey_status read_split_date(time_reader *times, row_reader *in, const size_t year_month_day[3],
                             double *days) {
    char text[sizeof times->last_text], *end = text;
    for (int i = 0; i < 3; i++) {
        const char *part = rows_cell(in, year_month_day[i]);
        end = mempcpy(end, part, strnlen(part, sizeof text / 3 - 1));
        *end++ = i < 2 ? '-' : 0;
    }
    times->clock = COVEY_RATE_DATES;
    if (recall_date(times, text, days)) return COVEY_OK;
    *days = NAN;
    if (!strcmp(text, "--")) return COVEY_OK;
    /* With a year of two digits, another spelling might fit. */
    if (strcspn(text, "-") != 4 || date_read(&times->dates, text, days) != DATE_CLEAR)
        return BAD_DATA("the year, month and day are %s, which is not a date", text);
    remember_date(times, text, *days);
    return COVEY_OK;
}

covey_status read_time(time_reader *times, row_reader *in, size_t column, double *time) {
    if (frame_holds_days(in, column)) {
        times->clock = COVEY_RATE_DATES;
        return rows_number(in, column, time);
    }
    if (times->clock == COVEY_RATE_NO_TIMES) {
        cell_kind kind = rows_value(in, column, time);
        if (kind == CELL_MISSING) return rows_number(in, column, time);
        date_reader trial = times->dates;
        bool is_date = trial.pattern || kind == CELL_TEXT ||
                       date_read(&trial, rows_cell(in, column), time) == DATE_CLEAR;
        times->clock = is_date ? COVEY_RATE_DATES : COVEY_RATE_NUMBERS;
    }
    if (times->clock == COVEY_RATE_DATES) return read_date(times, in, column, time);
    return rows_number(in, column, time);
}

/* The entry that has the cell, or else the one for it to take. `*letters` is 0 for a cell that is
 * empty or too long. */
static struct memo_entry *look_up(cell_memo *memo, const char *text, uint64_t *letters) {
    size_t length = 0;
    for (*letters = 0; length < sizeof *letters && text[length]; length++)
        *letters = *letters << 8 | (unsigned char)text[length];
    if (text[length]) *letters = 0;
    return &memo->entries[(*letters * 0x9e3779b97f4a7c15U) >> 58];
}

static bool find_flag(row_reader *in, size_t column, double *value) {
    const char *text = rows_cell(in, column);
    *value = find_word("true yes y t x home h draw tie wahr vrai verdadero vero ja oui", text) > 0;
    if (*value || find_word("false no n f away a falsch faux falso nein non", text)) return true;
    return rows_value(in, column, value) == CELL_NUMBER && (*value == 0 || *value == 1);
}

covey_status read_flag(cell_memo *memo, row_reader *in, size_t column, bool *flag) {
    *flag = false;
    const char *text = column == NO_COLUMN ? "" : rows_cell(in, column);
    if (!*text) return COVEY_OK;
    uint64_t letters;
    struct memo_entry *entry = look_up(memo, text, &letters);
    double value = entry->meaning;
    if ((!letters || entry->letters != letters) && !find_flag(in, column, &value))
        return rows_refuse(in, column, "which is neither true nor false");
    *entry = (struct memo_entry){letters, value};
    *flag = value == 1;
    return COVEY_OK;
}

/* What may follow a score: "aet", or one bracket, with the half-time score or the penalties. */
static bool is_remark(const char *text) {
    text += strspn(text, " ");
    const char *closed = strchr(text, ')');
    return *text == '(' ? closed && !closed[1] : !*text || find_word("aet ot so ft", text);
}

/* As in "2-1", "2:1" or "2 – 1". */
static bool read_score_line(const char *text, double *lead) {
    double first, second;
    if (!(text = scan_number(text, &first))) return false;
    text += strspn(text, " ");
    size_t dash = *text == '-' || *text == ':' ? 1 : !strncmp(text, "–", 3) ? 3 : 0;
    if (!dash || !(text = scan_number(text + dash + strspn(text + dash, " "), &second)))
        return false;
    *lead = first - second;
    return is_remark(text) && isfinite(*lead);
}

static bool read_result_word(const char *text, result_view view, double *lead) {
    if (find_word("win w won h home homewin white first player1 team1 playera teama modela",
                  text) ||
        (view == OF_WINNER && find_word("a", text)))
        *lead = 1;
    else if (find_word("loss l lost lose away awaywin black second player2 team2 playerb teamb "
                       "modelb",
                       text) ||
             (view != OF_FIRST_SIDE && find_word(view == OF_WINNER ? "b" : "a", text)))
        *lead = -1;
    else if (find_word("draw d drawn tie t tied x ½ ½½", text) || !strcmp(text, "1/2") ||
             !strcmp(text, "1/2-1/2") || !strcmp(text, "="))
        *lead = 0;
    else if (find_word("postponed pp ppd cancelled canceled abandoned void tbd tba v vs", text) ||
             !strcmp(text, "*"))
        *lead = NAN;
    else
        return false;
    return true;
}

static bool find_lead(row_reader *in, size_t column, result_view view, double *lead) {
    const char *text = rows_cell(in, column);
    if (read_score_line(text, lead) || read_result_word(text, view, lead)) return true;
    double value;
    cell_kind kind = rows_value(in, column, &value);
    *lead = NAN;
    if (kind != CELL_NUMBER) return kind == CELL_MISSING;
    if (view == OF_WINNER && value == 2) value = 0;
    *lead = value - 0.5;
    return value == 0 || value == 0.5 || value == 1;
}

bool read_lead(cell_memo *memo, row_reader *in, size_t column, result_view view, double *lead) {
    uint64_t letters;
    struct memo_entry *entry = look_up(memo, rows_cell(in, column), &letters);
    *lead = entry->meaning;
    if ((!letters || entry->letters != letters) && !find_lead(in, column, view, lead)) return false;
    *entry = (struct memo_entry){letters, *lead};
    return true;
}

covey_status refuse_result(row_reader *in, size_t column) {
    return rows_refuse(in, column,
                       "which is not a result such as win, draw, loss, 1, 0.5, 0 or 2-1");
}

covey_status read_place(row_reader *in, size_t column, double *place) {
    cell_kind kind = rows_value(in, column, place);
    if (kind == CELL_NUMBER && isfinite(*place)) return COVEY_OK;
    const char *text = rows_cell(in, column);
    const char *end = kind == CELL_TEXT ? scan_number(text + strspn(text, "T=#"), place) : NULL;
    if (end && *place >= 1 && isfinite(*place) &&
        (!*end || !strcmp(end, "=") || find_word("st nd rd th t", end)))
        return COVEY_OK;
    if (kind != CELL_TEXT) return rows_number(in, column, place);
    return rows_refuse(in, column,
                       "which is not a place; give those who did not finish the last, or leave "
                       "their rows out");
}
