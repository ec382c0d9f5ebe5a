/* Where a fit starts: the options, earlier ratings and priors, brought together on rank 0. */
#ifndef COVEY_RATE_START_H
#define COVEY_RATE_START_H

#include "learn/rate/games.h"
#include "learn/rate/model.h"

typedef struct rate_start {
    const covey_rate_games *games;    /* to fit: the caller's, or `joined` */
    covey_rate_games *joined;         /* a short history that was kept, and the caller's after it */
    const covey_rate_result *earlier; /* whose ratings the fit goes on from; NULL with `joined` */
    /* Those with an earlier rating or a prior, whose names are borrowed; and each one's number in
     * the games, or NO_PLAYER if they play in none. */
    covey_rate_player *known;
    uint32_t *known_numbers;
    size_t known_count;
    player_facts *facts; /* by player */

    covey_rate_model model; /* NAN only where it is yet to be tuned */
    unsigned tune;
    lore so_far;
    covey_rate_recent recent;
    double span; /* the longest time that a skill drifts for */
} rate_start;

/* Call rate_start_free even after a failure. */
covey_status rate_start_create(const covey_rate_games *games, const covey_rate_options *options,
                               rate_start *self);
void rate_start_free(rate_start *self);

#endif
