#include "learn/rate/read.h"

#include "data/memory.h"
#include "data/names.h"
#include "data/spelling.h"
#include "data/stream.h"
#include "data/words.h"
#include "learn/rate/format.h"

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

/* Beside a winner, these matter only where they show a draw or a game that was not played. */
static const covey_rate_role remarks[] = {COVEY_RATE_STATUS, COVEY_RATE_RESULT, COVEY_RATE_SCORE};
enum { REMARKS = sizeof remarks / sizeof *remarks };

typedef struct reader {
    row_reader *in;
    layout layout;
    time_reader *times;
    cell_memo results, flags, remarks[REMARKS];
    row_game queue[QUEUE_LENGTH];
    size_t queued, entered; /* games so far */
    games_builder *builder;
    holding held;
} reader;

static size_t column_of(const reader *self, covey_rate_role role) {
    return self->layout.column[role];
}
static bool has(const reader *self, covey_rate_role role) {
    return column_of(self, role) != NO_COLUMN;
}

static bool keeps_names(const reader *self) {
    return self->layout.format->spelling == COVEY_RATE_KEEP_ALIKE;
}

static covey_status name_player(reader *self, const char *text, size_t length, uint32_t *player) {
    char room[NUMBER_TEXT_BYTES];
    const cell_name name = bare_name(text, length, room);
    const size_t known = self->builder->games->players.count;
    COVEY_TRY(games_name_player(self->builder, name.text, name.length, player));
    if (*player < known) return COVEY_OK;
    COVEY_TRY(expect_utf8(&self->layout.format->table,
                          roster_name(&self->builder->games->players, *player), 0));
    if (keeps_names(self) || !is_missing_name(name)) return COVEY_OK;
    return BAD_DATA(
        "\"%.*s\" may be a missing name; leave the row out, or give %s if it is a player",
        (int)name.length, name.text, SETTING_OF(covey_rate_format, spelling, "keep"));
}

/* Enters the one player in a cell, or the several that the team separator parts. */
static covey_status enter_side(reader *self, const char *text, size_t length, entrant side) {
    const char *separator = self->layout.format->team_separator, *last = text + length;
    for (;;) {
        const char *end = separator && *separator ? strstr(text, separator) : NULL;
        COVEY_TRY(name_player(self, text, (size_t)((end ? end : last) - text), &side.player));
        COVEY_TRY(games_enter(self->builder, side));
        if (!end) return COVEY_OK;
        text = end + strlen(separator);
    }
}

