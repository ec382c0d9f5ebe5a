/* Games from a table. */
#include "data/memory.h"
#include "data/names.h"
#include "data/spelling.h"
#include "data/stream.h"
#include "learn/rate/cells.h"
#include "learn/rate/frame.h"
#include "learn/rate/games.h"
#include "learn/rate/layout.h"

#include <math.h>
#include <string.h>

#define NO_ROW UINT32_MAX
#define PLAYS_ALONE 0x80000000U /* added to a player's number, it makes a team of one */

/* With a row per player, a game's rows may lie anywhere, so all are held until the end. */
typedef struct held_row {
    entrant entrant;
    uint32_t next; /* of the same game */
} held_row;

typedef struct held_game {
    double time;
    size_t origin;
    uint32_t first, last;
} held_game;

typedef struct holding {
    roster ids, teams;
    held_row *rows;
    held_game *games;
    size_t row_count, row_room, game_room;
} holding;

/* With a row per game, a game waits for a few rows while its names' slots are fetched. */
enum { QUEUE_LENGTH = 8, QUEUED_NAME_BYTES = 64 };

typedef struct row_game {
    double time, lead;
    size_t origin;
    bool home;
    const char *sides[2];
    size_t lengths[2];
    char copies[2][QUEUED_NAME_BYTES];
} row_game;

typedef struct reader {
    row_reader *in;
    layout layout;
    time_reader times;
    cell_memo results, scores, flags;
    row_game queue[QUEUE_LENGTH];
    size_t queued, entered; /* games so far */
    games_builder builder;
    holding held;
} reader;

static size_t column_of(const reader *self, covey_rate_role role) {
    return self->layout.column[role];
}
static bool has(const reader *self, covey_rate_role role) {
    return column_of(self, role) != NO_COLUMN;
}

static covey_status name_player(reader *self, const char *name, size_t length, uint32_t *player) {
    for (; length && *name == ' '; length--) name++;
    while (length && name[length - 1] == ' ') length--;
    return games_name_player(&self->builder, name, length, player);
}

/* Enters the one player in a cell, or the several that the team separator parts. */
static covey_status enter_side(reader *self, const char *text, size_t length, entrant side) {
    const char *separator = self->layout.format->team_separator, *last = text + length;
    for (;;) {
        const char *end = separator && *separator ? strstr(text, separator) : NULL;
        COVEY_TRY(name_player(self, text, (size_t)((end ? end : last) - text), &side.player));
        COVEY_TRY(games_enter(&self->builder, side));
        if (!end) return COVEY_OK;
        text = end + strlen(separator);
    }
}

static covey_status enter_game(reader *self, const row_game *game) {
    COVEY_TRY(enter_side(self, game->sides[0], game->lengths[0],
                         (entrant){.place = -game->lead, .weight = 1, .home = game->home}));
    COVEY_TRY(enter_side(self, game->sides[1], game->lengths[1],
                         (entrant){.team = 1, .place = game->lead, .weight = 1}));
    return games_add(&self->builder, game->time, game->origin);
}

/* Leaves the latest `waiting` games in the queue. */
static covey_status enter_queued(reader *self, size_t waiting) {
    while (self->queued - self->entered > waiting) {
        const row_game *game = &self->queue[self->entered++ % QUEUE_LENGTH];
        covey_status status = enter_game(self, game);
        if (status != COVEY_OK) return rows_locate(self->in, game->origin, status);
    }
    return COVEY_OK;
}

static covey_status read_row_time(reader *self, double *time) {
    const size_t columns[] = {self->layout.year, self->layout.month,
                              column_of(self, COVEY_RATE_TIME)};
    *time = 0;
    if (columns[0] != NO_COLUMN) return read_split_date(&self->times, self->in, columns, time);
    return columns[2] == NO_COLUMN ? COVEY_OK : read_time(&self->times, self->in, columns[2], time);
}

