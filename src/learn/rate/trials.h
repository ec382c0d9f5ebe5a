/* The filter's evidence for several models at once, one in each lane of a vector. */
#ifndef COVEY_RATE_TRIALS_H
#define COVEY_RATE_TRIALS_H

#include "learn/rate/start.h"

enum { TRIALS = 8 };

typedef struct trial_beliefs {
    double mean[TRIALS], variance[TRIALS];
} trial_beliefs;

typedef struct trial_messages {
    double pi[TRIALS], tau[TRIALS];
} trial_messages;

typedef struct trial_tier {
    trial_messages own, from_above, from_below;
} trial_tier;

/* In units of beta. Trials past `count` may be run too, so they must hold sound values. */
typedef struct trials {
    const rate_start *start;
    size_t count;
    double drift[TRIALS], margin[TRIALS], rookie_gap[TRIALS], reversion[TRIALS];
    scaled_model first; /* of the trials; all have a rookie gap or reversion if it has */

    /* Room for a race. */
    game_room rooms[TRIALS];
    trial_tier *tiers;

    /* A pass moves these on. */
    trial_beliefs *skills; /* by player */
    trial_beliefs home;
    double newcomer_mean[TRIALS], log_evidence[TRIALS];
} trials;

/* Call trials_free even after a failure. */
covey_status trials_create(const rate_start *start, trials *all);
void trials_free(trials *all);

/* Goes back to before the first game, with these models. */
void trials_restart(trials *all, const covey_rate_model models[TRIALS], size_t count);

/* Takes whole games in order, and adds to the evidence. It differs from rate_filter only in that
 * the home advantage is held for a few games at a time, which lets the CPU overlap them. */
typedef void trials_fn(trials *all, const appearance *games, const appearance *end);
trials_fn trials_run;

#endif
