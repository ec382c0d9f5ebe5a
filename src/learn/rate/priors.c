/* Priors or earlier ratings, from a table. */
#include "data/date.h"
#include "data/memory.h"
#include "data/names.h"
#include "data/stream.h"
#include "learn/rate/cells.h"
#include "learn/rate/past.h"
#include "learn/rate/settings.h"

#include <string.h>

typedef struct prior_reader {
    row_reader *in;
    size_t player, mean, sigma, games, last_time, settings; /* columns */
    roster names;
    covey_rate_player *players;
    size_t room;
    covey_rate_result *ratings;
    date_reader dates;
    bool any_ambiguous; /* date, before one showed the order */
} prior_reader;

static covey_status find_columns(const row_reader *in, void *context) {
    prior_reader *self = context;
    COVEY_TRY(rows_find_column(in, "player name team", &self->player));
    COVEY_TRY(rows_find_column(in, "mean mu rating", &self->mean));
    COVEY_TRY(rows_find_column(in, "sigma sd deviation", &self->sigma));
    COVEY_TRY(rows_find_column(in, "games", &self->games));
    COVEY_TRY(rows_find_column(in, "lasttime", &self->last_time));
    COVEY_TRY(rows_find_column(in, "settings", &self->settings));
    if (self->player != NO_COLUMN && self->mean != NO_COLUMN && self->sigma != NO_COLUMN)
        return COVEY_OK;
    return BAD_DATA("priors need the columns player, mean and sigma");
}

/* The settings tell the clock. Without them, the first time does. */
static covey_status read_last_time(prior_reader *self, double *time) {
    row_reader *in = self->in;
    covey_rate_result *ratings = self->ratings;
    cell_kind kind = rows_value(in, self->last_time, time);
    if (kind == CELL_MISSING || !strcmp(rows_cell(in, self->last_time), "NaT")) {
        *time = NAN;
        return COVEY_OK;
    }
    if (isnan(ratings->model.beta) && isnan(ratings->last_time))
        ratings->clock = kind == CELL_NUMBER ? COVEY_RATE_NUMBERS : COVEY_RATE_DATES;
    if (ratings->clock == COVEY_RATE_DATES) {
        date_kind date = date_read(&self->dates, rows_cell(in, self->last_time), time);
        self->any_ambiguous |= date == DATE_AMBIGUOUS;
        if (date == DATE_INVALID || self->dates.short_year)
            return rows_refuse(in, self->last_time, "which is not a date with its whole year");
    } else if (kind != CELL_NUMBER || !(fabs(*time) <= RATE_MAX_TIME)) {
        return rows_refuse(in, self->last_time, "which is not a time");
    }
    ratings->last_time = fmax(ratings->last_time, *time);
    return COVEY_OK;
}

static covey_status read_prior(prior_reader *self) {
    row_reader *in = self->in;
    covey_rate_player prior = {.rating = NAN};
    COVEY_TRY(rows_number(in, self->mean, &prior.mean));
    if (isnan(prior.mean)) return rows_refuse(in, self->mean, "which is not a number");
    COVEY_TRY(rows_number(in, self->sigma, &prior.sigma));
    if (!(prior.sigma >= 0)) return rows_refuse(in, self->sigma, "which is not 0 or more");
    char room[NUMBER_TEXT_BYTES];
    const char *cell = rows_cell(in, self->player);
    const cell_name name = bare_name(cell, strlen(cell), room);
    if (!name.length) return rows_refuse_empty(in, self->player);
    size_t count = self->names.count;
    uint32_t number;
    COVEY_TRY(roster_add(&self->names, name.text, name.length, &number));
    if (number < count) return rows_refuse(in, self->player, "who has a prior already");
    COVEY_TRY(read_last_time(self, &prior.last_time));
    double games;
    if (rows_value(in, self->games, &games) == CELL_NUMBER && games >= 0 && games <= 1e15)
        prior.games = (size_t)games;
    COVEY_TRY(grow_array(&self->players, &self->room, count + 1, sizeof prior));
    self->players[count] = prior;
    return COVEY_OK;
}

static covey_status read_settings(prior_reader *self) {
    const char *cell = rows_cell(self->in, self->settings);
    if (!is_settings_text(cell) || settings_read(cell, self->ratings)) return COVEY_OK;
    return rows_refuse(self->in, self->settings, "which is not as covey wrote it");
}

static covey_status for_each_row(prior_reader *self, covey_status (*read)(prior_reader *)) {
    row_reader *in = self->in;
    COVEY_TRY(rows_rewind(in));
    for (;;) {
        COVEY_TRY(rows_advance(in));
        if (!in->row.line) return COVEY_OK;
        COVEY_TRY(rows_locate(in, in->row.line, read(self)));
    }
}

/* A spreadsheet may have sorted the rows, and written the dates its own way. */
static covey_status read_rows(prior_reader *self) {
    if (self->settings != NO_COLUMN) COVEY_TRY(for_each_row(self, read_settings));
    COVEY_TRY(for_each_row(self, read_prior));
    if (!self->any_ambiguous) return COVEY_OK;
    if (__builtin_popcount(self->dates.ruled_out) < DATE_ORDERS - 1)
        return BAD_DATA("no last_time shows whether the day or the month is first; write them as "
                        "2024-01-31");
    roster_free(&self->names);
    self->names = (roster){0};
    self->ratings->last_time = NAN;
    return for_each_row(self, read_prior);
}

static covey_status read_ratings(prior_reader *self) {
    COVEY_TRY(read_rows(self));
    const roster *names = &self->names;
    covey_rate_result *ratings = self->ratings;
    if (!self->players || !names->text) return BAD_DATA("there are no priors");
    COVEY_TRY(
        array_alloc(&ratings->players, names->count * sizeof *self->players + names->bytes, 1));
    const char *text = memcpy(ratings->players + names->count, names->text, names->bytes);
    double appearances = 0;
    for (size_t i = 0; i < names->count; i++) {
        ratings->players[i] = self->players[i];
        ratings->players[i].name = text + names->offsets[i];
        appearances += (double)self->players[i].games;
    }
    ratings->player_count = names->count;
    ratings->games = (size_t)fmin(appearances / 2, 1e15); /* a guess, where there were teams */
    return COVEY_OK;
}

covey_status covey_rate_ratings_read(const char *path, const covey_table_options *table,
                                     covey_rate_result *ratings) {
    if (!path || !ratings) return covey_set_error(COVEY_ERR_ARGUMENT, "give a path and a result");
    *ratings = (covey_rate_result){.model = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN},
                                   .last_time = NAN};
    covey_table_options options = table ? *table : (covey_table_options){0};
    options.header = COVEY_YES;
    prior_reader self = {.ratings = ratings};
    covey_status status = rows_open_titled(path, &options, find_columns, &self, &self.in);
    if (status == COVEY_OK) status = read_ratings(&self);
    if (status != COVEY_OK) covey_rate_result_free(ratings);
    rows_close(self.in);
    roster_free(&self.names);
    free(self.players);
    return in_file(path, status);
}

covey_status covey_rate_priors_read(const char *path, const covey_table_options *table,
                                    covey_rate_prior **priors, size_t *count) {
    if (!path || !priors || !count)
        return covey_set_error(COVEY_ERR_ARGUMENT, "give a path and a result");
    *priors = NULL;
    *count = 0;
    covey_rate_result ratings;
    COVEY_TRY(covey_rate_ratings_read(path, table, &ratings));
    covey_status status = priors_of(ratings.players, ratings.player_count, priors);
    if (status == COVEY_OK) *count = ratings.player_count;
    covey_rate_result_free(&ratings);
    return status;
}
