#include "learn/agree.h"
#include "learn/nmf/engine.h"

static covey_status allocate(engine *e) {
    const covey_nmf_input *input = e->input;
    const size_t k = e->k, size = e->kernels->size;
    COVEY_TRY(walk_create(&e->walk, input, k));
    COVEY_TRY(side_create(e, &e->u, &input->long_axis));
    COVEY_TRY(side_create(e, &e->v, &input->short_axis));
    COVEY_TRY(array_alloc(&e->strip_sums, e->walk.capacity * e->width, size));
    COVEY_TRY(array_alloc(&e->strip_lines, e->walk.capacity * e->width, size));
    COVEY_TRY(array_alloc(&e->panel, k * PANEL, size));
    COVEY_TRY(array_alloc(&e->partial_gram, k * e->width, size));
    COVEY_TRY(array_alloc(&e->square, (2 * k + 1) * k, sizeof *e->square));
    COVEY_TRY(array_alloc(&e->rule.gram, k * k, size));
    COVEY_TRY(array_alloc(&e->rule.sweep, (k + SWEEP_BLOCK) * k, size));
    COVEY_TRY(array_alloc(&e->rule.inverse, k * k, size));
    COVEY_TRY(array_alloc(&e->rule.reciprocals, k, size));
    COVEY_TRY(array_alloc(&e->rule.constants, k, size));
    return array_alloc(&e->rule.scratch, rule_scratch_bytes(k), 1);
}

covey_status engine_create(engine *e, const covey_nmf_input *input, size_t k) {
    *e = (engine){.input = input,
                  .kernels = input->kernels,
                  .k = k,
                  .width = whole_vectors(input->kernels, k),
                  .dead = 1e-20,
                  .rule.k = k};
    COVEY_TRY(agree(input->group, allocate(e)));
    COVEY_TRY(side_pool_lines(e, &e->u));
    return side_pool_lines(e, &e->v);
}

covey_status engine_claim(engine *e, bool solves) {
    covey_status status = side_claim(e, &e->u, solves);
    return agree(e->input->group, status == COVEY_OK ? side_claim(e, &e->v, solves) : status);
}

void engine_keep_only_factors(engine *e) {
    side_keep_only_factor(&e->u);
    side_keep_only_factor(&e->v);
}

void engine_free(engine *e) {
    void *arrays[] = {e->strip_sums,   e->strip_lines,      e->panel,         e->partial_gram,
                      e->square,       e->rule.gram,        e->rule.sweep,    e->rule.inverse,
                      e->rule.scratch, e->rule.reciprocals, e->rule.constants};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) array_free(arrays[i]);
    walk_free(&e->walk);
    side_free(&e->u);
    side_free(&e->v);
    *e = (engine){0};
}

static void begin_update(engine *e, side *s, const side *other) {
    rule_prepare(e, s, other);
    memset(s->moments, 0, (e->k + 1) * e->k * sizeof *s->moments);
}

/* Adds up the ranks' right-hand sides, each line's at its owner, which updates it. */
static covey_status update_owned(engine *e, side *s, const side *other) {
    const nmf_kernels *kernels = e->kernels;
    if (covey_size(s->axis->group) > 1) {
        stopwatch_switch(e->watch, STAGE_REDUCE_SCATTER);
        COVEY_TRY(covey_reduce_scatter(s->axis->group, s->sums,
                                       real_at(kernels, s->sums, s->first * e->width), s->counts,
                                       kernels->type, COVEY_SUM));
    }
    begin_update(e, s, other);
    for (size_t i = 0; i < s->own; i += e->walk.capacity) {
        size_t count = smaller(e->walk.capacity, s->own - i), at = (s->first + i) * e->width;
        void *lines = real_at(kernels, s->lines, at);
        rule_apply(e, s, i, count, real_at(kernels, s->sums, at), lines);
        side_add_moments(e, s, lines, count);
    }
    return side_reduce_moments(e, s);
}

static bool next_strip(engine *e) {
    stopwatch_switch(e->watch, STAGE_MULTIPLY);
    return walk_next(&e->walk);
}

