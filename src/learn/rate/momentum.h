/* How far to extrapolate, and how often: Nesterov's method with restarts.
 *
 * That method suits an iteration whose errors shrink without swinging. Stale messages between ranks
 * can make some swing; but those die fast, so extrapolating only every few iterations is safe. The
 * stride doubles whenever the errors grow or stall, and in the limit these are plain sweeps. */
#ifndef COVEY_RATE_MOMENTUM_H
#define COVEY_RATE_MOMENTUM_H

#include <stdbool.h>

typedef struct momentum {
    int stride;   /* iterations in a step */
    double share; /* of the last step, to add before the next */

    int steps, run; /* in all, and since the last restart */
    bool needed;    /* plain steps have stopped shrinking fast */
    int stalls;
    double speed;
    double build_up;     /* a steady push has grown into a step this many times as long */
    double least_push;   /* of the speeds over that, in this run; it falls if all is well */
    double least_change; /* of any step without momentum, at this stride */
} momentum;

momentum momentum_start(int stride);

/* After a step, in which the marginals' moves had this largest size and this root sum of squares.
 */
void momentum_update(momentum *self, double change, double speed);

#endif