/* A score that is missing on both sides means that the game has not been played. */
static covey_status read_scores(reader *self, covey_rate_role first, double *lead) {
    double scores[2];
    for (int i = 0; i < 2; i++)
        COVEY_TRY(rows_number(self->in, column_of(self, first + i), &scores[i]));
    *lead = scores[0] - scores[1];
    if (!isnan(scores[0]) == !isnan(scores[1])) return COVEY_OK;
    return rows_refuse(self->in, column_of(self, first + !isnan(scores[0])),
                       "but the other side has a score");
}

/* Beside a winner, a result or score matters only where it shows a draw. */
static bool shows_draw(reader *self, covey_rate_role role, cell_memo *memo) {
    double lead;
    return has(self, role) &&
           read_lead(memo, self->in, column_of(self, role), OF_FIRST_SIDE, &lead) && lead == 0;
}

static covey_status read_winners_lead(reader *self, double *lead) {
    bool drawn;
    COVEY_TRY(read_flag(&self->flags, self->in, column_of(self, COVEY_RATE_DRAW), &drawn));
    *lead = 1;
    if (has(self, COVEY_RATE_FIRST_SCORE) && has(self, COVEY_RATE_SECOND_SCORE))
        COVEY_TRY(read_scores(self, COVEY_RATE_FIRST_SCORE, lead));
    drawn |= *lead == 0 || shows_draw(self, COVEY_RATE_RESULT, &self->results) ||
             shows_draw(self, COVEY_RATE_SCORE, &self->scores);
    *lead = !drawn;
    return COVEY_OK;
}

static bool same_text(const char *one, const char *other) {
    return *one == *other && !strcmp(one, other);
}

/* 1 or -1 as the name is the first side's or the second's; 0 for neither or both. */
static int side_named(const char *name, const row_game *game,
                      bool (*same)(const char *, const char *)) {
    return same(name, game->sides[0]) - same(name, game->sides[1]);
}

static bool spelled_alike(const char *one, const char *other) {
    char *plain[] = {plain_spelling(one, strlen(one)), plain_spelling(other, strlen(other))};
    bool alike = plain[0] && plain[1] && !strcmp(plain[0], plain[1]);
    free(plain[0]);
    free(plain[1]);
    return alike;
}

/* The cell holds the winner's name, or else a result. */
static covey_status read_verdict(reader *self, covey_rate_role role, row_game *game) {
    row_reader *in = self->in;
    const size_t column = column_of(self, role);
    const char *verdict = rows_cell(in, column);
    const int named = *verdict ? side_named(verdict, game, same_text) : 0;
    if (role == COVEY_RATE_WINNER) {
        game->lead = named;
        if (named) return COVEY_OK;
        if (!*verdict && self->layout.format->purpose == COVEY_RATE_HISTORY)
            return BAD_DATA("the winner is empty; write \"draw\", or \"NA\" if it was not played");
        if (same_text(verdict, "0"))
            return rows_refuse(in, column,
                               "which may mean either side or a draw; if 1 is a win for the "
                               "first side and 0 a loss, name this column with --result");
    }
    result_view view = self->layout.shape == HOME_AND_AWAY ? OF_HOME_SIDE
                       : role == COVEY_RATE_WINNER         ? OF_WINNER
                                                           : OF_FIRST_SIDE;
    if (!read_lead(&self->results, in, column, view, &game->lead)) {
        verdict = rows_cell(in, column);
        game->lead = named ? named : side_named(verdict, game, spelled_alike);
        return game->lead ? COVEY_OK : refuse_result(in, column);
    }
    /* Where players are numbered, a result of 1 is no name. */
    if (!named || *verdict <= '9' || game->lead == named) return COVEY_OK;
    return rows_refuse(in, column,
                       "which is a side's name and also a result; name this column with --winner "
                       "if it holds names, or else spell the results out");
}

