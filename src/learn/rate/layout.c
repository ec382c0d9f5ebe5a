#include "learn/rate/layout.h"

#include "data/date.h"
#include "data/stream.h"
#include "data/words.h"
#include "learn/rate/format.h"

#include <string.h>

enum {
    HOME = 1 << HOME_AND_AWAY,
    WINNER = 1 << WINNER_AND_LOSER,
    SIDES = 1 << TWO_SIDES,
    PLAYERS = 1 << ROW_PER_PLAYER
};

#define YEAR_TITLES "year yr season jahr saison année annee año anno temporada"

static const struct role {
    unsigned shapes;
    const char *titles; /* likeliest first */
} roles[COVEY_RATE_ROLES] = {
    [COVEY_RATE_TIME] = {HOME | WINNER | SIDES | PLAYERS,
                         "date datetime timestamp matchdate gamedate tourneydate playedat"},
    [COVEY_RATE_WINNER] = {HOME | WINNER | SIDES,
                           "winner winnername winners winningteam winningplayer winnerid wteamid"},
    [COVEY_RATE_LOSER] = {WINNER, "loser losername losers losingteam losingplayer loserid lteamid"},
    [COVEY_RATE_DRAW] = {WINNER, "draw isdraw drawn tie istie tied"},
    [COVEY_RATE_HOME] = {HOME, "hometeam home homeplayer homename hometeamname hometeamid "
                               "homeneutral"},
    [COVEY_RATE_AWAY] = {HOME, "awayteam away awayplayer awayname awayteamname awayteamid visitor "
                               "visitorteam visitingteam visitorneutral visitors road roadteam"},
    [COVEY_RATE_HOME_SCORE] = {HOME,
                               "homescore homegoals homepoints homepts hometeamscore hometeamgoals "
                               "scorehome fthg hg hgoal ptshome"},
    [COVEY_RATE_AWAY_SCORE] =
        {HOME, "awayscore awaygoals awaypoints awaypts awayteamscore awayteamgoals "
               "scoreaway visitorscore visitorpoints visitorpts ftag ag vgoal ptsaway"},
    [COVEY_RATE_NEUTRAL] = {HOME, "neutral isneutral neutralvenue neutralsite neutralground"},
    [COVEY_RATE_FIRST] = {SIDES,
                          "player1 team1 playera teama white whiteplayer whiteid first p1 modela"},
    [COVEY_RATE_SECOND] =
        {SIDES, "player2 team2 playerb teamb black blackplayer blackid second p2 modelb"},
    [COVEY_RATE_FIRST_SCORE] = {WINNER | SIDES,
                                "score1 scorea player1score team1score goals1 points1 firstscore "
                                "winnerscore"},
    [COVEY_RATE_SECOND_SCORE] = {WINNER | SIDES,
                                 "score2 scoreb player2score team2score goals2 points2 secondscore "
                                 "loserscore"},
    [COVEY_RATE_RESULT] = {HOME | WINNER | SIDES | PLAYERS, "result outcome ftr ft"},
    [COVEY_RATE_GAME] = {PLAYERS,
                         "gameid matchid raceid eventid contestid game match race event contest"},
    [COVEY_RATE_PLAYER] = {PLAYERS,
                           "player playername playerid participant competitor athlete driver "
                           "driverid name"},
    [COVEY_RATE_TEAM] = {PLAYERS, "team side teamid teamname"},
    [COVEY_RATE_PLACE] = {PLAYERS, "place placing placement rank finish position pos"},
    [COVEY_RATE_SCORE] = {HOME | WINNER | SIDES | PLAYERS, "score points goals pts"},
    [COVEY_RATE_WEIGHT] = {PLAYERS, "weight"},
    [COVEY_RATE_AT_HOME] = {PLAYERS, "athome ishome home"},
    [COVEY_RATE_STATUS] = {HOME | WINNER | SIDES,
                           "status matchstatus gamestatus termination comment notes"},
};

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
    return rows_refuse_header(in, "there is no column \"%.60s\" for %s", given, ROLE(role));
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
        return BAD_DATA("line %zu may be a header or a game; give %s or %s", in->titles.line,
                        SETTING_OF(covey_table_options, header, "yes"),
                        SETTING_OF(covey_table_options, header, "no"));
    return COVEY_OK;
}

/* The first cell of the column that is not missing, or "". */
static const char *first_cell(const row_reader *in, size_t column) {
    for (size_t row = 0; row < in->sample_count; row++) {
        double unused;
        const char *text = table_cell(&in->sample[row], column);
        if (rows_text_value(in, text, &unused) != CELL_MISSING) return text;
    }
    return "";
}

static bool is_number(const row_reader *in, const char *text, double *value) {
    return rows_text_value(in, text, value) == CELL_NUMBER;
}

static bool is_date(const char *text) {
    double days;
    return date_read(&(date_reader){0}, text, &days) != DATE_INVALID;
}

bool is_year_title(const char *title) { return find_word(YEAR_TITLES, title); }

bool layout_has_seasons(const row_reader *in, size_t column) {
    double year;
    return read_season(first_cell(in, column), &year);
}