static void begin_pass(engine *e, void *sums) {
    stopwatch_switch(e->watch, STAGE_MULTIPLY);
    walk_begin(&e->walk, e->v.lines, sums, e->symmetry_weight,
               !is_for_divergence(&e->u) && !is_for_divergence(&e->v));
}

const void *engine_strip_of_u(engine *e) {
    const walk *w = &e->walk;
    if (e->u.lines) return real_at(e->kernels, e->u.lines, w->first * e->width);
    panels_to_lines(e, panel_at(e, e->u.panels, w->first), w->count, e->strip_lines);
    return e->strip_lines;
}

static void accumulate_strip(engine *e, const void *u_lines) {
    stopwatch_switch(e->watch, STAGE_MULTIPLY);
    if (is_for_divergence(&e->v)) walk_use_ratio(&e->walk, u_lines);
    walk_accumulate(&e->walk, u_lines);
}

/* With whole lines of the matrix on one rank, one pass updates U and, given `sums`, multiplies by
 * it. */
static covey_status fused_pass(engine *e, void *sums) {
    walk *w = &e->walk;
    side *u = &e->u;
    begin_update(e, u, &e->v);
    for (begin_pass(e, sums); next_strip(e);) {
        if (is_for_divergence(u)) walk_use_ratio(w, engine_strip_of_u(e));
        walk_multiply(w, e->strip_sums);
        rule_apply(e, u, w->first, w->count, e->strip_sums, e->strip_lines);
        side_add_moments(e, u, e->strip_lines, w->count);
        if (sums) accumulate_strip(e, e->strip_lines);
    }
    return side_reduce_moments(e, u);
}

static covey_status update_u(engine *e) {
    walk *w = &e->walk;
    side *u = &e->u;
    if (!u->lines) return fused_pass(e, NULL);
    if (is_for_divergence(u)) COVEY_TRY(side_share(e, u));
    for (begin_pass(e, NULL); next_strip(e);) {
        if (is_for_divergence(u)) walk_use_ratio(w, engine_strip_of_u(e));
        walk_multiply(w, real_at(e->kernels, u->sums, w->first * e->width));
    }
    return update_owned(e, u, &e->v);
}

static covey_status update_v(engine *e) {
    COVEY_TRY(side_share(e, &e->u));
    for (begin_pass(e, e->v.sums); next_strip(e);) accumulate_strip(e, engine_strip_of_u(e));
    return update_owned(e, &e->v, &e->u);
}

covey_status engine_update(engine *e, side *s) {
    COVEY_TRY(side_share(e, &e->v));
    return s == &e->u ? update_u(e) : update_v(e);
}

covey_status engine_step(engine *e) {
    COVEY_TRY(side_share(e, &e->v));
    if (e->u.lines) {
        COVEY_TRY(update_u(e));
        return update_v(e);
    }
    COVEY_TRY(fused_pass(e, e->v.sums));
    return update_owned(e, &e->v, &e->u);
}

covey_status engine_project(engine *e, projection wanted) {
    walk *w = &e->walk;
    side *u = &e->u;
    u->rule = RULE_COPY;
    e->v.rule = wanted == PROJECT_BACK ? RULE_COPY : RULE_KEEP;
    if (u->lines) return engine_step(e);
    COVEY_TRY(side_share(e, &e->v));
    begin_update(e, u, &e->v);
    for (begin_pass(e, wanted == PROJECT_BACK ? e->v.sums : NULL); next_strip(e);) {
        walk_multiply(w, e->strip_sums);
        if (wanted == PROJECT_BACK) walk_accumulate(w, e->strip_sums);
        if (wanted == PROJECT_GRAM) side_add_moments(e, u, e->strip_sums, w->count);
        if (wanted == PROJECT_KEEP)
            rule_apply(e, u, w->first, w->count, e->strip_sums, e->strip_lines);
    }
    u->stale = true;
    if (wanted == PROJECT_KEEP) return COVEY_OK;
    return wanted == PROJECT_BACK ? update_owned(e, &e->v, u) : side_reduce_moments(e, u);
}
