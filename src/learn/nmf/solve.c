/* One run: the iterations, their extrapolation, and when to stop. */
#include "data/stream.h"
#include "learn/agree.h"
#include "learn/nmf/fit.h"

enum {
    WINDOW = 10, /* iterations over which the tolerance applies, and between KL's costly checks */
    STANDSTILL = 3, /* iterations in a row that change next to nothing */
    FEW_COMPONENTS = 16,
    ADMM_STEPS = 5,
    RECOVERY_SWEEPS = 30
};

/* All in the engine's units. The objective is twice the caller's, so a squared error at heart. */
typedef struct run_state {
    int iteration;
    double squared_error, objective;
    bool measured, exact; /* in this iteration; from the matrix itself */
    bool interrupted, save;
    bool refits; /* whether the run ends by refitting W */

    double last_objective, best_objective;
    double earlier_best[WINDOW]; /* by iteration, modulo WINDOW; 0 before there is one */
    int still_iterations;
    void *best_v; /* for the solvers whose objective can rise */
    bool extrapolating;
    double step, step_limit;
} run_state;

/* A penalty past this has long since made the factor zero, and would overflow. */
static double bounded(double penalty, int exponent) { return fmin(ldexp(penalty, exponent), 1e25); }

static void set_penalty(const engine *e, side *s, const covey_nmf_penalty *penalty, bool kl) {
    double across = (double)(s == &e->u ? &e->v : &e->u)->axis->held.size;
    /* The objective grows with the square of the scale, but the divergence in proportion. */
    int objective = ilogb(e->input->scale) * (kl ? 1 : 2), unit = ilogb(s->unit);
    s->penalty = (covey_nmf_penalty){bounded(penalty->l1 * across, objective - unit),
                                     bounded(penalty->l2 * across, objective - 2 * unit),
                                     bounded(penalty->squared_l1, objective - 2 * unit)};
}

/* More sweeps pay while they cost little beside the products that feed them. */
static int sweeps_for(const engine *e, const side *s) {
    /* A sparse entry costs about as much as this many dense ones. */
    double entries = (double)e->input->entries * (e->input->block.sparse ? 8 : 1);
    double sweeps_per_pass = 2 * entries / (double)s->axis->held.size / (double)e->k;
    /* A table's few components are often alike, so sweeps gain slowly; but they also cost little
     * beside a panel's transposes. */
    double least = !e->input->block.sparse && e->k <= FEW_COMPONENTS ? 5 : 1;
    return (int)fmax(least, fmin(1.5 + sqrt(sweeps_per_pass) / 2, 10));
}

static void set_rule(const engine *e, side *s, covey_nmf_solver solver) {
    static const struct {
        rule rule;
        int repeats;
    } rules[] = {[COVEY_NMF_HALS] = {RULE_HALS, 0},
                 [COVEY_NMF_HALS_PLAIN] = {RULE_HALS, 1},
                 [COVEY_NMF_MU] = {RULE_MULTIPLICATIVE, 1},
                 [COVEY_NMF_MU_KL] = {RULE_KL, 1},
                 [COVEY_NMF_BPP] = {RULE_PIVOTING, GUESSING_SWEEPS},
                 [COVEY_NMF_ADMM] = {RULE_ADMM, ADMM_STEPS}};
    s->rule = rules[solver].rule;
    s->repeats = rules[solver].repeats ? rules[solver].repeats : sweeps_for(e, s);

    if (s->rule == RULE_ADMM) memset(s->previous, 0, side_bytes(e, s));
}

static void configure(fit *f, covey_nmf_solver solver) {
    engine *e = &f->engine;
    bool kl = solver == COVEY_NMF_MU_KL;
    set_penalty(e, engine_w(e), &f->options->w_penalty, kl);
    set_penalty(e, engine_h(e), &f->options->h_penalty, kl);
    set_rule(e, &e->u, solver);
    set_rule(e, &e->v, solver);
    if (f->fixed_h) engine_h(e)->penalty = (covey_nmf_penalty){0};
    e->need_column_sums = kl || e->u.penalty.l1 || e->v.penalty.l1;
    e->v.stale = true;
}

static double relative_error(const engine *e, double squared_error) {
    return e->input->squares ? sqrt(squared_error / e->input->squares) : 0;
}

static covey_status measure_exactly(fit *f, run_state *s) {
    if (s->exact) return COVEY_OK;
    s->exact = true;
    return engine_squared_error(&f->engine, &s->squared_error);
}

static covey_status find_objective(fit *f, run_state *s) {
    double loss = s->squared_error;
    if (f->options->solver == COVEY_NMF_MU_KL) {
        COVEY_TRY(engine_divergence(&f->engine, &loss));
        loss *= 2;
    }
    s->objective = loss + engine_penalty(&f->engine);
    if (isfinite(s->objective)) return COVEY_OK;
    return BAD_DATA("the factors overflowed in iteration %d; try %s, or penalties on both factors",
                    s->iteration, IN_DOUBLE);
}

