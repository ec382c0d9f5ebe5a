/* Restarts, and the factors' way out to the caller. */
#include "learn/nmf/fit.h"

#include "data/stream.h"
#include "learn/agree.h"

covey_status alloc_factors(const fit *f, covey_matrix *w, covey_matrix *h) {
    const engine *e = &f->engine;
    const matrix_block *block = &e->input->block;
    if (w->values) return COVEY_OK;
    *w = (covey_matrix){.rows = block->rows.size, .columns = e->k, .type = e->kernels->type};
    *h = (covey_matrix){.rows = e->k, .columns = block->columns.size, .type = e->kernels->type};
    if (covey_rank(e->input->group) != 0) return COVEY_OK;
    COVEY_TRY(array_alloc(&w->values, w->rows * w->columns, e->kernels->size));
    return array_alloc(&h->values, h->rows * h->columns, e->kernels->size);
}

void free_factors(covey_matrix *w, covey_matrix *h) {
    array_free((void *)w->values);
    array_free((void *)h->values);
    w->values = h->values = NULL;
}

static bool has_penalty(const covey_nmf_penalty *penalty) {
    return penalty->l1 || penalty->l2 || penalty->squared_l1;
}

/* What is left of a component that one factor has lost means nothing, and is dropped. Of a loose H
 * no digit may change, or a transform would find another W: only its exponents do. */
static void tidy_scales(fit *f, double *w_scales, double *h_scales) {
    engine *e = &f->engine;
    const side *w = engine_w(e), *h = engine_h(e);
    bool balance = !f->fixed_h && (e->symmetry_weight || (!has_penalty(&f->options->w_penalty) &&
                                                          !has_penalty(&f->options->h_penalty)));
    for (size_t t = 0; t < e->k; t++) {
        double w_length = sqrt(w->moments[t * e->k + t]) / w->unit;
        double h_length = sqrt(h->moments[t * e->k + t]) / h->unit;
        bool spare = f->loose && h->moments[t * e->k + t] >= DEAD_IN_REFIT;
        bool lost = !h_length || (!w_length && !spare);
        w_scales[t] = lost ? 0 : balance && w_length ? sqrt(h_length / w_length) : 1;
        if (f->loose) w_scales[t] = exp2(round(log2(w_scales[t])));
        h_scales[t] = f->fixed_h ? 1 : lost ? 0 : 1 / w_scales[t];
        /* Both are about 1 here, and must stay the same to the bit once they have been made so. */
        if (e->symmetry_weight && fabs(w_scales[t] - 1) < 1e-4) w_scales[t] = h_scales[t] = 1;
    }
}

bool is_sound_factor(const covey_matrix *factor) {
    for (size_t i = 0; factor->values && i < factor->rows * factor->columns; i++) {
        double value = element_get(factor->values, factor->type, i);
        if (!(value >= 0 && value < INFINITY)) return false;
    }
    return true;
}

covey_status collect_factors(fit *f, bool tidy, covey_matrix *w, covey_matrix *h) {
    engine *e = &f->engine;
    double *w_scales = e->square, *h_scales = w_scales + e->k;
    if (tidy) tidy_scales(f, w_scales, h_scales);
    COVEY_TRY(agree(e->input->group, alloc_factors(f, w, h)));
    COVEY_TRY(side_collect(e, engine_w(e), tidy ? w_scales : NULL, (void *)w->values));
    COVEY_TRY(side_collect(e, engine_h(e), tidy ? h_scales : NULL, (void *)h->values));
    /* The engine's factors are finite, but in units that an extreme start makes extreme. */
    return agree(
        e->input->group,
        is_sound_factor(w) && is_sound_factor(h)
            ? COVEY_OK
            : BAD_DATA("the factors overflowed; give a start whose factors are of like size"));
}

static covey_status start_run(fit *f, const covey_matrix *saved_w, const covey_matrix *saved_h) {
    engine *e = &f->engine;
    covey_nmf_options options = *f->options;
    int restart = f->result->run_count;
    if (restart || saved_w) {
        options.start = COVEY_NMF_START_RANDOM;
        options.start_w = saved_w;
        options.start_h = saved_h;
    }
    e->watch = NULL;
    COVEY_TRY(covey_phase_begin(e->input->group, "start"));
    covey_status status = start_factors(e, &options, options.seed + (uint64_t)restart, !f->fixed_h);
    covey_phase_end(e->input->group);
    e->watch = &f->watch;
    return status;
}

/* Objectives tie when the matrix's values are so extreme that their squares do not fit a double. */
static bool is_better(const covey_nmf_run *run, const covey_nmf_run *best) {
    if (run->objective != best->objective) return run->objective < best->objective;
    return run->relative_error < best->relative_error;
}

