#include "learn/density/blend/weights.h"

#include "learn/density/blend/descent.h"

#include <math.h>

enum { STEPS = 30 };

/* Penalties in nats. They decide where there are few rows, or no errors to learn from. */
#define ON_WEIGHTS 2.0
#define ON_THEIR_SUM 1.0 /* for its distance from 1 */
#define ON_BIASES 2.0
#define CHANCE_GAIN 3.0 /* which one of many experts may well reach on labels that are noise */
#define DOUBT 0.2
#define FRESH_WEIGHT 0.02 /* to start from, since a root of 0 would never move */

/* The variables are the square roots of the weights, and then the biases. */
typedef struct weighing {
    panel *panel;
    candidate *active[MAX_EXPERTS + 1];
    size_t count;
    strip *odds, *slopes;
    double *offsets;
    pool arrays;
} weighing;

static double held_loss(weighing *self, const double *x, double *gradient) {
    const blend_kernels *kernels = blend_kernels_here();
    const panel *all = self->panel;
    const size_t classes = all->classes, count = self->count;
    double loss = 0;
    memset(gradient, 0, (count + classes) * sizeof *gradient);
    memset(self->slopes, 0, classes * sizeof *self->slopes);
    for (size_t t = 0; t < all->folds->tiles; t++) {
        for (size_t c = 0; c < classes; c++)
            for (size_t i = 0; i < TILE; i++) self->odds[c][i] = self->offsets[c] + x[count + c];
        for (size_t e = 0; e < count; e++)
            kernels->add_strips(self->odds, self->active[e]->evidence + t * classes, classes,
                                x[e] * x[e]);
        loss += score_loss(self->odds, classes, all->folds->truths + t * TILE);
        for (size_t e = 0; e < count; e++)
            gradient[e] += kernels->multiply_strips(
                self->odds, self->active[e]->evidence + t * classes, classes);
        kernels->add_strips(self->slopes, self->odds, classes, 1);
    }
    for (size_t c = 0; c < classes; c++)
        for (size_t i = 0; i < TILE; i++) gradient[count + c] += self->slopes[c][i];
    return loss;
}

static double penalised_loss(void *context, const double *x, double *gradient) {
    weighing *self = context;
    double loss = held_loss(self, x, gradient), excess = -1;
    for (size_t e = 0; e < self->count; e++) excess += x[e] * x[e];
    for (size_t e = 0; e < self->count; e++) {
        const double weight = x[e] * x[e];
        loss += ON_WEIGHTS * weight * weight;
        gradient[e] =
            2 * x[e] * (gradient[e] + 2 * ON_WEIGHTS * weight + 2 * ON_THEIR_SUM * excess);
    }
    for (size_t i = self->count; i < self->count + self->panel->classes; i++) {
        loss += ON_BIASES * x[i] * x[i];
        gradient[i] += 2 * ON_BIASES * x[i];
    }
    return loss + ON_THEIR_SUM * excess * excess;
}

static covey_status weigh(weighing *self) {
    panel *all = self->panel;
    const size_t classes = all->classes, count = self->count;
    double *x, *curvatures, *gradient;
    POOL_ALLOC(&self->arrays, self->odds, classes);
    POOL_ALLOC(&self->arrays, self->slopes, classes);
    POOL_ALLOC(&self->arrays, self->offsets, classes);
    POOL_ALLOC(&self->arrays, x, count + classes);
    POOL_ALLOC(&self->arrays, curvatures, count + classes);
    POOL_ALLOC(&self->arrays, gradient, count + classes);
    for (size_t e = 0; e < count; e++) {
        x[e] = sqrt(fmax(self->active[e]->weight, FRESH_WEIGHT));
        curvatures[e] = 2 * (ON_WEIGHTS + all->loss);
    }
    for (size_t c = 0; c < classes; c++) {
        self->offsets[c] = log(all->shares[c]);
        x[count + c] = all->biases[c];
        curvatures[count + c] = 2 * ON_BIASES + all->loss / (double)classes;
    }
    COVEY_TRY(
        descend(&(descent){penalised_loss, self, count + classes, curvatures, STEPS, 5e-5}, x));
    all->loss = held_loss(self, x, gradient);
    for (size_t e = 0; e < count; e++) self->active[e]->weight = x[e] * x[e];
    memcpy(all->biases, x + count, classes * sizeof *x);
    return COVEY_OK;
}

covey_status panel_weigh(panel *self) {
    weighing job = {.panel = self};
    for (size_t e = 0; e < self->count; e++)
        if (self->candidates[e].evidence) job.active[job.count++] = &self->candidates[e];
    covey_status status = weigh(&job);
    pool_free(&job.arrays);
    return status;
}

void panel_doubt(panel *self) {
    double plain_loss = 0;
    for (size_t i = 0; i < self->folds->tiles * TILE; i++)
        if (self->folds->truths[i] != NO_CLASS)
            plain_loss -= log(self->shares[self->folds->truths[i]]);
    if (plain_loss < 3 * CHANCE_GAIN || plain_loss - self->loss > CHANCE_GAIN) return;
    for (size_t e = 0; e < self->count; e++) self->candidates[e].weight *= DOUBT;
    for (size_t c = 0; c < self->classes; c++) self->biases[c] *= DOUBT;
}
