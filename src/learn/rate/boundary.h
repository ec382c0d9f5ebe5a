/* The messages between ranks, while smoothing.
 *
 * Neighbouring ranks sweep in opposite directions, so they reach their common boundary together and
 * trade fresh messages. News would still cross only one rank per sweep, so between sweeps each rank
 * relays it, by a linear model of its own stretch of each chain. At the fixed point there is no
 * news, so the model's errors cost only time. */
#ifndef COVEY_RATE_BOUNDARY_H
#define COVEY_RATE_BOUNDARY_H

#include "learn/rate/part.h"

/* One direction of one chain: what leaves the part is about own + gain * what enters it. */
typedef struct passage {
    gaussian own;
    double gain, former_mean;
} passage;

typedef struct boundary {
    rate_part *part;
    int hops;                /* of relaying, after each sweep */
    double *former_means[2]; /* of the messages that enter; [0] backward, [1] forward */
    passage *passages[2];
    double *drifts; /* by player, over the part */
} boundary;

/* Call boundary_free even after a failure. */
covey_status boundary_create(rate_part *part, double drift, boundary *self);
void boundary_free(boundary *self);

/* Takes note of what a sweep has just brought to the part's end. */
void boundary_note_sweep(boundary *self, bool forward);

/* Collective. After ranks of this parity have swept forward, and the others backward. */
covey_status boundary_exchange(boundary *self, int parity);

/* Does to these messages what a sweep does to those in the schedule. */
void boundary_move(boundary *self, const double *shift, bool extrapolate, double momentum);

/* Moves a message's mean on by a share of its step since *former_mean. */
static inline void extrapolate_mean(gaussian *message, double *former_mean, double momentum) {
    double mean = message->tau / (message->pi + 1e-300);
    message->tau = message->pi * (mean + momentum * (mean - *former_mean));
    *former_mean = mean;
}

#endif
