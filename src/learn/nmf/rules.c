/* The update rules. With the other factor's Gram matrix G, penalties included, and a line r of the
 * matrix times that factor, each line x lowers x G x' / 2 - x (r - l1)' subject to x >= 0. */
#include "learn/nmf/engine.h"
#include "learn/nmf/small.h"

/* x[t] = max(0, (r[t] - l1) * reciprocals[t] + sweep[t] . x), which leaves a dead one alone. */
static void prepare_sweep(engine *e, const double *gram) {
    const size_t k = e->k;
    for (size_t t = 0; t < k; t++) {
        bool dead = gram[t * k + t] < e->dead;
        double reciprocal = dead ? 0 : 1 / gram[t * k + t];
        real_set(e->kernels, e->rule.reciprocals, t, reciprocal);
        for (size_t s = 0; s < k; s++)
            real_set(e->kernels, e->rule.sweep, t * k + s,
                     s == t ? dead : -gram[t * k + s] * reciprocal);
    }
}

/* No more variables than the rank are independent. Among many that are nearly dependent, an exact
 * solution takes thousands of exchanges, which gain next to nothing. */
static void prepare_pivoting(engine *e, double *gram) {
    enum { MOST_DEPENDENT = 48 };
    e->rank = find_rank(gram, e->k, e->dead, 16 * e->kernels->epsilon, gram + e->k * e->k,
                        &e->least_pivot);
    e->rule.most_free = e->least_pivot < 1e-4 ? smaller(e->rank, MOST_DEPENDENT) : e->rank;
    e->only_swept |= e->rule.most_free < e->rank;
}

/* Inverts G plus a diagonal of rhos, each `own` times its own entry plus `mean` times the mean one.
 * With either at 0.1 or more, that is well conditioned, and its explicit inverse accurate. */
static void prepare_admm(engine *e, double *gram, double own, double mean) {
    const size_t k = e->k;
    double trace = 0, *inverse = gram + k * k;
    for (size_t t = 0; t < k; t++) trace += gram[t * k + t];
    for (size_t t = 0; t < k; t++) {
        double rho = fmax(own * gram[t * k + t] + mean * trace / (double)k, e->dead);
        real_set(e->kernels, e->rule.constants, t, rho);
        gram[t * k + t] += rho;
    }
    invert_cholesky(gram, k, 0);
    memset(inverse, 0, k * k * sizeof *inverse);
    for (size_t i = 0; i < k; i++)
        for (size_t t = 0; t <= i; t++)
            for (size_t s = 0; s <= i; s++) inverse[t * k + s] += gram[i * k + t] * gram[i * k + s];
    for (size_t i = 0; i < k * k; i++) real_set(e->kernels, e->rule.inverse, i, inverse[i]);
}

void rule_prepare(engine *e, const side *s, const side *other) {
    stopwatch_switch(e->watch, STAGE_NNLS);
    const size_t k = e->k;
    e->rule.l1 = s->penalty.l1;
    e->rule.repeats = s->repeats;
    /* For the divergence, the other factor enters the divisor through its column sums instead. */
    const bool kl = is_for_divergence(s);
    double *gram = e->square;
    for (size_t t = 0; t < k; t++) {
        for (size_t i = t * k; i < (t + 1) * k; i++)
            gram[i] = (kl ? 0 : other->moments[i]) + s->penalty.squared_l1;
        gram[t * k + t] += s->penalty.l2 + e->symmetry_weight;
        real_set(e->kernels, e->rule.constants, t,
                 s->penalty.l1 + (kl ? other->moments[k * k + t] : 0));
    }
    for (size_t i = 0; i < k * k; i++) real_set(e->kernels, e->rule.gram, i, gram[i]);
    const bool pivots = s->rule == RULE_PIVOTING || s->rule == RULE_EXACT;
    if (s->rule == RULE_HALS || pivots) prepare_sweep(e, gram);
    if (pivots) prepare_pivoting(e, gram);
    e->rule.has_inverse = s->rule == RULE_EXACT && e->rule.most_free < e->rank;
    if (e->rule.has_inverse) prepare_admm(e, gram, 0.1, 0);
    if (s->rule == RULE_ADMM) prepare_admm(e, gram, 0, 1);
}

void rule_apply(engine *e, side *s, size_t first, size_t count, const void *sums, void *lines) {
    const nmf_kernels *kernels = e->kernels;
    stopwatch_switch(e->watch, STAGE_NNLS);
    for (size_t i = 0; i < count; i += PANEL) {
        size_t filled = smaller(PANEL, count - i);
        void *x = panel_at(e, s->panels, first + i),
             *previous = panel_at(e, s->previous, first + i);
        void *r = s->rule == RULE_COPY ? x : e->panel;
        if (filled < PANEL && s->rule != RULE_KEEP) memset(r, 0, e->k * PANEL * kernels->size);
        if (s->rule != RULE_KEEP)
            kernels->transpose(real_at(kernels, sums, i * e->width), filled, e->width, r, e->k,
                               PANEL);
        switch (s->rule) {
        case RULE_KEEP:
        case RULE_COPY: break;
        case RULE_HALS: kernels->hals(&e->rule, r, x); break;
        case RULE_PIVOTING:
            (e->rule.most_free < e->rank ? kernels->hals : kernels->pivoting)(&e->rule, r, x);
            break;
        case RULE_EXACT: kernels->pivoting(&e->rule, r, x); break;
        case RULE_MULTIPLICATIVE:
        case RULE_KL: kernels->multiplicative(&e->rule, r, x); break;
        case RULE_KL_MOMENTUM:
            e->restless += kernels->with_momentum(&e->rule, r, x, previous, filled);
            break;
        case RULE_ADMM: kernels->admm(&e->rule, r, x, previous); break;
        }

        panels_to_lines(e, x, filled, real_at(kernels, lines, i * e->width));
    }
}
