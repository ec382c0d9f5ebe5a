#include "data/date.h"
#include "data/formats.h"
#include "data/number.h"
#include "learn/rate/games.h"

#include <math.h>
#include <stdlib.h>

/* Nine digits, which are much the faster to write, hold most counts and times. */
static covey_type exact_type(double value) {
    return value == floor(value) && fabs(value) < 1e9 ? COVEY_F32 : COVEY_F64;
}

void covey_rate_time_text(covey_rate_clock clock, double time, char text[COVEY_RATE_TIME_BYTES]) {
    if (isnan(time))
        *text = 0;
    else if (clock == COVEY_RATE_DATES && date_in_range(time))
        date_format(time, text);
    else
        format_number(time, exact_type(time), text);
}

static const char *time_title(covey_rate_clock clock) {
    return clock == COVEY_RATE_DATES ? "date" : clock == COVEY_RATE_NUMBERS ? "time" : "game";
}

/* Nine digits, which is more than the fit's tolerance leaves certain. */
static void write_value(FILE *out, double value) {
    putc_unlocked(',', out);
    if (value < 0) putc_unlocked('-', out);
    write_csv_number(out, fabs(value), COVEY_F32);
}

static void write_skill(FILE *out, double mean, double sigma) {
    write_value(out, mean);
    write_value(out, sigma);
}

/* Players share their dates, and spelling one takes longer than the rest of its row. */
typedef struct spelled_time {
    double time;
    char text[COVEY_RATE_TIME_BYTES];
} spelled_time;

enum { SPELLED_TIMES = 1 << 14 };

typedef struct time_writer {
    covey_rate_clock clock;
    spelled_time *known; /* or NULL, and then only the last is */
    spelled_time last;
} time_writer;

static time_writer start_times(covey_rate_clock clock, size_t rows) {
    return (time_writer){.clock = clock,
                         .known = rows > 1000 ? calloc(SPELLED_TIMES, sizeof(spelled_time)) : NULL};
}

static void write_time(FILE *out, time_writer *self, double time) {
    putc_unlocked(',', out);
    if (isnan(time)) return;
    spelled_time *entry =
        self->known ? &self->known[(uint64_t)llrint(time) % SPELLED_TIMES] : &self->last;
    if (!*entry->text || entry->time != time) covey_rate_time_text(self->clock, time, entry->text);
    entry->time = time;
    fputs_unlocked(entry->text, out);
}

void covey_rate_write_ratings(const covey_rate_result *result, FILE *out) {
    time_writer times = start_times(result->clock, result->player_count);
    char settings[COVEY_RATE_SETTINGS_BYTES];
    covey_rate_settings_text(result, settings);
    fputs("player,mean,sigma,games,last_time,rating,settings\n", out);
    for (size_t i = 0; i < result->player_count; i++) {
        const covey_rate_player *own = &result->players[i];
        write_csv_text(out, own->name);
        write_skill(out, own->mean, own->sigma);
        putc_unlocked(',', out);
        write_csv_number(out, (double)own->games, exact_type((double)own->games));
        write_time(out, &times, own->last_time);
        write_value(out, own->rating);
        putc_unlocked(',', out);
        if (!i) fputs_unlocked(settings, out);
        putc_unlocked('\n', out);
    }
    free(times.known);
}

void covey_rate_write_curves(const covey_rate_result *result, FILE *out) {
    time_writer times = start_times(result->clock, result->point_count);
    fprintf(out, "player,%s,mean,sigma\n", time_title(result->clock));
    for (size_t i = 0; i < result->player_count; i++) {
        const covey_rate_player *own = &result->players[i];
        for (size_t point = 0; point < own->curve_length; point++) {
            write_csv_text(out, own->name);
            write_time(out, &times, own->curve[point].time);
            write_skill(out, own->curve[point].mean, own->curve[point].sigma);
            putc_unlocked('\n', out);
        }
    }
    free(times.known);
}

enum { SIDE_NAME_BYTES = 16 * COVEY_RATE_MAX_NAME_BYTES };

/* Names the players from `first` to `end` who are, or are not, on the side that is listed first. */
static const char *name_side(const covey_rate_games *fixtures, const appearance *first,
                             const appearance *end, uint32_t listed, char text[SIDE_NAME_BYTES]) {
    size_t length = 0;
    *text = 0;
    for (const appearance *one = first; one < end && length < SIDE_NAME_BYTES; one++)
        if ((one->flags & LISTED_FIRST) == listed)
            length +=
                (size_t)snprintf(text + length, SIDE_NAME_BYTES - length, "%s%s",
                                 length ? " + " : "", roster_name(&fixtures->players, one->player));
    return text;
}

void covey_rate_name_sides(const covey_rate_games *fixtures,
                           void (*take)(const char *name, void *context), void *context) {
    char text[SIDE_NAME_BYTES];
    const appearance *side = fixtures->appearances;
    for (size_t i = 0; i < fixtures->info.sides; i++) {
        const appearance *end = side + side_size(side);
        take(name_side(fixtures, side, end, side->flags & LISTED_FIRST, text), context);
        side = end;
    }
}

static void write_side(FILE *out, const covey_rate_games *fixtures, const appearance *game,
                       uint32_t listed) {
    char text[SIDE_NAME_BYTES];
    putc_unlocked(',', out);
    write_csv_text(out, name_side(fixtures, game, game + game_size(game), listed, text));
}

void covey_rate_write_forecasts(const covey_rate_games *fixtures,
                                const covey_rate_forecast *forecasts, FILE *out) {
    const covey_rate_games_info *info = &fixtures->info;
    fprintf(out, "%s,%s,win,draw,loss\n", time_title(info->clock),
            info->columns[COVEY_RATE_HOME] ? "home,away" : "first,second");
    const appearance *game = fixtures->appearances;
    for (size_t i = 0; i < info->games; i++, game += game_size(game)) {
        char time[COVEY_RATE_TIME_BYTES];
        covey_rate_time_text(info->clock, fixtures->times[i], time);
        fputs_unlocked(time, out);
        write_side(out, fixtures, game, LISTED_FIRST);
        write_side(out, fixtures, game, 0);
        write_value(out, forecasts[i].win);
        write_value(out, forecasts[i].draw);
        write_value(out, forecasts[i].loss);
        putc_unlocked('\n', out);
    }
}

typedef struct side_writer {
    const covey_rate_games *fixtures;
    const covey_rate_side_forecast *next;
    time_writer times;
    FILE *out;
} side_writer;

static void write_side_forecast(const char *name, void *context) {
    side_writer *self = context;
    const covey_rate_side_forecast *side = self->next++;
    FILE *out = self->out;
    fprintf(out, "%zu", side->game + 1);
    if (self->times.clock != COVEY_RATE_NO_TIMES)
        write_time(out, &self->times, self->fixtures->times[side->game]);
    putc_unlocked(',', out);
    write_csv_text(out, name);
    write_value(out, side->win);
    write_value(out, side->draw);
    write_value(out, side->place);
    putc_unlocked('\n', out);
}

void covey_rate_write_side_forecasts(const covey_rate_games *fixtures,
                                     const covey_rate_side_forecast *sides, FILE *out) {
    side_writer self = {fixtures, sides, {.clock = fixtures->info.clock}, out};
    fputs("game", out);
    if (self.times.clock != COVEY_RATE_NO_TIMES) fprintf(out, ",%s", time_title(self.times.clock));
    fputs(",side,win,draw,place\n", out);
    covey_rate_name_sides(fixtures, write_side_forecast, &self);
}