/* The reduction that completes the error also carries what only one rank can know. */
static covey_status measure(fit *f, run_state *s, bool last) {
    engine *e = &f->engine;
    const covey_nmf_options *options = f->options;
    const bool kl = options->solver == COVEY_NMF_MU_KL;
    double sums[] = {kl ? 0 : engine_cross_term(e), options->interrupt && *options->interrupt,
                     options->checkpoint && covey_rank(e->input->group) == 0 &&
                         covey_seconds() - f->saved_at >= options->checkpoint_seconds};
    stopwatch_switch(e->watch, STAGE_ERROR_COMMUNICATION);
    COVEY_TRY(covey_allreduce(e->input->group, sums, sums, 3, COVEY_F64, COVEY_SUM));
    s->interrupted |= sums[1] > 0;
    s->save = sums[2] > 0;
    s->exact = false;
    s->measured = !kl || last || s->interrupted || s->iteration % WINDOW == 0;
    if (!s->measured) return COVEY_OK;

    if (!kl) s->squared_error = engine_estimate(e, sums[0]);
    /* Down here the estimate's rounding would hide an iteration's gain. */
    if (kl || s->squared_error < 1e4 * e->kernels->epsilon * e->input->squares)
        COVEY_TRY(measure_exactly(f, s));
    return find_objective(f, s);
}

/* Makes both factors the mean of the two, after evening out each component's scale. */
static covey_status symmetrise(fit *f, run_state *s) {
    engine *e = &f->engine;
    const nmf_kernels *kernels = e->kernels;
    covey_matrix w = {0}, h = {0};
    stopwatch_switch(e->watch, STAGE_NONE);
    covey_status status = collect_factors(f, true, &w, &h);
    for (size_t i = 0; status == COVEY_OK && w.values && i < w.rows; i++)
        for (size_t t = 0; t < e->k; t++)
            real_set(kernels, (void *)w.values, i * e->k + t,
                     (matrix_get(&w, i, t) + matrix_get(&h, t, i)) / 2);
    covey_matrix turned = {.rows = w.columns,
                           .columns = w.rows,
                           .layout = COVEY_DENSE_COLUMNS,
                           .type = w.type,
                           .values = w.values};
    if (status == COVEY_OK) status = side_distribute(e, engine_w(e), &w);
    if (status == COVEY_OK) status = side_distribute(e, engine_h(e), &turned);
    free_factors(&w, &h);
    s->exact = false;
    return status;
}

static covey_status refit(fit *f, run_state *s, covey_nmf_run *passes) {
    COVEY_TRY(refit_w(f, passes));
    s->interrupted |= passes->stop == COVEY_NMF_STOP_INTERRUPTED;
    s->exact = false;
    COVEY_TRY(measure_exactly(f, s));
    return find_objective(f, s);
}

/* Makes the factors as they would be returned, and sets the error to theirs. */
static covey_status settle(fit *f, run_state *s) {
    covey_nmf_run passes;
    if (s->refits && !s->interrupted) return refit(f, s, &passes);
    if (f->engine.symmetry_weight) COVEY_TRY(symmetrise(f, s));
    return measure_exactly(f, s);
}

static bool has_converged(const engine *e, run_state *s, double tolerance) {
    double *earlier = &s->earlier_best[s->iteration % WINDOW], now = sqrt(s->best_objective);
    /* Nothing is left to gain beyond the rounding of the matrix's own values. */
    bool exact =
        relative_error(e, s->squared_error) <= 2 * e->kernels->epsilon && !engine_penalty(e);
    bool converged = now == 0 || exact || (*earlier && *earlier - now < tolerance * now);
    *earlier = now;
    /* A fit that has come to rest need not sit out the window. */
    bool still = fabs(sqrt(s->last_objective) - sqrt(s->objective)) < tolerance / 100 * now;
    s->still_iterations = still ? s->still_iterations + 1 : 0;
    return (converged || s->still_iterations == STANDSTILL) && tolerance > 0;
}

static covey_status decide(fit *f, run_state *s, bool *done, covey_nmf_stop *stop) {
    const covey_nmf_options *options = f->options;
    const double target = options->target_error;
    if (target > 0 && relative_error(&f->engine, s->squared_error) <= target) {
        COVEY_TRY(settle(f, s));
        *stop = COVEY_NMF_STOP_TARGET;
        if ((*done = relative_error(&f->engine, s->squared_error) <= target)) return COVEY_OK;
    }
    bool converged = has_converged(&f->engine, s, options->tolerance);
    *done = converged || s->interrupted || s->iteration >= options->max_iterations;
    *stop = s->interrupted ? COVEY_NMF_STOP_INTERRUPTED
            : converged    ? COVEY_NMF_STOP_TOLERANCE
                           : COVEY_NMF_STOP_ITERATIONS;
    return COVEY_OK;
}

/* V is pushed on along its last change, further while that helps. Once the objective rises, it is
 * not pushed this time, and less from then on. U, which is then fitted to it, follows: pushing it
 * too saves few iterations and would take a second copy of the larger factor. */