static covey_status make_runs(fit *f, covey_matrix *saved_w, covey_matrix *saved_h) {
    const covey_nmf_options *options = f->options;
    covey_nmf_result *result = f->result;
    int saved_iterations = 0;
    if (options->resume) COVEY_TRY(checkpoint_load(f, &saved_iterations, saved_w, saved_h));
    for (; result->run_count < options->restarts; saved_iterations = 0) {
        COVEY_TRY(
            start_run(f, saved_iterations ? saved_w : NULL, saved_iterations ? saved_h : NULL));
        free_factors(saved_w, saved_h);
        covey_nmf_run *run = &result->runs[result->run_count];
        *run = (covey_nmf_run){.iterations = saved_iterations};
        COVEY_TRY(solve(f, run));
        bool interrupted = run->stop == COVEY_NMF_STOP_INTERRUPTED;
        if (interrupted && options->checkpoint) COVEY_TRY(checkpoint_save(f, run->iterations));
        if (interrupted || result->run_count + 1 == options->restarts)
            engine_keep_only_factors(&f->engine);
        if (!result->run_count || is_better(run, &result->runs[result->best])) {
            result->best = result->run_count;
            COVEY_TRY(collect_factors(f, true, &result->w, &result->h));
        }
        result->run_count++;
        if (interrupted) return COVEY_OK;
    }
    return options->checkpoint && options->final_checkpoint ? checkpoint_save(f, 0) : COVEY_OK;
}

/* Strong enough to pull the factors together, and weak beside a Gram matrix's diagonal, which is
 * about ||A|| / sqrt(k), so that it does not hold them still. */
static double symmetry_weight(const covey_nmf_input *input, const covey_nmf_options *options) {
    if (options->symmetry_weight) return fmin(options->symmetry_weight * input->scale, 1e25);
    return input->squares ? 0.1 * sqrt(input->squares / options->k) : 1;
}

/* The least for this host, with ranks spread evenly. Rank 0 takes the result only at the end. */
static covey_status check_size(const covey_nmf_input *input, size_t k) {
    double lines = (double)(input->long_axis.held.size + input->short_axis.held.size);
    double factors = lines * (double)(k * input->kernels->size);
    double entry = (double)(covey_type_size(input->block.type) + 4 * (size_t)input->block.sparse);
    double spread = (factors + (double)input->entries * entry) / covey_host_count(input->group);
    return check_memory(spread + (covey_rank(input->group) ? 0 : factors),
                        "the matrix and its factors");
}

static covey_status run_fit(fit *f, const covey_nmf_input *input) {
    const covey_nmf_options *options = f->options;
    covey_nmf_result *result = f->result;
    memory_expect_exchanges(input->group);
    double began = f->saved_at = f->watch.since = covey_seconds();
    result->runs = calloc((size_t)options->restarts, sizeof *result->runs);
    COVEY_TRY(agree(input->group,
                    result->runs ? check_size(input, (size_t)options->k) : out_of_memory()));
    if (options->symmetric) COVEY_TRY(input_check_symmetric(input));
    COVEY_TRY(engine_create(&f->engine, input, (size_t)options->k));
    if (options->symmetric) f->engine.symmetry_weight = symmetry_weight(input, options);
    covey_matrix saved_w = {0}, saved_h = {0};
    covey_status status = make_runs(f, &saved_w, &saved_h);
    free_factors(&saved_w, &saved_h);
    COVEY_TRY(status);
    COVEY_TRY(agree(input->group, f->watch.status));
    return stopwatch_gather(&f->watch, covey_seconds() - began, &result->seconds);
}

static covey_status check_call(const covey_nmf_input *input, const covey_nmf_options *options,
                               bool fixed_h) {
    COVEY_TRY(covey_nmf_check_options(options));
    if (fixed_h && (options->restarts > 1 || options->resume ||
                    (covey_rank(input->group) == 0 && !options->start_h)))
        return covey_set_error(COVEY_ERR_ARGUMENT,
                               "a transform needs H in start_h, and has no restarts or resuming");
    return COVEY_OK;
}

static covey_status fit_or_transform(covey_nmf_input *input, const covey_nmf_options *options,
                                     bool fixed_h, covey_nmf_result *result) {
    *result = (covey_nmf_result){0};
    COVEY_TRY(agree(input->group, check_call(input, options, fixed_h)));
    result->solver = options->solver;
    result->w_penalty = options->w_penalty;
    result->h_penalty = options->h_penalty;
    fit f = {.watch.group = input->group, .options = options, .result = result, .fixed_h = fixed_h};
    covey_status status = run_fit(&f, input);
    stopwatch_switch(&f.watch, STAGE_NONE);
    engine_free(&f.engine);
    if (status != COVEY_OK) covey_nmf_result_free(result);
    return status;
}

covey_status covey_nmf_fit(covey_nmf_input *input, const covey_nmf_options *options,
                           covey_nmf_result *result) {
    return fit_or_transform(input, options, false, result);
}

covey_status covey_nmf_transform(covey_nmf_input *input, const covey_nmf_options *options,
                                 covey_nmf_result *result) {
    covey_nmf_options once = *options;
    once.checkpoint = NULL;
    once.symmetric = false;
    return fit_or_transform(input, &once, true, result);
}

void covey_nmf_result_free(covey_nmf_result *result) {
    free_factors(&result->w, &result->h);
    free(result->runs);
    *result = (covey_nmf_result){0};
}