static covey_status enter_game(reader *self, const row_game *game) {
    COVEY_TRY(enter_side(self, game->sides[0], game->lengths[0],
                         (entrant){.place = -game->lead, .weight = 1, .home = game->home}));
    COVEY_TRY(enter_side(self, game->sides[1], game->lengths[1],
                         (entrant){.team = 1, .place = game->lead, .weight = 1}));
    return games_add(self->builder, game->time, game->origin);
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

/* A score that is missing on both sides means that the game has not been played. */
static covey_status read_scores(reader *self, covey_rate_role first, double *lead) {
    double scores[2];
    covey_status status = COVEY_OK;
    for (int i = 0; i < 2 && status == COVEY_OK; i++)
        status = rows_number(self->in, column_of(self, first + i), &scores[i]);
    *lead = NAN;
    for (int i = 0; i < 2 && status != COVEY_OK; i++) {
        const char *text = rows_cell(self->in, column_of(self, first + i));
        if (says_unplayed(text) || find_word("p", text)) return COVEY_OK;
    }
    COVEY_TRY(status);
    *lead = scores[0] - scores[1];
    if (!isnan(scores[0]) == !isnan(scores[1])) return COVEY_OK;
    return rows_refuse(self->in, column_of(self, first + !isnan(scores[0])),
                       "but the other side has a score");
}

static double remark_of(reader *self, size_t index) {
    const size_t column = column_of(self, remarks[index]);
    return column == NO_COLUMN ? 1 : read_remark(&self->remarks[index], self->in, column);
}

static bool has_unplayed_score(reader *self) {
    return says_unplayed(rows_cell(self->in, column_of(self, COVEY_RATE_FIRST_SCORE))) ||
           says_unplayed(rows_cell(self->in, column_of(self, COVEY_RATE_SECOND_SCORE)));
}

static covey_status read_winners_lead(reader *self, double *lead) {
    bool drawn;
    COVEY_TRY(read_flag(&self->flags, self->in, column_of(self, COVEY_RATE_DRAW), IS_DRAW, &drawn));
    *lead = 1;
    if (has(self, COVEY_RATE_FIRST_SCORE) && has(self, COVEY_RATE_SECOND_SCORE))
        COVEY_TRY(read_scores(self, COVEY_RATE_FIRST_SCORE, lead));
    *lead = isnan(*lead) && has_unplayed_score(self) ? NAN : (double)(!drawn && *lead != 0);
    for (size_t i = 1; i < REMARKS; i++) *lead *= remark_of(self, i);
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

static char *plain_name(const char *text) {
    char room[NUMBER_TEXT_BYTES];
    const cell_name name = bare_name(text, strlen(text), room);
    return plain_spelling(name.text, name.length);
}

static bool spelled_alike(const char *one, const char *other) {
    char *plain[] = {plain_name(one), plain_name(other)};
    bool alike = plain[0] && plain[1] && !strcmp(plain[0], plain[1]);
    free(plain[0]);
    free(plain[1]);
    return alike;
}

static bool same_bare_name(const char *one, const char *other) {
    char rooms[2][NUMBER_TEXT_BYTES];
    const cell_name a = bare_name(one, strlen(one), rooms[0]);
    const cell_name b = bare_name(other, strlen(other), rooms[1]);
    return a.length == b.length && !memcmp(a.text, b.text, a.length);
}

/* The cell holds the winner's name, or else a result. */
static covey_status read_verdict(reader *self, row_game *game) {
    row_reader *in = self->in;
    const size_t column = layout_verdict(&self->layout);
    const char *verdict = rows_cell(in, column);
    int named = *verdict ? side_named(verdict, game, same_text) : 0;
    if (has(self, COVEY_RATE_WINNER)) {
        /* The id 1.0 is the player 1, who need not be the first side. */
        if (!named && *verdict && *verdict <= '9')
            named = side_named(verdict, game, same_bare_name);
        game->lead = named;
        if (named) return COVEY_OK;
        if (!*verdict && self->layout.format->purpose == COVEY_RATE_HISTORY)
            return BAD_DATA("the winner is empty; write \"draw\", or \"NA\" if it was not played");
        if (same_bare_name(verdict, "0"))
            return rows_refuse(in, column,
                               "which may mean either side or a draw; if 1 is a win for the first "
                               "side and 0 a loss, name this column with %s",
                               ROLE(COVEY_RATE_RESULT));
    }
    if (!read_lead(&self->results, in, column, self->layout.view, &game->lead)) {
        verdict = rows_cell(in, column);
        game->lead = named ? named : side_named(verdict, game, spelled_alike);
        return game->lead ? COVEY_OK : refuse_result(in, column, self->layout.view);
    }
    /* Where players are numbered, a result of 1 is no name. */
    if (!named || *verdict <= '9' || game->lead == named) return COVEY_OK;
    return rows_refuse(in, column,
                       "which is a side's name and also a result; name this column with %s if it "
                       "holds names, or else spell the results out",
                       ROLE(COVEY_RATE_WINNER));
}

static bool is_bye(const row_game *game, int side) {
    return game->lengths[side] == 3 && (*game->sides[side] | 0x20) == 'b' &&
           find_word("bye", game->sides[side]);
}

static bool is_nobody(const row_game *game, int side) {
    return !game->lengths[side] ||
           is_missing_name((cell_name){game->sides[side], game->lengths[side]});
}

static covey_status read_outcome(reader *self, row_game *game) {
    double *lead = &game->lead;
    *lead = NAN;
    if (isnan(remark_of(self, 0))) return COVEY_OK;
    if ((is_bye(game, 0) || is_bye(game, 1)) && !keeps_names(self)) return COVEY_OK;
    if (self->layout.shape == WINNER_AND_LOSER)
        return is_nobody(game, 0) && is_nobody(game, 1) ? COVEY_OK : read_winners_lead(self, lead);
    if (self->layout.lone_score != NO_COLUMN) return read_verdict(self, game);
    if (has(self, COVEY_RATE_HOME_SCORE)) return read_scores(self, COVEY_RATE_HOME_SCORE, lead);
    if (has(self, COVEY_RATE_FIRST_SCORE)) return read_scores(self, COVEY_RATE_FIRST_SCORE, lead);
    return read_verdict(self, game);
}

/* A name that is too long to copy lasts only as long as its row. */
static void take_name(reader *self, size_t column, row_game *game, int side) {
    const char *text = rows_cell(self->in, column);
    const size_t length = game->lengths[side] = strlen(text);
    roster_expect(&self->builder->games->players, text, length);
    game->sides[side] =
        length < QUEUED_NAME_BYTES ? memcpy(game->copies[side], text, length + 1) : text;
}

static covey_status queue_game_row(reader *self, size_t *may_wait) {
    row_reader *in = self->in;
    const size_t *sides = &self->layout.column[layout_first_side(self->layout.shape)];
    row_game *game = &self->queue[self->queued % QUEUE_LENGTH];
    for (int i = 0; i < 2; i++) take_name(self, sides[i], game, i);
    COVEY_TRY(read_outcome(self, game));
    const covey_rate_format *format = self->layout.format;
    const bool self_play = game->lengths[0] && game->lengths[0] == game->lengths[1] &&
                           same_text(game->sides[0], game->sides[1]);
    if (format->purpose == COVEY_RATE_HISTORY &&
        (isnan(game->lead) || (self_play && format->skip_self_play))) {
        self->builder->games->info.unplayed++;
        return COVEY_OK;
    }
    for (int i = 0; i < 2; i++) {
        if (!game->lengths[i]) return rows_refuse_empty(in, sides[i]);
        if (game->lengths[i] >= QUEUED_NAME_BYTES) *may_wait = 0;
    }
    if (self_play && format->purpose == COVEY_RATE_HISTORY)
        return BAD_DATA("\"%.60s\" is in the game twice; %s leaves such rows out", game->sides[0],
                        SETTING_OF(covey_rate_format, skip_self_play, "yes"));
    COVEY_TRY(read_time(self->times, &game->time));
    if (isnan(game->time))
        return rows_refuse(in, column_of(self, COVEY_RATE_TIME),
                           "but a game needs a time; give it one, or give %s",
                           ROLE_SET_TO(COVEY_RATE_TIME, "none"));
    bool neutral;
    COVEY_TRY(
        read_flag(&self->flags, in, column_of(self, COVEY_RATE_NEUTRAL), IS_NEUTRAL, &neutral));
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
            return refuse_result(in, column, OF_FIRST_SIDE);
        if (!isnan(*place)) *place = (*place > 0) - (*place < 0);
    }
    *place = -*place;
    return COVEY_OK;
}

/* Within one game, labels that are alike mean one team. */
static covey_status name_team(reader *self, cell_name label, uint32_t *team) {
    return (keeps_names(self) ? roster_add : roster_add_plain)(&self->held.teams, label.text,
                                                               label.length, team);
}

static cell_name name_in(const reader *self, covey_rate_role role, char room[NUMBER_TEXT_BYTES]) {
    const char *text = rows_cell(self->in, column_of(self, role));
    return bare_name(text, strlen(text), room);
}

static covey_status read_entrant(reader *self, entrant *one) {
    row_reader *in = self->in;
    bool named = has(self, COVEY_RATE_PLAYER);
    size_t column = column_of(self, named ? COVEY_RATE_PLAYER : COVEY_RATE_TEAM);
    const char *text = rows_cell(in, column);
    if (!*text) return rows_refuse_empty(in, column);
    COVEY_TRY(name_player(self, text, strlen(text), &one->player));
    char room[NUMBER_TEXT_BYTES];
    const cell_name team = named ? name_in(self, COVEY_RATE_TEAM, room) : (cell_name){"", 0};
    one->team = one->player | PLAYS_ALONE;
    if (team.length && (keeps_names(self) || !is_missing_name(team)))
        COVEY_TRY(name_team(self, team, &one->team));
    double weight;
    COVEY_TRY(rows_number(in, column_of(self, COVEY_RATE_WEIGHT), &weight));
    if (isnan(weight)) weight = 1;
    COVEY_TRY(games_check_weight(weight));
    one->weight = (float)weight;
    COVEY_TRY(
        read_flag(&self->flags, in, column_of(self, COVEY_RATE_AT_HOME), IS_AT_HOME, &one->home));
    return read_standing(self, &one->place);
}

static covey_status hold_player_row(reader *self) {
    holding *held = &self->held;
    row_reader *in = self->in;
    if (held->row_count == COVEY_RATE_MAX_APPEARANCES)
        return BAD_DATA("a history may have at most %d appearances", COVEY_RATE_MAX_APPEARANCES);
    char room[NUMBER_TEXT_BYTES];
    const cell_name id = name_in(self, COVEY_RATE_GAME, room);
    if (!id.length || is_missing_name(id))
        return rows_refuse(in, column_of(self, COVEY_RATE_GAME), "but a game needs an id");
    size_t known = held->ids.count;
    uint32_t number, row = (uint32_t)held->row_count;
    COVEY_TRY(roster_add(&held->ids, id.text, id.length, &number));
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
    COVEY_TRY(read_time(self->times, &time));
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
        COVEY_TRY(games_enter(self->builder, rows[row].entrant));
    return games_add(self->builder, game->time, game->origin);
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

static covey_status read_rows(reader *self) {
    row_reader *in = self->in;
    COVEY_TRY(rows_rewind(in));
    do {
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
    } while (in->row.line);
    return add_held_games(self);
}

covey_status read_games(time_reader *times, games_builder *builder) {
    reader self = {.in = times->in, .layout = *times->layout, .times = times, .builder = builder};
    const covey_status status = read_rows(&self);
    roster_free(&self.held.ids);
    roster_free(&self.held.teams);
    free(self.held.rows);
    free(self.held.games);
    return status;
}