static covey_status read_outcome(reader *self, row_game *game) {
    double *lead = &game->lead;
    *lead = NAN;
    if (self->layout.shape == WINNER_AND_LOSER)
        return game->lengths[0] || game->lengths[1] ? read_winners_lead(self, lead) : COVEY_OK;
    if (has(self, COVEY_RATE_HOME_SCORE)) return read_scores(self, COVEY_RATE_HOME_SCORE, lead);
    if (has(self, COVEY_RATE_FIRST_SCORE)) return read_scores(self, COVEY_RATE_FIRST_SCORE, lead);
    if (has(self, COVEY_RATE_WINNER)) return read_verdict(self, COVEY_RATE_WINNER, game);
    return read_verdict(self, has(self, COVEY_RATE_SCORE) ? COVEY_RATE_SCORE : COVEY_RATE_RESULT,
                        game);
}

/* A name that is too long to copy lasts only as long as its row. */
static void take_name(reader *self, size_t column, row_game *game, int side) {
    const char *text = rows_cell(self->in, column);
    const size_t length = game->lengths[side] = strlen(text);
    roster_expect(&self->builder.games->players, text, length);
    game->sides[side] =
        length < QUEUED_NAME_BYTES ? memcpy(game->copies[side], text, length + 1) : text;
}

static covey_status queue_game_row(reader *self, size_t *may_wait) {
    row_reader *in = self->in;
    const size_t *sides = &self->layout.column[layout_first_side(self->layout.shape)];
    row_game *game = &self->queue[self->queued % QUEUE_LENGTH];
    for (int i = 0; i < 2; i++) take_name(self, sides[i], game, i);
    COVEY_TRY(read_outcome(self, game));
    if (isnan(game->lead) && self->layout.format->purpose == COVEY_RATE_HISTORY) {
        self->builder.games->info.unplayed++;
        return COVEY_OK;
    }
    for (int i = 0; i < 2; i++) {
        if (!game->lengths[i]) return rows_refuse(in, sides[i], "");
        if (game->lengths[i] >= QUEUED_NAME_BYTES) *may_wait = 0;
    }
    COVEY_TRY(read_row_time(self, &game->time));
    if (isnan(game->time))
        return rows_refuse(in, column_of(self, COVEY_RATE_TIME), "but a game needs a time");
    bool neutral;
    COVEY_TRY(read_flag(&self->flags, in, column_of(self, COVEY_RATE_NEUTRAL), &neutral));
    game->home = self->layout.shape == HOME_AND_AWAY && !neutral;
    game->origin = in->row.line;
    self->queued++;
    return COVEY_OK;
}

static covey_status read_standing(reader *self, double *place) {
    row_reader *in = self->in;
    if (has(self, COVEY_RATE_PLACE))
        return read_place(in, column_of(self, COVEY_RATE_PLACE), place);
    if (has(self, COVEY_RATE_SCORE)) {
        COVEY_TRY(rows_number(in, column_of(self, COVEY_RATE_SCORE), place));
    } else {
        const size_t column = column_of(self, COVEY_RATE_RESULT);
        if (!read_lead(&self->results, in, column, OF_FIRST_SIDE, place))
            return refuse_result(in, column);
        if (!isnan(*place)) *place = (*place > 0) - (*place < 0);
    }
    *place = -*place;
    return COVEY_OK;
}

/* Within one game, labels that are alike mean one team. */
static covey_status name_team(reader *self, const char *label, uint32_t *team) {
    bool exact = self->layout.format->spelling == COVEY_RATE_KEEP_ALIKE;
    return (exact ? roster_add : roster_add_plain)(&self->held.teams, label, strlen(label), team);
}

static covey_status read_entrant(reader *self, entrant *one) {
    row_reader *in = self->in;
    bool named = has(self, COVEY_RATE_PLAYER);
    size_t column = column_of(self, named ? COVEY_RATE_PLAYER : COVEY_RATE_TEAM);
    const char *text = rows_cell(in, column);
    if (!*text) return rows_refuse(in, column, "");
    COVEY_TRY(name_player(self, text, strlen(text), &one->player));
    text = named ? rows_cell(in, column_of(self, COVEY_RATE_TEAM)) : "";
    one->team = one->player | PLAYS_ALONE;
    if (*text) COVEY_TRY(name_team(self, text, &one->team));
    double weight;
    COVEY_TRY(rows_number(in, column_of(self, COVEY_RATE_WEIGHT), &weight));
    if (isnan(weight)) weight = 1;
    COVEY_TRY(games_check_weight(weight));
    one->weight = (float)weight;
    COVEY_TRY(read_flag(&self->flags, in, column_of(self, COVEY_RATE_AT_HOME), &one->home));
    return read_standing(self, &one->place);
}

