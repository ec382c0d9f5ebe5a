/* Skill through time, from a history of results, by expectation propagation. Link with
 * libcovey-learn; docs/rate.md has the model.
 *
 * covey_rate_fit alone is collective. Games, priors and ratings go in and out on rank 0. */
#ifndef COVEY_RATE_H
#define COVEY_RATE_H

#include <covey/data.h>
#include <signal.h>

enum {
    COVEY_RATE_MAX_GAME_PLAYERS = 60000,
    COVEY_RATE_MAX_APPEARANCES = 2000000000, /* of players in games, in one history */
    COVEY_RATE_MAX_NAME_BYTES = 1000,
    COVEY_RATE_TIME_BYTES = 32,
    COVEY_RATE_SETTINGS_BYTES = 640,
    COVEY_RATE_CAUTION = 3 /* the sigmas that a rating lies below the mean */
};

/* Checked games, which never change. They serve any number of fits. */
typedef struct covey_rate_games covey_rate_games;

typedef enum covey_rate_clock {
    COVEY_RATE_NO_TIMES, /* one unit of time passes between a player's games */
    COVEY_RATE_NUMBERS,  /* in any unit */
    COVEY_RATE_DATES     /* days since 1970-01-01 */
} covey_rate_clock;

typedef enum covey_rate_purpose {
    COVEY_RATE_HISTORY, /* to fit; games without a result are left out */
    COVEY_RATE_FIXTURES /* to predict; they need no result */
} covey_rate_purpose;

typedef struct covey_rate_side {
    const char *const *players;
    size_t player_count;
    double place;          /* lower is better and equal is a tie; NAN on all sides: not played */
    const double *weights; /* each player's share of the game; NULL means 1 */
    bool home;             /* at most one side of a game */
} covey_rate_side;

typedef struct covey_rate_game {
    const covey_rate_side *sides;
    size_t side_count;
    double time;
} covey_rate_game;

/* Copies games that are in memory, in any order of time. Names are taken exactly. */
COVEY_API covey_status covey_rate_games_create(const covey_rate_game *list, size_t count,
                                               covey_rate_clock clock, covey_rate_purpose purpose,
                                               covey_rate_games **games);

/* What a table's column holds. A row is a game (winner and loser, or two sides with scores or a
 * result) or one player's part in a game (game, player, and a place, score or result). */
typedef enum covey_rate_role {
    COVEY_RATE_TIME,
    COVEY_RATE_WINNER,
    COVEY_RATE_LOSER,
    COVEY_RATE_DRAW,
    COVEY_RATE_HOME,
    COVEY_RATE_AWAY,
    COVEY_RATE_HOME_SCORE,
    COVEY_RATE_AWAY_SCORE,
    COVEY_RATE_NEUTRAL,
    COVEY_RATE_FIRST, /* like home and away, without an advantage */
    COVEY_RATE_SECOND,
    COVEY_RATE_FIRST_SCORE, /* or the winner's */
    COVEY_RATE_SECOND_SCORE,
    COVEY_RATE_RESULT,
    COVEY_RATE_GAME,
    COVEY_RATE_PLAYER,
    COVEY_RATE_TEAM,
    COVEY_RATE_PLACE,
    COVEY_RATE_SCORE,
    COVEY_RATE_WEIGHT,
    COVEY_RATE_AT_HOME,
    COVEY_RATE_STATUS, /* may say that a game was not played */
    COVEY_RATE_ROLES
} covey_rate_role;

/* As the command's option spells it, such as "home-score"; NULL for a value past the last. */
COVEY_API const char *covey_rate_role_name(int role);

/* What to do with names that differ only in case, width, spacing or a final full stop. */
typedef enum covey_rate_spelling {
    COVEY_RATE_REFUSE_ALIKE,
    COVEY_RATE_MERGE_ALIKE, /* under the first spelling */
    COVEY_RATE_KEEP_ALIKE
} covey_rate_spelling;

