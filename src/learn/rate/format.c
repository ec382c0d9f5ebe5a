#include "learn/rate/format.h"

#define ROW(...) OPTION(covey_rate_format, __VA_ARGS__)
#define COLUMN(role, its_flag, its_keyword, its_help)                                              \
    ROW(columns[role], .flag = (its_flag), .keyword = (its_keyword), .value = "COLUMN",            \
        .help = (its_help))

const option_row covey_rate_format_table[] = {
    HEADING("Columns, by title or number, or none (default: the usual titles):"),
    COLUMN(COVEY_RATE_TIME, "time", "time", "a date, or a number such as the round"),
    COLUMN(COVEY_RATE_WINNER, "winner", "winner", "a row per game: who won"),
    COLUMN(COVEY_RATE_LOSER, "loser", "loser", "who lost"),
    COLUMN(COVEY_RATE_DRAW, "draw", "draw", "true where those two drew"),
    COLUMN(COVEY_RATE_HOME, "home", "home", "or: the home side"),
    COLUMN(COVEY_RATE_AWAY, "away", "away", "the away side"),
    COLUMN(COVEY_RATE_HOME_SCORE, "home-score", "home_score", "its score, or 2-1 with it first"),
    COLUMN(COVEY_RATE_AWAY_SCORE, "away-score", "away_score", "the same for the away side"),
    COLUMN(COVEY_RATE_NEUTRAL, "neutral", "neutral", "true where nobody was at home"),
    COLUMN(COVEY_RATE_FIRST, "first", "first", "or: one of two sides without a home"),
    COLUMN(COVEY_RATE_SECOND, "second", "second", "the other"),
    COLUMN(COVEY_RATE_FIRST_SCORE, "first-score", "first_score", "the first side's or winner's"),
    COLUMN(COVEY_RATE_SECOND_SCORE, "second-score", "second_score", "the other side's"),
    COLUMN(COVEY_RATE_RESULT, "result", "result", "such as win, draw, 0.5, 2-1 or a name"),
    COLUMN(COVEY_RATE_STATUS, "status", "status", "such as walkover or postponed"),
    COLUMN(COVEY_RATE_GAME, "game", "game", "or a row per player: the game's id"),
    COLUMN(COVEY_RATE_PLAYER, "player", "player", "the player"),
    COLUMN(COVEY_RATE_TEAM, "team", "team", "the same for players on one side"),
    COLUMN(COVEY_RATE_PLACE, "place", "place", "lower is better"),
    COLUMN(COVEY_RATE_SCORE, "score", "score", "higher is better"),
    COLUMN(COVEY_RATE_WEIGHT, "weight", "weight", "the player's share of the game"),
    COLUMN(COVEY_RATE_AT_HOME, "at-home", "at_home", "true for the home side"),
    ROW(date_format, .flag = "date-format", .keyword = "date_format", .value = "FORMAT",
        .help = "dmy, mdy, ymd, number, or as in %d/%m/%y"),
    ROW(team_separator, .flag = "team-separator", .keyword = "team_separator", .value = "TEXT",
        .help = "between the players in one cell"),
    ROW(spelling, .flag = "alike-names", .keyword = "alike_names", .value = "HOW",
        .help = "for names such as Ann and ann",
        WORDS(WORD("refuse", COVEY_RATE_REFUSE_ALIKE), WORD("merge", COVEY_RATE_MERGE_ALIKE),
              WORD("keep", COVEY_RATE_KEEP_ALIKE))),
    ROW(skip_self_play, .flag = "skip-self-play", .keyword = "skip_self_play",
        .help = "leave out rows with one name on both sides"),
    OPTIONS_OF(covey_rate_format, table, covey_table_options),
    {0}};

const option_row *role_option(covey_rate_role role) {
    return covey_option_at(covey_rate_format_table,
                           offsetof(covey_rate_format, columns) + role * sizeof(const char *));
}

const char *covey_rate_role_name(int role) {
    return role >= 0 && role < COVEY_RATE_ROLES ? role_option(role)->flag : NULL;
}
