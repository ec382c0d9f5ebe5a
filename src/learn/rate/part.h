/* One rank's part of a history: a stretch of time, and the players who played in it.
 *
 * A player's skills form a chain through time. Where a chain crosses from one rank to a later one,
 * one Gaussian passes each way, so the traffic grows with the players and not with the games. */
#ifndef COVEY_RATE_PART_H
#define COVEY_RATE_PART_H

#include "learn/rate/games.h"
#include "learn/rate/model.h"

#include <covey/exchange.h>

typedef struct rate_part {
    covey_group *group;
    int rank;
    int working_ranks; /* the rest have no games */
    size_t pools, largest_game;
    bool any_home; /* on any rank */

    appearance *appearances; /* with this rank's own numbers for players */
    size_t appearance_count, game_count, player_count;
    uint32_t *global_player;
    player_facts *facts;

    /* By player, the messages that cross the part's two ends. */
    gaussian *from_earlier, *to_later, *from_later, *to_earlier;
    /* Each holds the crossings whose earlier (or later) rank is even (0) or odd (1). */
    covey_exchange *by_earlier[2], *by_later[2];
} rate_part;

/* Collective. `games` and `facts` are read on rank 0. Call rate_part_free even after a failure. */
covey_status rate_part_create(covey_group *group, const covey_rate_games *games,
                              const player_facts *facts, rate_part *part);
void rate_part_free(rate_part *part);

/* What a pass over the part found. */
typedef struct estimates {
    skill *latest; /* by player */
    skill *all;    /* by appearance, or NULL if not wanted */
    moments home;
    double newcomer_mean, log_evidence;
} estimates;

/* Collective. The online filter: one pass, in which the ranks take turns. Each calls `meanwhile`,
 * unless it is NULL, at a time when it would otherwise wait. Fills part->from_earlier, and with a
 * rookie gap puts each newcomer's prior in part->facts. */
covey_status rate_filter(rate_part *part, const scaled_model *model, estimates *found,
                         void (*meanwhile)(void *), void *argument);

/* Collective. Sets *stop on every rank if any was interrupted. */
covey_status rate_poll_interrupt(const rate_part *part, const covey_rate_options *options,
                                 bool *stop);

#endif