/* All zeros, or NULL, reads a history and tells the rest from the table. */
typedef struct covey_rate_format {
    covey_rate_purpose purpose;
    /* By role: a column's title, its number from 1, or "none". NULL looks for the usual titles. */
    const char *columns[COVEY_RATE_ROLES];
    const char *date_format;    /* "dmy", "mdy", "ymd", "number", or a pattern for strptime */
    const char *team_separator; /* parts the players in one cell, as "+" does in Ann+Bo */
    covey_rate_spelling spelling;
    covey_table_options table; /* for files */
    bool skip_self_play;       /* a row with one name on both sides counts as not played */
    bool may_be_empty;         /* as an update may; otherwise a table of no games is refused */
} covey_rate_format;

/* Reads a table of games or a PGN file, as docs/rate.md describes. */
COVEY_API covey_status covey_rate_games_read(const char *path, const covey_rate_format *format,
                                             covey_rate_games **games);

/* The games of several files as one history. Each file's columns are found by its own header. */
COVEY_API covey_status covey_rate_games_read_files(const char *const *paths, size_t count,
                                                   const covey_rate_format *format,
                                                   covey_rate_games **games);

typedef enum covey_rate_values {
    COVEY_RATE_TEXT,  /* const char *, read as a file's cell is; NULL is missing */
    COVEY_RATE_CODES, /* int64_t, an index into `levels`; below 0 is missing */
    COVEY_RATE_I64,   /* int64_t; also for true and false */
    COVEY_RATE_F64,   /* double; NAN is missing */
    COVEY_RATE_DAYS   /* double, days since 1970-01-01; NAN is missing */
} covey_rate_values;

typedef struct covey_rate_column {
    const char *title;
    covey_rate_values type;
    const void *values; /* one per row, packed */
    const char *const *levels;
    size_t level_count;
} covey_rate_column;

typedef struct covey_rate_table {
    const covey_rate_column *columns;
    size_t column_count, rows;
} covey_rate_table;

/* Reads a table in memory by the same rules as a file. Nothing of it is kept. */
COVEY_API covey_status covey_rate_games_from_table(const covey_rate_table *table,
                                                   const covey_rate_format *format,
                                                   covey_rate_games **games);

/* NULL is allowed. */
COVEY_API void covey_rate_games_free(covey_rate_games *games);

typedef struct covey_rate_games_info {
    size_t games, players, home_games;
    size_t unplayed;   /* games without a result: left out of a history, kept among fixtures */
    size_t pools;      /* sets of players that no chain of games joins; they cannot be compared */
    double draw_share; /* of the pairs of sides that are next to each other in a result */
    covey_rate_clock clock;
    double first_time, last_time;
    const char *columns[COVEY_RATE_ROLES]; /* the titles of those that were read, or NULL */
    size_t sides;                          /* of all games; twice as many unless some are races */
} covey_rate_games_info;

/* The titles belong to the games. */
COVEY_API covey_rate_games_info covey_rate_describe(const covey_rate_games *games);

/* What is believed of one player before their first game. A sigma of 0 means certainty. */
typedef struct covey_rate_prior {
    const char *player;
    double mean, sigma;
} covey_rate_prior;

/* From a table with the columns player, mean and sigma. `table` may be NULL. The priors and their
 * names are one block, which the caller frees with free(). For earlier ratings,
 * covey_rate_ratings_read does better. */
COVEY_API covey_status covey_rate_priors_read(const char *path, const covey_table_options *table,
                                              covey_rate_prior **priors, size_t *count);

/* All but the means and beta may be NAN, which is unset; see the options' `tune`. */
typedef struct covey_rate_model {
    double mean, sigma;           /* of a new player's skill */
    double beta;                  /* the spread of a performance around the skill */
    double gamma;                 /* the drift of a skill: its variance grows gamma^2 a unit */
    double draw_probability;      /* between equal, known skills */
    double home_mean, home_sigma; /* the home advantage's prior; a sigma of NAN means beta */
    /* The skill that experience adds in all. Above 0, newcomers also keep up with the others. */
    double rookie_gap;
    double reversion; /* the rate at which skills return to the mean; not with a rookie gap */
    double fade; /* a forecast keeps exp(-fade * t) of a lead, t units after the history's end */
    double fade_time; /* after so many units, a lead fades no further */
} covey_rate_model;

