#include "learn/rate/layout.h"

#include "data/date.h"
#include "data/stream.h"
#include "data/words.h"

#include <string.h>

enum {
    HOME = 1 << HOME_AND_AWAY,
    WINNER = 1 << WINNER_AND_LOSER,
    SIDES = 1 << TWO_SIDES,
    PLAYERS = 1 << ROW_PER_PLAYER
};

static const struct role {
    const char *name;
    unsigned shapes;
    const char *titles; /* likeliest first */
} roles[COVEY_RATE_ROLES] = {
    [COVEY_RATE_TIME] = {"time", HOME | WINNER | SIDES | PLAYERS,
                         "date datetime timestamp matchdate gamedate tourneydate playedat"},
    [COVEY_RATE_WINNER] = {"winner", HOME | WINNER | SIDES,
                           "winner winnername winners winningteam winningplayer winnerid wteamid"},
    [COVEY_RATE_LOSER] = {"loser", WINNER,
                          "loser losername losers losingteam losingplayer loserid lteamid"},
    [COVEY_RATE_DRAW] = {"draw", WINNER, "draw isdraw drawn tie istie tied"},
    [COVEY_RATE_HOME] = {"home", HOME,
                         "hometeam home homeplayer homename hometeamname hometeamid "
                         "homeneutral"},
    [COVEY_RATE_AWAY] = {"away", HOME,
                         "awayteam away awayplayer awayname awayteamname awayteamid visitor "
                         "visitorteam visitingteam visitorneutral"},
    [COVEY_RATE_HOME_SCORE] = {"home-score", HOME,
                               "homescore homegoals homepoints homepts hometeamscore hometeamgoals "
                               "scorehome fthg hg hgoal"},
    [COVEY_RATE_AWAY_SCORE] = {"away-score", HOME,
                               "awayscore awaygoals awaypoints awaypts awayteamscore awayteamgoals "
                               "scoreaway visitorscore ftag ag vgoal"},
    [COVEY_RATE_NEUTRAL] = {"neutral", HOME,
                            "neutral isneutral neutralvenue neutralsite neutralground"},
    [COVEY_RATE_FIRST] = {"first", SIDES,
                          "player1 team1 playera teama white whiteplayer whiteid first p1 modela"},
    [COVEY_RATE_SECOND] =
        {"second", SIDES, "player2 team2 playerb teamb black blackplayer blackid second p2 modelb"},
    [COVEY_RATE_FIRST_SCORE] = {"first-score", WINNER | SIDES,
                                "score1 scorea player1score team1score goals1 points1 firstscore "
                                "winnerscore"},
    [COVEY_RATE_SECOND_SCORE] = {"second-score", WINNER | SIDES,
                                 "score2 scoreb player2score team2score goals2 points2 secondscore "
                                 "loserscore"},
    [COVEY_RATE_RESULT] = {"result", HOME | WINNER | SIDES | PLAYERS, "result outcome ftr ft"},
    [COVEY_RATE_GAME] = {"game", PLAYERS,
                         "gameid matchid raceid eventid contestid game match race event contest"},
    [COVEY_RATE_PLAYER] = {"player", PLAYERS,
                           "player playername playerid participant competitor athlete driver "
                           "driverid name"},
    [COVEY_RATE_TEAM] = {"team", PLAYERS, "team side teamid teamname"},
    [COVEY_RATE_PLACE] = {"place", PLAYERS, "place placing placement rank finish position pos"},
    [COVEY_RATE_SCORE] = {"score", HOME | WINNER | SIDES | PLAYERS, "score points goals pts"},
    [COVEY_RATE_WEIGHT] = {"weight", PLAYERS, "weight"},
    [COVEY_RATE_AT_HOME] = {"at-home", PLAYERS, "athome ishome home"},
};

const char *covey_rate_role_name(int role) {
    return role >= 0 && role < COVEY_RATE_ROLES ? roles[role].name : NULL;
}

static bool has(const layout *self, covey_rate_role role) {
    return self->column[role] != NO_COLUMN;
}

static bool is_given(const layout *self, covey_rate_role role) {
    return self->format->columns[role] && has(self, role);
}

/* Whether the user has chosen the role's column, or that it has none. */
static bool is_settled(const layout *self, covey_rate_role role) {
    const char *given = self->format->columns[role];
    return given && (has(self, role) || !strcmp(given, "none"));
}

