#include "learn/rate/momentum.h"

#include <math.h>

enum {
    PLAIN_STEPS = 3, /* until the stored messages have a step behind them */
    MAX_STRIDE = 64,
    MAX_STALLS = 3,
    MAX_GROWTH = 2
};

static const double FAST_ENOUGH = 0.45; /* a step over the one before */

momentum momentum_start(int stride) {
    return (momentum){.stride = stride, .build_up = 1, .least_change = INFINITY};
}

void momentum_update(momentum *self, double change, double speed) {
    /* A step shorter than its momentum alone means that the sweeps now push against it. */
    bool restart = speed < self->share * self->speed;
    self->needed |= ++self->steps >= PLAIN_STEPS && speed > FAST_ENOUGH * self->speed;
    if (!self->run && self->needed) {
        self->stalls = change < 0.9 * self->least_change ? 0 : self->stalls + 1;
        self->least_change = fmin(self->least_change, change);
    }
    double push = speed / self->build_up;
    self->least_push = self->run ? fmin(self->least_push, push) : push;
    if (self->stalls >= MAX_STALLS || push > MAX_GROWTH * self->least_push) {
        if (self->stride < MAX_STRIDE) self->stride *= 2;
        self->least_change = INFINITY;
        self->stalls = 0;
        restart = true;
    }
    self->speed = speed;
    self->run = restart || !self->needed ? 0 : self->run + 1;
    self->share = self->run / (self->run + 3.0);
    self->build_up = 1 + self->share * self->build_up;
}