enum {
    COVEY_RATE_TUNE_SIGMA = 1,
    COVEY_RATE_TUNE_GAMMA = 2,
    COVEY_RATE_TUNE_DRAWS = 4,
    COVEY_RATE_TUNE_ROOKIES = 8,
    COVEY_RATE_TUNE_REVERSION = 16,
    COVEY_RATE_TUNE_FADE = 32,
    COVEY_RATE_TUNE_UNSET = 64 /* those that are NAN; the last three only if sigma and gamma are */
};

typedef struct covey_rate_progress {
    int iteration; /* 0 while tuning */
    double change, log_evidence;
} covey_rate_progress;

/* Rank 0's options hold for all, but for `interrupt`. */
typedef struct covey_rate_options {
    covey_rate_model model;
    const covey_rate_prior *priors;
    size_t prior_count;
    /* Settings to fit to the games. Unset ones that are not fitted are a sigma of 6 betas, a gamma
     * of 0.03 betas, the history's share of draws, and otherwise 0. */
    unsigned tune;

    bool online; /* filter only: each point of a curve knows the games up to it, and no later */
    bool curves; /* keep every player's curve */
    int max_iterations;
    double tolerance; /* converged when no mean or sigma moves by this many betas, twice running */

    /* Once it is nonzero on any rank, the fit ends with the ratings so far. */
    const volatile sig_atomic_t *interrupt;
    /* Called on rank 0 after each pass over the history. */
    void (*progress)(const covey_rate_progress *progress, void *context);
    void *context;

    /* A result to go on from, or NULL. Settings that are left at their defaults are taken from it,
     * and priors count only for players whom it lacks. */
    const struct covey_rate_result *earlier;
} covey_rate_options;

/* The command's defaults. */
COVEY_API covey_rate_options covey_rate_defaults(void);

/* Refuses what no history could be fitted with. */
COVEY_API covey_status covey_rate_check_options(const covey_rate_options *options);

typedef struct covey_rate_point {
    double time; /* without times, the game's number from 1 */
    double mean, sigma;
} covey_rate_point;

typedef struct covey_rate_player {
    const char *name;
    double mean, sigma; /* at their last game; the prior, if they have played none */
    double last_time;   /* NAN likewise */
    size_t games;
    const covey_rate_point *curve; /* one point for each time at which they played, if kept */
    size_t curve_length;
    double rating; /* the mean less three sigmas, after drifting to the end of the history */
} covey_rate_player;

/* How the last years differ from the whole history. It is fitted along with the fade, and counts in
 * forecasts only. The first two are 0 if they do not clearly differ. */
typedef struct covey_rate_recent {
    double home_change;      /* to add to the home advantage */
    double draw_probability; /* in place of the model's */
    double games; /* that those years had; updates follow the home advantage over as many */
} covey_rate_recent;

/* What an update needs to know of the games so far. */
typedef struct covey_rate_past covey_rate_past;

/* It does not refer to the games, the priors or an earlier result. */
typedef struct covey_rate_result {
    covey_rate_player *players; /* highest rating first; NULL except on rank 0 */
    size_t player_count;
    covey_rate_point *points; /* all curves, in the players' order */
    size_t point_count;
    covey_rate_model model; /* as used, with defaults filled in and settings tuned */
    covey_rate_clock clock;
    double last_time;
    double home_mean, home_sigma; /* both 0 if no game had a home side */
    double log_evidence;          /* of each result, given the games before it */
    int iterations;
    double change; /* the largest move in the last iteration, in betas */
    bool converged, interrupted;
    size_t games;         /* with those of the earlier result */
    double newcomer_mean; /* by now; it is the model's mean unless there is a rookie gap */
    covey_rate_recent recent;
    covey_rate_past *past; /* NULL except on rank 0, and in ratings from a table */
} covey_rate_result;

/* Collective; `games` is read on rank 0. When one rank fails, all return its status and message.
 * If options.earlier is a fit's result or a state, the games may be NULL or empty. The result is
 * then a copy of it less its curves, and priors or other settings are refused. */