static covey_status find_given(const row_reader *in, int role, const char *given, size_t *column,
                               bool *by_title) {
    bool titled;
    *column = rows_named_column(in, given, &titled);
    *by_title |= titled;
    if (*column != NO_COLUMN || !strcmp(given, "none")) return COVEY_OK;
    char problem[128];
    snprintf(problem, sizeof problem, "there is no column \"%.60s\" for --%s", given,
             roles[role].name);
    return rows_refuse_header(in, problem);
}

static bool is_taken(const layout *self, size_t column) {
    for (int role = 0; role < COVEY_RATE_ROLES; role++)
        if (is_given(self, role) && self->column[role] == column) return true;
    return false;
}

static covey_status find_columns(const row_reader *in, layout *self) {
    const char *const *given = self->format->columns;
    bool by_title = false, by_number = false;
    for (int role = 0; role < COVEY_RATE_ROLES; role++) {
        self->column[role] = self->twin[role] = NO_COLUMN;
        if (!given[role]) continue;
        covey_status status = find_given(in, role, given[role], &self->column[role], &by_title);
        /* One format serves a history and its fixtures, which may lack results and times. */
        if (self->format->purpose == COVEY_RATE_HISTORY) COVEY_TRY(status);
        by_number |= has(self, role);
    }
    for (int role = 0; role < COVEY_RATE_ROLES; role++) {
        size_t column, twin;
        by_title |= rows_find_twins(in, roles[role].titles, &column, &twin) > 0;
        if (is_settled(self, role) || is_taken(self, column)) continue;
        self->column[role] = column;
        self->twin[role] = twin;
    }
    if (by_number && !by_title && in->table && self->format->table.header == COVEY_DETECT)
        return BAD_DATA("line %zu may be a header or a game; give --header yes or --header no",
                        in->titles.line);
    return COVEY_OK;
}

static bool has_dates(const row_reader *in, size_t column) {
    const char *text = in->sample_count ? table_cell(in->sample, column) : "";
    double days; /* Eight digits alone may as well be an id. */
    return text[strspn(text, "0123456789")] &&
           date_read(&(date_reader){0}, text, &days) != DATE_INVALID;
}

/* Days and periods may start again each year, and would then put the games in a wrong order. */
static covey_status find_year(const row_reader *in, layout *self) {
    size_t time = self->column[COVEY_RATE_TIME], year, month, twin;
    const char *title = rows_title(in, time);
    if (!find_word("day period", title) || self->format->date_format || has_dates(in, time))
        return COVEY_OK;
    rows_find_twins(in, "year season", &year, &twin);
    rows_find_twins(in, "month", &month, &twin);
    if (month != NO_COLUMN && find_word("day", title) && find_word("year", rows_title(in, year))) {
        self->year = year;
        self->month = month;
        return COVEY_OK;
    }
    size_t longer = month != NO_COLUMN ? month : year;
    if (longer == NO_COLUMN || is_given(self, COVEY_RATE_TIME)) return COVEY_OK;
    return BAD_DATA("\"%.40s\" may start again with each \"%.40s\"; give --date-format number if "
                    "it runs on, or --time none to take the games in the rows' order",
                    title, rows_title(in, longer));
}

/* Reading a dated history as undated would give a wrong answer that looks right. */
static covey_status find_time(const row_reader *in, layout *self) {
    size_t *time = &self->column[COVEY_RATE_TIME];
    if (is_settled(self, COVEY_RATE_TIME) || *time != NO_COLUMN) return COVEY_OK;
    for (size_t column = 0; column < in->columns.width; column++) {
        if (!has_dates(in, column)) continue;
        if (*time != NO_COLUMN)
            return BAD_DATA("columns %zu and %zu both hold dates; choose with --time", *time + 1,
                            column + 1);
        *time = column;
    }
    /* Beside a player's place, "time" is more likely how long they took. */
    const char *titles = self->shape == ROW_PER_PLAYER ? "day period" : "time day period";
    return *time != NO_COLUMN ? COVEY_OK : rows_find_column(in, titles, time);
}

static bool has_sides(const layout *self, layout_shape shape) {
    switch (shape) {
    case HOME_AND_AWAY: return has(self, COVEY_RATE_HOME) && has(self, COVEY_RATE_AWAY);
    case WINNER_AND_LOSER: return has(self, COVEY_RATE_WINNER) && has(self, COVEY_RATE_LOSER);
    case TWO_SIDES: return has(self, COVEY_RATE_FIRST) && has(self, COVEY_RATE_SECOND);
    default:
        return has(self, COVEY_RATE_GAME) &&
               (has(self, COVEY_RATE_PLAYER) || has(self, COVEY_RATE_TEAM));
    }
}

/* Two columns of one title, as in Team, Score, Team, Score, go to the roles `first` and the next
 * unless those have columns. */
