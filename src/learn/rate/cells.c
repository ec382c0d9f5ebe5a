#include "learn/rate/cells.h"

#include "data/stream.h"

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

static covey_status read_date(time_reader *times, source *in, size_t column, double *days) {
    const char *text = source_text(in, column);
    *days = times->last_days;
    if (*text && !strcmp(text, times->last_text)) return COVEY_OK;
    date_kind kind = date_read(&times->dates, text, days);
    if (kind == DATE_SHORT_YEAR)
        return source_refuse(in, column,
                             "whose century is missing; for 1969 to 2068, give a --date-format "
                             "such as %d/%m/%y");
    if (kind == DATE_INVALID) {
        if (source_value(in, column, days) != CELL_MISSING)
            return source_refuse(in, column,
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
        times->doubt_origin = in->origin;
        snprintf(times->doubt_text, sizeof times->doubt_text, "%s", text);
    }
    if (strlen(text) < sizeof times->last_text) {
        memcpy(times->last_text, text, strlen(text) + 1);
        times->last_days = *days;
    }
    return COVEY_OK;
}

covey_status read_time(time_reader *times, source *in, size_t column, double *time) {
    if (in->memory && in->memory->columns[column].type == COVEY_RATE_DAYS) {
        times->clock = COVEY_RATE_DATES;
        return source_number(in, column, time);
    }
    if (times->clock == COVEY_RATE_NO_TIMES) {
        cell_kind kind = source_value(in, column, time);
        if (kind == CELL_MISSING) return source_number(in, column, time);
        date_reader trial = times->dates;
        bool is_date = trial.pattern || kind == CELL_TEXT ||
                       date_read(&trial, source_text(in, column), time) == DATE_CLEAR;
        times->clock = is_date ? COVEY_RATE_DATES : COVEY_RATE_NUMBERS;
    }
    if (times->clock == COVEY_RATE_DATES) return read_date(times, in, column, time);
    return source_number(in, column, time);
}

covey_status read_flag(source *in, size_t column, bool *flag) {
    *flag = false;
    const char *text = source_text(in, column);
    if (!*text) return COVEY_OK;
    if (*text > '9') {
        if (find_word("false no n f away a falsch faux falso nein non", text)) return COVEY_OK;
        *flag = find_word("true yes y t x home h draw tie wahr vrai verdadero vero ja oui", text);
        if (*flag) return COVEY_OK;
    }
    double value;
    if (source_value(in, column, &value) != CELL_NUMBER || (value != 0 && value != 1))
        return source_refuse(in, column, "which is neither true nor false");
    *flag = value == 1;
    return COVEY_OK;
}

bool means_draw(const char *text) {
    return find_word("draw d drawn tie t tied x ½ ½½", text) || !strcmp(text, "1/2") ||
           !strcmp(text, "1/2-1/2") || !strcmp(text, "=");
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
    return !*text && isfinite(*lead);
}

static bool read_result_word(const char *text, bool first_is_home, double *lead) {
    if (find_word("win w won h home homewin white first player1 team1 modela", text))
        *lead = 1;
    else if (find_word("loss l lost lose away awaywin black second player2 team2 modelb", text) ||
             (first_is_home && find_word("a", text)))
        *lead = -1;
    else if (means_draw(text))
        *lead = 0;
    else
        return false;
    return true;
}

covey_status read_lead(source *in, size_t column, bool first_is_home, double *lead) {
    const char *text = source_text(in, column);
    if (read_result_word(text, first_is_home, lead) || read_score_line(text, lead)) return COVEY_OK;
    double value;
    cell_kind kind = source_value(in, column, &value);
    bool is_share = kind == CELL_NUMBER && (value == 0 || value == 0.5 || value == 1);
    *lead = is_share ? value - 0.5 : NAN;
    if (is_share || kind == CELL_MISSING || !strcmp(text, "*")) return COVEY_OK;
    return source_refuse(in, column,
                         "which is not a result such as win, draw, loss, 1, 0.5, 0 or 2-1");
}