static covey_status hold_player_row(reader *self) {
    holding *held = &self->held;
    row_reader *in = self->in;
    if (held->row_count == COVEY_RATE_MAX_APPEARANCES)
        return BAD_DATA("a history may have at most %d appearances", COVEY_RATE_MAX_APPEARANCES);
    const char *id = rows_cell(in, column_of(self, COVEY_RATE_GAME));
    if (!*id) return rows_refuse(in, column_of(self, COVEY_RATE_GAME), "");
    size_t known = held->ids.count;
    uint32_t number, row = (uint32_t)held->row_count;
    COVEY_TRY(roster_add(&held->ids, id, strlen(id), &number));
    COVEY_TRY(grow_array(&held->games, &held->game_room, held->ids.count, sizeof *held->games));
    COVEY_TRY(grow_array(&held->rows, &held->row_room, ++held->row_count, sizeof *held->rows));
    held_game *game = &held->games[number];
    if (number == known)
        *game = (held_game){NAN, in->row.line, row, row};
    else
        game->last = held->rows[game->last].next = row;
    held->rows[row].next = NO_ROW;
    COVEY_TRY(read_entrant(self, &held->rows[row].entrant));

    double time;
    COVEY_TRY(read_row_time(self, &time));
    if (isnan(game->time)) game->time = time;
    if (isnan(time) || time == game->time) return COVEY_OK;
    return rows_refuse(in, column_of(self, COVEY_RATE_TIME),
                       "but an earlier row with this game's id has another time");
}

static covey_status add_held_game(reader *self, const held_game *game) {
    const held_row *rows = self->held.rows;
    if (isnan(game->time) && (!isnan(rows[game->first].entrant.place) ||
                              self->layout.format->purpose == COVEY_RATE_FIXTURES))
        return BAD_DATA("none of its rows has a time");
    for (uint32_t row = game->first; row != NO_ROW; row = rows[row].next)
        COVEY_TRY(games_enter(&self->builder, rows[row].entrant));
    return games_add(&self->builder, game->time, game->origin);
}

static covey_status add_held_games(reader *self) {
    for (size_t i = 0; i < self->held.ids.count; i++) {
        covey_status status = add_held_game(self, &self->held.games[i]);
        if (status == COVEY_OK) continue;
        covey_set_error(status, "game \"%.60s\": %s", roster_name(&self->held.ids, i),
                        covey_error());
        return rows_locate(self->in, self->held.games[i].origin, status);
    }
    return COVEY_OK;
}

/* Whether the dates so far were read with the day first, and a later one has shown otherwise. */
static bool misread_dates(const reader *self) {
    return self->times.doubt_origin && self->times.dates.order == DATE_MONTH_FIRST;
}

static covey_status read_rows(reader *self) {
    row_reader *in = self->in;
    COVEY_TRY(rows_rewind(in));
    while (!misread_dates(self)) {
        size_t may_wait = QUEUE_LENGTH - 1;
        covey_status status = rows_advance(in);
        if (status == COVEY_OK && in->row.line)
            status =
                rows_locate(in, in->row.line,
                            self->layout.shape == ROW_PER_PLAYER ? hold_player_row(self)
                                                                 : queue_game_row(self, &may_wait));
        /* A fault in an earlier row comes first. */
        COVEY_TRY(enter_queued(self, status == COVEY_OK && in->row.line ? may_wait : 0));
        COVEY_TRY(status);
        if (!in->row.line) break;
    }
    if (!self->times.doubt_origin || self->times.dates.order == DATE_DAY_FIRST)
        return add_held_games(self);
    return BAD_DATA("%s %zu: the date \"%s\" may have the day or the month first, and no other "
                    "shows which; give --date-format dmy or --date-format mdy",
                    in->format->unit, self->times.doubt_origin, self->times.doubt_text);
}

