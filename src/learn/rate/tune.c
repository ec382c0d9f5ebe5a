/* Chooses settings by the filter's evidence, searching along each in turn. Every rank sees the same
 * evidence, so all take the same steps. */
#include "learn/rate/part.h"

#include <math.h>

enum { MAX_ROUNDS = 20 };
static const double LEAST_GAIN = 0.01; /* in log evidence, over a round */

/* A setting on the scale that it is searched on: its log, or a probability's log odds. */
typedef struct axis {
    double *setting;
    bool odds;
    double low, high, step;
} axis;

typedef struct search {
    rate_part *part;
    const covey_rate_options *options;
    covey_rate_model *model;
    estimates found;
    bool stop;
} search;

typedef struct trial {
    double at, evidence;
} trial;

static void set(const axis *line, double at) {
    *line->setting = line->odds ? 1 / (1 + exp(-at)) : exp(at);
}

static double within(const axis *line, double at) { return fmin(fmax(at, line->low), line->high); }

static double position(const axis *line) {
    double value = *line->setting;
    return within(line, log(line->odds ? value / (1 - value) : value));
}

static covey_status try_at(search *self, const axis *line, double at, trial *tried) {
    *tried = (trial){within(line, at), -INFINITY};
    if (self->stop) return COVEY_OK;
    set(line, tried->at);
    scaled_model scaled = rate_scale_model(self->model);
    COVEY_TRY(rate_filter(self->part, &scaled, &self->found, NULL, NULL));
    tried->evidence = self->found.log_evidence;
    covey_rate_progress progress = {.log_evidence = tried->evidence};
    if (self->options->progress) self->options->progress(&progress, self->options->context);
    return rate_poll_interrupt(self->part, self->options, &self->stop);
}

/* Walks uphill in growing steps until the evidence falls, then tries the top of the parabola
 * through the last three points. */
static covey_status climb(search *self, axis *line, double *evidence) {
    trial start = {position(line), *evidence}, best = start, behind, ahead;
    COVEY_TRY(try_at(self, line, best.at - line->step, &behind));
    COVEY_TRY(try_at(self, line, best.at + line->step, &ahead));
    if (behind.evidence > ahead.evidence) {
        trial swapped = behind;
        behind = ahead;
        ahead = swapped;
    }
    while (ahead.evidence > best.evidence) {
        behind = best;
        best = ahead;
        COVEY_TRY(try_at(self, line, best.at + 1.5 * (best.at - behind.at), &ahead));
    }
    double back = best.at - behind.at, on = best.at - ahead.at;
    double p = back * (best.evidence - ahead.evidence), q = on * (best.evidence - behind.evidence);
    double top = best.at - (back * p - on * q) / (2 * (p - q));
    if (isfinite(top)) {
        COVEY_TRY(try_at(self, line, top, &ahead));
        if (ahead.evidence > best.evidence) best = ahead;
    }
    set(line, best.at);
    line->step = fmin(fmax(fabs(best.at - start.at), 0.02), 0.5);
    *evidence = best.evidence;
    return COVEY_OK;
}

covey_status rate_tune(rate_part *part, const covey_rate_options *options, covey_rate_model *model,
                       estimates *found) {
    double beta = model->beta;
    axis axes[3];
    size_t count = 0;
    if (options->tune & COVEY_RATE_TUNE_GAMMA)
        axes[count++] = (axis){&model->gamma, false, log(1e-7 * beta), log(10 * beta), 0.5};
    if (options->tune & COVEY_RATE_TUNE_SIGMA)
        axes[count++] = (axis){&model->sigma, false, log(0.01 * beta), log(100 * beta), 0.5};
    if ((options->tune & COVEY_RATE_TUNE_DRAWS) && model->draw_probability > 0)
        axes[count++] = (axis){&model->draw_probability, true, -25, 7, 0.5};
    if (!count) return COVEY_OK;

    search self = {part, options, model, {.latest = found->latest}, false};
    for (size_t i = 0; i < count; i++) set(&axes[i], position(&axes[i]));
    trial start;
    COVEY_TRY(try_at(&self, axes, position(axes), &start));
    double evidence = start.evidence, before = -INFINITY;
    for (int round = 0; round < MAX_ROUNDS && evidence - before > LEAST_GAIN; round++) {
        before = evidence;
        for (size_t i = 0; i < count; i++) COVEY_TRY(climb(&self, &axes[i], &evidence));
    }
    return COVEY_OK;
}
