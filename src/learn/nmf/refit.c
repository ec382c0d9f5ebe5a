/* The best W for the present H. A transform is this alone, and a fit ends with it, so the two agree
 * however far from converged the fit's iterations left W. */
#include "learn/nmf/fit.h"

enum { LEAST_PASSES = 10 /* before an interrupt is heeded, since W starts afresh */ };

/* Each row stops by itself, so its W does not depend on the other rows. The demand eases with time,
 * which bounds the passes where the divergence is flat, or rounding is all that is left. */
static double calm_after(int passes) { return 2e-6 * (1 + pow(passes / 50.0, 3)); }

/* Gives each component an equal share, so that no result depends on how H's rows are scaled. */
static void start_evenly(engine *e, side *w, const side *h) {
    for (size_t t = 0; t < e->k; t++) {
        double sum = h->moments[e->k * e->k + t] + w->penalty.l1;
        for (size_t i = 0; i < PANEL; i++)
            real_set(e->kernels, e->panel, t * PANEL + i, sum > 0 ? fmin(1 / sum, 1e15) : 0);
    }
    for (size_t line = 0; line < w->own; line += PANEL)
        memcpy(panel_at(e, w->panels, line), e->panel, e->k * PANEL * e->kernels->size);
    memset(w->previous, 0, side_bytes(e, w));
    w->stale = true;
}

static covey_status lower_divergence(fit *f, covey_nmf_run *run) {
    engine *e = &f->engine;
    side *w = engine_w(e);
    const volatile sig_atomic_t *interrupt = f->options->interrupt;
    start_evenly(e, w, engine_h(e));
    for (;;) {
        e->rule.calm = calm_after(run->iterations++);
        e->restless = 0;
        COVEY_TRY(engine_update(e, w));
        uint64_t sums[] = {e->restless, interrupt && *interrupt};
        stopwatch_switch(e->watch, STAGE_ERROR_COMMUNICATION);
        COVEY_TRY(covey_allreduce(e->input->group, sums, sums, 2, COVEY_U64, COVEY_SUM));
        if (!sums[0]) return COVEY_OK;
        if (sums[1] && run->iterations >= LEAST_PASSES) break;
    }
    run->stop = COVEY_NMF_STOP_INTERRUPTED;
    return COVEY_OK;
}

static covey_status solve_least_squares(fit *f, covey_nmf_run *run) {
    engine *e = &f->engine;
    side *w = engine_w(e);
    /* Where many W fit about as well, the one that is found depends on the start. */
    if (f->fixed_h || f->loose || e->rank < e->k) memset(w->panels, 0, side_bytes(e, w));
    run->iterations = 1;
    return engine_update(e, w);
}

covey_status refit_w(fit *f, covey_nmf_run *run) {
    engine *e = &f->engine;
    side *w = engine_w(e), *h = engine_h(e);
    const side usual = *w;
    const double usual_dead = e->dead;
    const bool kl = f->options->solver == COVEY_NMF_MU_KL;
    *run = (covey_nmf_run){.stop = COVEY_NMF_STOP_TOLERANCE};
    COVEY_TRY(side_refresh(e, h));
    e->dead = f->fixed_h ? DEAD_IN_TRANSFORM : DEAD_IN_REFIT;
    w->rule = RULE_PIVOTING; /* to learn how dependent the components are */
    w->repeats = GUESSING_SWEEPS;
    rule_prepare(e, w, h);
    f->loose = e->least_pivot < 1e4 * e->kernels->epsilon || e->rule.most_free < e->rank;
    w->rule = kl ? RULE_KL_MOMENTUM : RULE_EXACT;
    covey_status status = kl ? lower_divergence(f, run) : solve_least_squares(f, run);
    e->dead = usual_dead;
    w->rule = usual.rule;
    w->repeats = usual.repeats;
    return status;
}