/* Digits alone may as well be an id. */
static bool has_dates(const row_reader *in, size_t column) {
    double number;
    const char *text = first_cell(in, column);
    return !is_number(in, text, &number) && is_date(text) && !read_season(text, &number);
}

static bool is_used(const layout *self, size_t column) {
    for (int role = 0; role < COVEY_RATE_ROLES; role++)
        if (self->column[role] == column) return true;
    return false;
}

/* Numbers that are all dates such as 20221130, or all Unix times under a title like created_at. */
static bool may_have_dates(const row_reader *in, size_t column) {
    const char *title = rows_title(in, column);
    const size_t length = strlen(title);
    const bool titled =
        strcasestr(title, "date") || strcasestr(title, "time") ||
        (length > 3 && (!strcmp(title + length - 3, "_at") || !strcmp(title + length - 2, "At")));
    for (size_t row = 0; row < in->sample_count; row++) {
        double value;
        char digits[NUMBER_TEXT_BYTES];
        if (!is_number(in, table_cell(&in->sample[row], column), &value)) return false;
        snprintf(digits, sizeof digits, "%08.0f", value);
        if (!is_date(digits) && !(titled && value >= 1e8)) return false;
    }
    return in->sample_count;
}

/* Days and periods may start again each year, and would then put the games in a wrong order. */
static covey_status find_year(const row_reader *in, layout *self) {
    size_t time = self->column[COVEY_RATE_TIME], year, month, twin;
    const char *title = rows_title(in, time);
    if (self->format->date_format || has_dates(in, time)) return COVEY_OK;
    rows_find_twins(in, YEAR_TITLES, &year, &twin);
    rows_find_twins(in, "month", &month, &twin);
    const bool is_day = find_word("day", title), given = is_given(self, COVEY_RATE_TIME);
    if (month != NO_COLUMN && find_word("year yr", rows_title(in, year)) &&
        (is_day || (time == year && !given))) {
        self->year = year;
        self->month = month;
        self->day = is_day ? time : NO_COLUMN;
        return COVEY_OK;
    }
    size_t longer = month != NO_COLUMN ? month : year;
    if (longer == NO_COLUMN || given || !find_word("day period", title)) return COVEY_OK;
    return BAD_DATA("\"%.40s\" may start again with each \"%.40s\"; give %s if it runs on, or %s "
                    "to take the games in the rows' order",
                    title, rows_title(in, longer), DATE_FORMAT("number"),
                    ROLE_SET_TO(COVEY_RATE_TIME, "none"));
}

/* Reading a dated history as undated would give a wrong answer that looks right. */
static covey_status find_time(const row_reader *in, layout *self) {
    size_t *time = &self->column[COVEY_RATE_TIME];
    if (is_settled(self, COVEY_RATE_TIME) || *time != NO_COLUMN) return COVEY_OK;
    for (size_t column = 0; column < in->columns.width; column++) {
        if (is_used(self, column) && column != self->column[COVEY_RATE_GAME]) continue;
        if (!has_dates(in, column)) continue;
        if (*time != NO_COLUMN)
            return BAD_DATA("columns %zu and %zu both hold dates; choose with %s", *time + 1,
                            column + 1, ROLE(COVEY_RATE_TIME));
        *time = column;
    }
    /* Beside a player's place, "time" is more likely how long they took. */
    const char *titles = self->shape == ROW_PER_PLAYER ? "day period" : "time day period";
    if (*time == NO_COLUMN) COVEY_TRY(rows_find_column(in, titles, time));
    for (size_t column = 0; *time == NO_COLUMN && column < in->columns.width; column++) {
        if (is_used(self, column) || !may_have_dates(in, column)) continue;
        char number[NUMBER_TEXT_BYTES];
        snprintf(number, sizeof number, "%zu", column + 1);
        return BAD_DATA("column %s (%.60s) may hold dates; give %s or %s", number,
                        rows_title(in, column), ROLE_SET_TO(COVEY_RATE_TIME, number),
                        ROLE_SET_TO(COVEY_RATE_TIME, "none"));
    }
    return *time != NO_COLUMN ? COVEY_OK : rows_find_column(in, YEAR_TITLES, time);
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
        if (has(self, role) && self->twin[role] != NO_COLUMN && role != COVEY_RATE_STATUS)
            return BAD_DATA("columns %zu and %zu are both titled \"%.60s\"; give %s and a number",
                            self->column[role] + 1, self->twin[role] + 1,
                            rows_title(in, self->twin[role]), ROLE(role));
    return COVEY_OK;
}

