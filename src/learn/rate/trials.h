/* The filter's evidence for several models at once, one in each lane of a vector. */
#ifndef COVEY_RATE_TRIALS_H
#define COVEY_RATE_TRIALS_H

#include "learn/rate/game.h"

enum { TRIALS = 8 };

typedef struct trial_beliefs {
    double mean[TRIALS], variance[TRIALS];
} trial_beliefs;

/* In units of beta. Trials past `count` may be run too, so they must hold sound values. */
typedef struct trials {
    size_t count;
    double drift[TRIALS], margin[TRIALS];
    trial_beliefs *skills; /* by player; a pass moves them on */
    trial_beliefs home;    /* likewise */
    double log_evidence[TRIALS];
    game_room *room; /* for games of three or more sides */
} trials;

/* Takes whole games in order, and adds to the evidence. It differs from rate_filter only in that
 * the home advantage is held for a few games at a time, which lets the CPU overlap them. */
typedef void trials_fn(trials *all, const appearance *games, const appearance *end);

#endif