COVEY_API covey_status covey_rate_fit(covey_group *group, const covey_rate_games *games,
                                      const covey_rate_options *options, covey_rate_result *result);

/* Frees what the result holds, and zeroes it. NULL is allowed. */
COVEY_API void covey_rate_result_free(covey_rate_result *result);

/* A state is a result less its curves: all that an update or a forecast needs. It goes to a stream
 * from covey_outputs_open, or to bytes that the caller frees with free(). Bytes that are damaged,
 * or of another kind or a newer version, give COVEY_ERR_DATA. */
COVEY_API covey_status covey_rate_write_state(const covey_rate_result *result, FILE *out);
COVEY_API covey_status covey_rate_load(const char *path, covey_rate_result *result);
COVEY_API covey_status covey_rate_encode(const covey_rate_result *result, void **bytes,
                                         size_t *size);
COVEY_API covey_status covey_rate_decode(const void *bytes, size_t size, covey_rate_result *result);

/* Reads what covey_rate_write_ratings wrote, or any table of priors, to serve as `earlier`. Times
 * and settings that the table lacks are NAN. `table` may be NULL. */
COVEY_API covey_status covey_rate_ratings_read(const char *path, const covey_table_options *table,
                                               covey_rate_result *ratings);

typedef struct covey_rate_forecast {
    double win, draw, loss; /* of the side that is listed first */
} covey_rate_forecast;

/* In a race, which has three or more sides, `win` is the chance of the best performance, and ties
 * are not forecast. */
typedef struct covey_rate_side_forecast {
    size_t game; /* the fixture's index */
    double win, draw;
    double place; /* as expected, from 1; a draw is place 1.5 */
} covey_rate_side_forecast;

typedef struct covey_rate_score {
    size_t played;                /* fixtures that came with a result */
    double log_loss, accuracy;    /* over those, and in a race of its winner; or NAN */
    size_t new_players;           /* whom the ratings lack, and who count as new */
    const char *first_new_player; /* belongs to the fixtures */
} covey_rate_score;

/* Fills one forecast per fixture, in their order. Of `result` it reads the players (without their
 * curves), the model, the times and the home advantage. `score` may be NULL. */
COVEY_API covey_status covey_rate_predict(const covey_rate_result *result,
                                          const covey_rate_games *fixtures,
                                          covey_rate_forecast *forecasts, covey_rate_score *score);

/* The same for each side: covey_rate_describe(fixtures).sides forecasts. A fixture's sides are in
 * the order of its result or, without one, as listed. */
COVEY_API covey_status covey_rate_predict_sides(const covey_rate_result *result,
                                                const covey_rate_games *fixtures,
                                                covey_rate_side_forecast *sides,
                                                covey_rate_score *score);

/* Calls `take` with the name of each of those sides in turn. A team's is its players' names with
 * " + " between them, cut short if it is huge. */
COVEY_API void covey_rate_name_sides(const covey_rate_games *fixtures,
                                     void (*take)(const char *name, void *context), void *context);

/* The cell of the ratings' table that lets it serve as priors: the model, and the home advantage.
 */
COVEY_API void covey_rate_settings_text(const covey_rate_result *result,
                                        char text[COVEY_RATE_SETTINGS_BYTES]);

/* A time as the outputs show it: an ISO 8601 date, or a number. */
COVEY_API void covey_rate_time_text(covey_rate_clock clock, double time,
                                    char text[COVEY_RATE_TIME_BYTES]);

/* These write CSV, for a stream from covey_outputs_open. */
COVEY_API void covey_rate_write_ratings(const covey_rate_result *result, FILE *out);
COVEY_API void covey_rate_write_curves(const covey_rate_result *result, FILE *out);
COVEY_API void covey_rate_write_forecasts(const covey_rate_games *fixtures,
                                          const covey_rate_forecast *forecasts, FILE *out);
COVEY_API void covey_rate_write_side_forecasts(const covey_rate_games *fixtures,
                                               const covey_rate_side_forecast *sides, FILE *out);

#endif