/* One side's score that is given alone, in a column of such cells as 2-1 or W, tells the result. */
static void take_lone_score(const row_reader *in, layout *self) {
    for (covey_rate_role role = COVEY_RATE_HOME_SCORE; role <= COVEY_RATE_AWAY_SCORE; role++) {
        const covey_rate_role other = COVEY_RATE_HOME_SCORE + COVEY_RATE_AWAY_SCORE - role;
        const size_t column = self->column[role];
        const char *title = rows_title(in, column);
        double number;
        if (!is_given(self, role) || has(self, other) ||
            (is_number(in, first_cell(in, column), &number) &&
             !find_word(roles[COVEY_RATE_RESULT].titles, title) &&
             !find_word(roles[COVEY_RATE_WINNER].titles, title)))
            continue;
        self->view = role == COVEY_RATE_HOME_SCORE ? OF_HOME_SIDE : OF_AWAY_SIDE;
        self->column[COVEY_RATE_RESULT] = self->column[COVEY_RATE_WINNER] = NO_COLUMN;
        self->column[COVEY_RATE_SCORE] = NO_COLUMN;
        self->lone_score = column;
    }
}

static bool has_cell(const row_reader *in, size_t column, const char *words) {
    for (size_t row = 0; row < in->sample_count; row++)
        if (find_word(words, table_cell(&in->sample[row], column))) return true;
    return false;
}

/* American tables list the visitor first and its score too; sorted titles list only it first. */
static result_view find_view(const row_reader *in, const layout *self) {
    if (self->shape != HOME_AND_AWAY)
        return has(self, COVEY_RATE_WINNER) ? OF_WINNER : OF_FIRST_SIDE;
    if (has_cell(in, layout_verdict(self), "x") && !has_cell(in, layout_verdict(self), "0 00"))
        return OF_POOLS;
    return self->column[COVEY_RATE_AWAY] < self->column[COVEY_RATE_HOME] ? OF_EITHER_SIDE
                                                                         : OF_HOME_SIDE;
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
    if (self->shape == WINNER_AND_LOSER || self->lone_score != NO_COLUMN) return true;
    size_t chosen = WAYS;
    for (size_t i = 0; i < WAYS; i++) {
        bool named = is_given(self, ways[i][0]) || is_given(self, ways[i][1]);
        if (has(self, ways[i][0]) && has(self, ways[i][1]) && (named || chosen == WAYS)) chosen = i;
    }
    /* Beside a winner's name or a result, the score may show a walkover. */
    const bool by_verdict =
        chosen < WAYS && (*ways[chosen] == COVEY_RATE_WINNER || *ways[chosen] == COVEY_RATE_RESULT);
    if (by_verdict && self->shape != ROW_PER_PLAYER && !has(self, COVEY_RATE_STATUS) &&
        !is_settled(self, COVEY_RATE_STATUS))
        self->column[COVEY_RATE_STATUS] = self->column[COVEY_RATE_SCORE];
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

static covey_status refuse_layout(const row_reader *in, const layout_shape *with_sides) {
    if (!with_sides)
        return rows_refuse_header(
            in, "no columns name the sides; give %s and %s, %s and %s, %s and %s, or %s and %s",
            ROLE(COVEY_RATE_WINNER), ROLE(COVEY_RATE_LOSER), ROLE(COVEY_RATE_HOME),
            ROLE(COVEY_RATE_AWAY), ROLE(COVEY_RATE_FIRST), ROLE(COVEY_RATE_SECOND),
            ROLE(COVEY_RATE_GAME), ROLE(COVEY_RATE_PLAYER));
    if (*with_sides == ROW_PER_PLAYER)
        return rows_refuse_header(in, "no column tells who won; give %s, %s or %s",
                                  ROLE(COVEY_RATE_PLACE), ROLE(COVEY_RATE_SCORE),
                                  ROLE(COVEY_RATE_RESULT));
    const covey_rate_role score =
        *with_sides == HOME_AND_AWAY ? COVEY_RATE_HOME_SCORE : COVEY_RATE_FIRST_SCORE;
    return rows_refuse_header(in, "no column tells who won; give %s and %s, or %s", ROLE(score),
                              ROLE(score + 1), ROLE(COVEY_RATE_RESULT));
}

covey_status layout_find(const row_reader *in, void *context) {
    layout *self = context;
    self->year = self->month = self->day = self->lone_score = NO_COLUMN;
    COVEY_TRY(find_columns(in, self));
    layout_shape nearest = 0;
    bool any_sides = false;
    for (layout_shape shape = 0; shape <= ROW_PER_PLAYER; shape++) {
        layout tried = *self;
        deal_all_twins(in, &tried, shape);
        if (!narrow(&tried, shape)) continue;
        take_lone_score(in, &tried);
        if (choose_outcome(&tried)) {
            *self = tried;
            if (self->lone_score == NO_COLUMN) self->view = find_view(in, self);
            COVEY_TRY(refuse_twins(in, self));
            COVEY_TRY(find_time(in, self));
            return find_year(in, self);
        }
        nearest = shape;
        any_sides = true;
    }
    return refuse_layout(in, any_sides ? &nearest : NULL);
}

size_t layout_verdict(const layout *self) {
    return self->lone_score != NO_COLUMN  ? self->lone_score
           : has(self, COVEY_RATE_WINNER) ? self->column[COVEY_RATE_WINNER]
           : has(self, COVEY_RATE_SCORE)  ? self->column[COVEY_RATE_SCORE]
                                          : self->column[COVEY_RATE_RESULT];
}