/* Nobody counts rounds or days in hundreds of millions: these are Unix times. */
static void convert_unix_times(covey_rate_games *games) {
    double largest = 0;
    for (size_t i = 0; i < games->info.games; i++) largest = fmax(largest, fabs(games->times[i]));
    if (largest < 1e8) return;
    double per_day = 86400;
    while (largest / per_day > 1e6) per_day *= 1000;
    for (size_t i = 0; i < games->info.games; i++) games->times[i] /= per_day;
    games->info.clock = COVEY_RATE_DATES;
}

static covey_status describe_table(const reader *self, covey_rate_games *games) {
    games->info.clock = self->times.clock;
    if (!has(self, COVEY_RATE_TIME)) games->info.clock = COVEY_RATE_NO_TIMES;
    if (games->info.clock == COVEY_RATE_NUMBERS && !self->layout.format->date_format)
        convert_unix_times(games);
    for (int role = 0; role < COVEY_RATE_ROLES; role++) {
        if (!has(self, role)) continue;
        char number[24];
        snprintf(number, sizeof number, "%zu", column_of(self, role) + 1);
        const char *title = rows_title(self->in, column_of(self, role));
        if (!(games->info.columns[role] = strdup(*title ? title : number))) return out_of_memory();
    }
    return COVEY_OK;
}

static covey_status read_once(reader *self, covey_rate_games **games) {
    COVEY_TRY(games_begin(&self->builder, self->layout.format->purpose, self->in->format->unit));
    self->builder.games->spelling = self->layout.format->spelling;
    self->queued = self->entered = 0;
    covey_status status = read_rows(self);
    roster_free(&self->held.ids);
    roster_free(&self->held.teams);
    free(self->held.rows);
    free(self->held.games);
    self->held = (holding){0};
    if (status == COVEY_OK) status = describe_table(self, self->builder.games);
    return games_end(&self->builder, status, games);
}

static covey_status begin_reading(reader *self, const covey_rate_format *format) {
    static const covey_rate_format usual;
    if (!format) format = &usual;
    *self = (reader){.layout.format = format};
    if ((unsigned)format->purpose > COVEY_RATE_FIXTURES ||
        (unsigned)format->spelling > COVEY_RATE_KEEP_ALIKE)
        return covey_set_error(COVEY_ERR_ARGUMENT, "the format has no such purpose or spelling");
    return time_reader_init(&self->times, format->date_format);
}

static covey_status read_games(reader *self, covey_rate_games **games) {
    covey_status status = read_once(self, games);
    if (!misread_dates(self)) return status;
    self->times = (time_reader){.dates.order = DATE_MONTH_FIRST};
    return read_once(self, games);
}

covey_status covey_rate_games_read(const char *path, const covey_rate_format *format,
                                   covey_rate_games **games) {
    if (!path || !games) return covey_set_error(COVEY_ERR_ARGUMENT, "give a path and a result");
    *games = NULL;
    reader self;
    COVEY_TRY(begin_reading(&self, format));
    covey_status status =
        rows_open_titled(path, &self.layout.format->table, layout_find, &self.layout, &self.in);
    if (status == COVEY_OK) status = read_games(&self, games);
    rows_close(self.in);
    return in_file(path, status);
}

covey_status covey_rate_games_from_table(const covey_rate_table *table,
                                         const covey_rate_format *format,
                                         covey_rate_games **games) {
    if (!table || !games || (table->column_count && !table->columns))
        return covey_set_error(COVEY_ERR_ARGUMENT, "give a table and a result");
    *games = NULL;
    reader self;
    COVEY_TRY(begin_reading(&self, format));
    COVEY_TRY(frame_open(table, &self.in));
    covey_status status = layout_find(self.in, &self.layout);
    if (status == COVEY_OK) status = read_games(&self, games);
    rows_close(self.in);
    return status;
}