static void extrapolate(engine *e, run_state *s) {
    bool rose = s->objective > s->last_objective, first = s->last_objective == INFINITY;
    if (rose) {
        s->step_limit = s->step;
        s->step /= 1.5;
    }
    stopwatch_switch(e->watch, STAGE_NNLS);
    for (size_t line = 0; line < e->v.own; line += PANEL)
        e->kernels->extrapolate(e->k, rose || first ? 0 : s->step, panel_at(e, e->v.panels, line),
                                panel_at(e, e->v.previous, line));
    if (!rose && !first) {
        e->v.stale = true;
        s->step = fmin(s->step_limit, 1.02 * s->step);
        s->step_limit = fmin(1, 1.005 * s->step_limit);
    }
}

/* Only V's best is kept, since U is large; the U that best fits it is no worse than the one that
 * was lost. */
static covey_status return_to_best(fit *f, run_state *s) {
    engine *e = &f->engine;
    memcpy(e->v.panels, s->best_v, side_bytes(e, &e->v));
    configure(f, COVEY_NMF_HALS_PLAIN);
    e->u.repeats = e->v.repeats = RECOVERY_SWEEPS;
    COVEY_TRY(engine_step(e));
    return measure(f, s, true);
}

static void note_progress(fit *f, run_state *s) {
    engine *e = &f->engine;
    if (s->objective < s->best_objective) {
        s->best_objective = s->objective;
        stopwatch_switch(e->watch, STAGE_NNLS);
        if (s->best_v) memcpy(s->best_v, e->v.panels, side_bytes(e, &e->v));
    }
    stopwatch_switch(e->watch, STAGE_NONE);
    const covey_nmf_options *options = f->options;
    covey_nmf_progress progress = {f->result->run_count, s->iteration,
                                   relative_error(e, s->squared_error)};
    if (options->progress && covey_rank(e->input->group) == 0)
        options->progress(&progress, options->context);
}

/* Pivoting that can only sweep does better as the default solver. */
static covey_status give_up_pivoting(fit *f, run_state *s) {
    engine *e = &f->engine;
    configure(f, COVEY_NMF_HALS);
    s->extrapolating = true;
    s->last_objective = s->best_objective = INFINITY;
    return agree(e->input->group, array_alloc(&s->best_v, side_bytes(e, &e->v), 1));
}

static covey_status iterate(fit *f, run_state *s, covey_nmf_stop *stop) {
    engine *e = &f->engine;
    for (bool done = false; !done;) {
        if (e->only_swept && e->u.rule == RULE_PIVOTING) COVEY_TRY(give_up_pivoting(f, s));
        s->iteration++;
        COVEY_TRY(engine_step(e));
        COVEY_TRY(measure(f, s, s->iteration >= f->options->max_iterations));
        if (s->measured) {
            note_progress(f, s);
            COVEY_TRY(decide(f, s, &done, stop));
        }
        if (s->save && !done) COVEY_TRY(checkpoint_save(f, s->iteration));
        if (s->extrapolating && !done) extrapolate(e, s);
        s->last_objective = s->objective;
    }
    if (*stop == COVEY_NMF_STOP_TARGET) return COVEY_OK;
    if (s->best_v && s->objective > s->best_objective * (1 + 1e-6)) COVEY_TRY(return_to_best(f, s));
    COVEY_TRY(settle(f, s));
    if (s->interrupted) *stop = COVEY_NMF_STOP_INTERRUPTED;
    return COVEY_OK;
}

static covey_status transform(fit *f, run_state *s, covey_nmf_run *run) {
    COVEY_TRY(refit(f, s, run));
    s->iteration = run->iterations;
    note_progress(f, s);
    return COVEY_OK;
}

static bool ends_with_refit(const covey_nmf_options *options) {
    if (options->symmetric) return false;
    return options->refit == COVEY_DETECT ? options->tolerance > 0 : options->refit == COVEY_YES;
}

covey_status solve(fit *f, covey_nmf_run *run) {
    engine *e = &f->engine;
    covey_nmf_solver solver = f->options->solver;
    const bool kl = solver == COVEY_NMF_MU_KL;
    if (f->fixed_h && !kl) solver = COVEY_NMF_BPP;
    f->loose = e->only_swept = false;
    configure(f, solver);
    run_state s = {.iteration = run->iterations,
                   .last_objective = INFINITY,
                   .best_objective = INFINITY,
                   .refits = ends_with_refit(f->options),
                   .extrapolating = solver == COVEY_NMF_HALS,
                   .step = 0.6,
                   .step_limit = 1};

    covey_status status = COVEY_OK;
    if (solver == COVEY_NMF_HALS || solver == COVEY_NMF_ADMM)
        status = agree(e->input->group, array_alloc(&s.best_v, side_bytes(e, &e->v), 1));
    if (status == COVEY_OK)
        status = f->fixed_h ? transform(f, &s, run) : iterate(f, &s, &run->stop);
    stopwatch_switch(e->watch, STAGE_NONE);
    array_free(s.best_v);
    COVEY_TRY(status);
    const double scale = e->input->scale;
    run->iterations = s.iteration;
    run->relative_error = relative_error(e, s.squared_error);
    run->objective =
        kl ? s.objective / 2 / scale : (s.squared_error + engine_penalty(e)) / 2 / scale / scale;
    return COVEY_OK;
}
