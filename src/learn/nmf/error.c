/* How well the factors fit. ||A - U V'||^2 = ||A||^2 - 2 <A'U, V> + <U'U, V'V>, and a step leaves
 * all three at hand; but the terms cancel, so the figure that is reported comes from the matrix. */
#include "learn/nmf/engine.h"

static double inner_product(const engine *e, const double *x, const double *y, size_t count) {
    return e->input->doubles->inner(x, y, count);
}

static double trace(const double *gram, size_t k) {
    double sum = 0;
    for (size_t t = 0; t < k; t++) sum += gram[t * k + t];
    return sum;
}

double engine_cross_term(engine *e) {
    stopwatch_switch(e->watch, STAGE_ERROR_COMPUTE);
    size_t at = e->v.first * e->width;
    return e->kernels->inner(real_at(e->kernels, e->v.sums, at),
                             real_at(e->kernels, e->v.lines, at), e->v.own * e->width);
}

double engine_estimate(const engine *e, double cross_term) {
    const double *uu = e->u.moments, *vv = e->v.moments;
    return e->input->squares - 2 * cross_term + inner_product(e, uu, vv, e->k * e->k) +
           e->symmetry_weight * (trace(uu, e->k) + trace(vv, e->k));
}

static double side_penalty(const side *s, size_t k) {
    double sum = 0, gram_sum = 0;
    for (size_t t = 0; t < k; t++) sum += s->moments[k * k + t];
    for (size_t i = 0; s->penalty.squared_l1 && i < k * k; i++) gram_sum += s->moments[i];
    return 2 * s->penalty.l1 * sum + s->penalty.l2 * trace(s->moments, k) +
           s->penalty.squared_l1 * gram_sum;
}

double engine_penalty(const engine *e) {
    return side_penalty(&e->u, e->k) + side_penalty(&e->v, e->k);
}

typedef enum comparison { COMPARE, COMPARE_PRECISELY, COMPARE_LOG_RATIO } comparison;

static covey_status sum_over_strips(engine *e, comparison kind, double *sum) {
    COVEY_TRY(side_share(e, &e->u));
    COVEY_TRY(side_share(e, &e->v));
    stopwatch_switch(e->watch, STAGE_ERROR_COMPUTE);
    walk *w = &e->walk;
    *sum = 0;
    for (walk_begin(w, e->v.lines, NULL, 0, false); walk_next(w);) {
        const void *u = engine_strip_of_u(e);
        *sum += kind == COMPARE_LOG_RATIO ? walk_log_ratio(w, u)
                                          : walk_compare(w, u, kind == COMPARE_PRECISELY);
    }
    stopwatch_switch(e->watch, STAGE_ERROR_COMMUNICATION);
    return covey_allreduce(e->input->group, sum, sum, 1, COVEY_F64, COVEY_SUM);
}

covey_status engine_squared_error(engine *e, double *error) {
    COVEY_TRY(sum_over_strips(e, COMPARE, error));
    if (!e->input->block.sparse) return COVEY_OK;
    /* The zeros of a sparse matrix are reached through the Gram matrices alone, so a close fit
     * still cancels, and is done again in double. */
    const size_t count = e->k * e->k;
    *error += e->input->squares + inner_product(e, e->u.moments, e->v.moments, count);
    if (e->kernels->type == COVEY_F32 &&
        !(*error > 0.05 * e->input->squares && *error < INFINITY)) {
        COVEY_TRY(sum_over_strips(e, COMPARE_PRECISELY, error));
        stopwatch_switch(e->watch, STAGE_ERROR_COMPUTE);
        COVEY_TRY(side_precise_gram(e, &e->u, e->square));
        COVEY_TRY(side_precise_gram(e, &e->v, e->square + count));
        *error += inner_product(e, e->square, e->square + count, count);
    }
    if (*error < 0) *error = 0;
    return COVEY_OK;
}

covey_status engine_divergence(engine *e, double *divergence) {
    COVEY_TRY(sum_over_strips(e, COMPARE_LOG_RATIO, divergence));
    const size_t sums = e->k * e->k;
    *divergence += inner_product(e, e->u.moments + sums, e->v.moments + sums, e->k) - e->input->sum;
    if (*divergence < 0) *divergence = 0;
    return COVEY_OK;
}
