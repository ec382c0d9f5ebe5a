/* The losses, and their importance-invariant updates (Karampatziakis and Langford): the limit of
 * many small steps on one example, which never overshoots its label. */
#ifndef COVEY_LEARN_LINEAR_LOSS_H
#define COVEY_LEARN_LINEAR_LOSS_H

#include <covey/linear.h>
#include <math.h>

/* Online, logistic and Poisson scores stay within the first; the square of exp() of the second is
 * still a float. */
#define LOGISTIC_RANGE 50.0F
#define POISSON_RANGE 44.0F

static inline float clamped(float value, float least, float most) {
    value = value < least ? least : value;
    return value > most ? most : value;
}

typedef struct loss_point {
    float loss, slope;
    /* Logistic: exp(target * prediction). Poisson: exp(prediction). Expectile: the side's share. */
    float factor;
} loss_point;

/* In 32-bit floats, as in vw: the logistic loss of a sure prediction is 0, and stops the update. */
static inline __attribute__((always_inline)) loss_point loss_at(const covey_linear_task *task,
                                                                float prediction, float target) {
    float error = prediction - target, margin = target * prediction;
    switch (task->loss) {
    case COVEY_LINEAR_LOGISTIC: {
        if (margin < -LOGISTIC_RANGE) return (loss_point){-margin, -target, expf(-LOGISTIC_RANGE)};
        float odds = expf(margin);
        return (loss_point){logf(1 + 1 / odds), -target / (1 + odds), odds};
    }
    case COVEY_LINEAR_HINGE:
        return margin < 1 ? (loss_point){1 - margin, -target, 0} : (loss_point){0};
    case COVEY_LINEAR_QUANTILE: {
        float slope = error == 0 ? 0 : (float)(error > 0) - (float)task->quantile_tau;
        return (loss_point){slope * error, slope, 0};
    }
    case COVEY_LINEAR_POISSON: { /* the deviance, and half its slope */
        float score = clamped(prediction, -POISSON_RANGE, POISSON_RANGE), mean = expf(score);
        return (loss_point){2 * (target * (logf(target + 1e-6F) - score) - (target - mean)),
                            mean - target, mean};
    }
    case COVEY_LINEAR_EXPECTILE: {
        float share = (float)(error > 0 ? task->quantile_tau : 1 - task->quantile_tau);
        return (loss_point){share * error * error, 2 * share * error, share};
    }
    default: return (loss_point){error * error, 2 * error, 0};
    }
}

/* A step of Halley's method toward d + odds (exp(d) - 1) = reach, where `grown` is exp(d) - 1. */
static inline float refine_gain(float d, float grown, float odds, float reach) {
    float bend = odds * grown + odds, slope = 1 + bend, excess = odds * grown + (d - reach);
    return d - excess * slope / (slope * slope - excess * (bend / 2));
}

/* Solves that equation. Each example's update waits for the one before, so the usual case avoids
 * calls and unpredictable branches: with exp(d) - 1 taken as d (6 + d) / (6 - 2 d) the equation is
 * a quadratic, and one step from its root is good to 2e-5. */
static inline __attribute__((always_inline)) float logistic_gain(float odds, float reach) {
    float root = sqrtf((reach - 3) * (reach - 3) + odds * (9 * odds + 18 + 12 * reach));
    float d = 6 * reach / (3 + 3 * odds + reach + root);
    if (d <= 1.6F && reach < 1e9F) {
        float d2 = d * d, d4 = d2 * d2;
        float low = (d + d2 * (1.0F / 2)) + d2 * d * (1.0F / 6 + d * (1.0F / 24));
        float high = (1.0F / 120 + d * (1.0F / 720)) + d2 * (1.0F / 5040 + d * (1.0F / 40320));
        return refine_gain(d, low + d4 * d * (high + d4 * (1.0F / 362880)), odds, reach);
    }
    d = fminf(reach, (float)log1p((double)reach / odds));
    for (int round = 0; round < 8 && reach < 1e9F; round++) {
        float before = d;
        d = refine_gain(d, expm1f(d), odds, reach);
        if (fabsf(d - before) < 0.02F) break;
    }
    return d;
}

/* How far the score moves: under ds/dt = target - exp(s), exp(-s) relaxes toward 1 / target. */
static inline float poisson_gain(float mean, float target, float reach) {
    double decay = -(double)target * reach;
    double spent = target > 0 ? -expm1(decay) / target : reach;
    return (float)-log(exp(decay) + mean * spent);
}

/* `rate` includes the importance; `change` is how far the score moves per unit of update. */
static inline __attribute__((always_inline)) float invariant_update(const covey_linear_task *task,
                                                                    loss_point point, float target,
                                                                    float rate, float change) {
    float reach = rate * change;
    if (task->loss == COVEY_LINEAR_HINGE || task->loss == COVEY_LINEAR_QUANTILE) {
        float to_zero_loss = point.loss / (point.slope * point.slope);
        return -point.slope * (reach < to_zero_loss ? rate : to_zero_loss / change);
    }
    if (task->loss == COVEY_LINEAR_EXPECTILE) reach *= point.factor;
    if (task->loss == COVEY_LINEAR_POISSON && reach * (target + point.factor) >= 1e-6F)
        return poisson_gain(point.factor, target, reach) / change;
    if (reach < 1e-6F || task->loss == COVEY_LINEAR_CLASSIC || task->loss == COVEY_LINEAR_POISSON)
        return -point.slope * rate;
    if (task->loss == COVEY_LINEAR_LOGISTIC)
        return target / change * logistic_gain(point.factor, reach);
    float twice_error =
        task->loss == COVEY_LINEAR_EXPECTILE ? point.slope / point.factor : point.slope;
    return twice_error / 2 / change * expm1f(-2 * reach);
}

#endif