static void deal_twins(const row_reader *in, layout *self, covey_rate_role role,
                       covey_rate_role first, bool reversed) {
    size_t one, other;
    if (self->twin[role] == NO_COLUMN || has(self, first) || has(self, first + 1) ||
        self->format->columns[first] || self->format->columns[first + 1] ||
        rows_find_twins(in, roles[role].titles, &one, &other) != 2)
        return;
    self->column[first + reversed] = one;
    self->column[first + !reversed] = other;
    self->column[role] = NO_COLUMN;
}

static void deal_all_twins(const row_reader *in, layout *self, layout_shape shape) {
    if (shape == ROW_PER_PLAYER) return;
    deal_twins(in, self, COVEY_RATE_PLAYER, COVEY_RATE_FIRST, false);
    deal_twins(in, self, COVEY_RATE_TEAM, COVEY_RATE_FIRST, false);
    const size_t *sides = &self->column[layout_first_side(shape)];
    deal_twins(in, self, COVEY_RATE_SCORE,
               shape == HOME_AND_AWAY ? COVEY_RATE_HOME_SCORE : COVEY_RATE_FIRST_SCORE,
               sides[0] > sides[1]);
}

/* A title may stand twice as long as it is not needed. */
static covey_status refuse_twins(const row_reader *in, const layout *self) {
    for (int role = 0; role < COVEY_RATE_ROLES; role++)
        if (has(self, role) && self->twin[role] != NO_COLUMN)
            return BAD_DATA("columns %zu and %zu are both titled \"%.60s\"; give --%s and a number",
                            self->column[role] + 1, self->twin[role] + 1,
                            rows_title(in, self->twin[role]), roles[role].name);
    return COVEY_OK;
}

/* Keeps one way to tell who won: one that the user named, or else the first that is there. */
static bool choose_outcome(layout *self) {
    static const covey_rate_role ways[][2] = {{COVEY_RATE_HOME_SCORE, COVEY_RATE_AWAY_SCORE},
                                              {COVEY_RATE_FIRST_SCORE, COVEY_RATE_SECOND_SCORE},
                                              {COVEY_RATE_PLACE, COVEY_RATE_PLACE},
                                              {COVEY_RATE_RESULT, COVEY_RATE_RESULT},
                                              {COVEY_RATE_WINNER, COVEY_RATE_WINNER},
                                              {COVEY_RATE_SCORE, COVEY_RATE_SCORE}};
    enum { WAYS = sizeof ways / sizeof *ways };
    if (self->shape == WINNER_AND_LOSER) return true;
    size_t chosen = WAYS;
    for (size_t i = 0; i < WAYS; i++) {
        bool named = is_given(self, ways[i][0]) || is_given(self, ways[i][1]);
        if (has(self, ways[i][0]) && has(self, ways[i][1]) && (named || chosen == WAYS)) chosen = i;
    }
    for (size_t i = 0; i < WAYS; i++)
        if (i != chosen) self->column[ways[i][0]] = self->column[ways[i][1]] = NO_COLUMN;
    return chosen < WAYS || self->format->purpose == COVEY_RATE_FIXTURES;
}

/* Drops the roles that the shape lacks. Fails if the user named one of them. */
static bool narrow(layout *self, layout_shape shape) {
    self->shape = shape;
    for (int role = 0; role < COVEY_RATE_ROLES; role++) {
        if (roles[role].shapes & 1U << shape) continue;
        if (is_given(self, role)) return false;
        self->column[role] = NO_COLUMN;
    }
    return has_sides(self, shape);
}

covey_status layout_find(const row_reader *in, void *context) {
    layout *self = context;
    self->year = self->month = NO_COLUMN;
    COVEY_TRY(find_columns(in, self));
    const char *problem =
        "no columns name the sides; give --winner and --loser, --home and --away, "
        "--first and --second, or --game and --player";
    for (layout_shape shape = 0; shape <= ROW_PER_PLAYER; shape++) {
        layout tried = *self;
        deal_all_twins(in, &tried, shape);
        if (!narrow(&tried, shape)) continue;
        if (choose_outcome(&tried)) {
            *self = tried;
            COVEY_TRY(refuse_twins(in, self));
            COVEY_TRY(find_time(in, self));
            return find_year(in, self);
        }
        problem = shape == HOME_AND_AWAY ? "no column tells who won; give --home-score and "
                                           "--away-score, or --result"
                  : shape == TWO_SIDES
                      ? "no column tells who won; give --first-score and "
                        "--second-score, or --result"
                      : "no column tells who won; give --place, --score or --result";
    }
    return rows_refuse_header(in, problem);
}
