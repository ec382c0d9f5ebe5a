/* What a result remembers of its games, for an update.
 *
 * Ratings sum up a long history well. A short one has not yet settled the model's settings, so it
 * is kept whole, and an update fits it again with the new games. */
#ifndef COVEY_RATE_PAST_H
#define COVEY_RATE_PAST_H

#include "learn/rate/start.h"

enum { MAX_KEPT_APPEARANCES = 20000 };

typedef struct game_list {
    roster players;
    appearance *appearances;
    double *times;
    size_t appearance_count, games;
} game_list;

/* Stands for the games of one time, in any order. */
typedef struct fingerprint {
    uint64_t games, sum;
} fingerprint;

struct covey_rate_past {
    fingerprint latest; /* of the games that the last fit added at the history's last time */

    game_list kept;           /* empty once the history is long */
    covey_rate_prior *priors; /* with which it began; one block with their names */
    size_t prior_count;
    unsigned tuned;
};

/* Sets result->past. `given` are the games that the fit added. */
covey_status past_create(const rate_start *start, const covey_rate_games *given,
                         covey_rate_result *result);
void past_free(covey_rate_past *past);

/* The players' skills as priors, in one block with their names, for free(). */
covey_status priors_of(const covey_rate_player *players, size_t count, covey_rate_prior **priors);

/* Refuses games that run on another clock than `earlier`, or that it may have counted already. */
covey_status past_check_new(const covey_rate_result *earlier, const covey_rate_games *games);

/* The kept games and then the new ones, as one history. */
covey_status past_join(const covey_rate_past *past, const covey_rate_games *games,
                       covey_rate_games **joined);

#endif
