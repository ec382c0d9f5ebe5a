/* NNDSVD: from each leading singular pair, the positive or the negative parts. The pairs come from
 * randomised subspace iteration, run on the solver's own loop. */
#include "data/stream.h"
#include "learn/agree.h"
#include "learn/nmf/engine.h"
#include "learn/nmf/small.h"

enum {
    OVERSAMPLING = 8,
    WIDEST_VECTOR = 16, /* further vectors up to a multiple of this cost next to nothing */
    POWER_STEPS = 5
};

/* Sets e's V to `weights` (e->k by svd->k) times the components of svd's V. */
static void mix_components(engine *svd, const double *weights, engine *e) {
    const side *from = &svd->v;
    side *to = &e->v;
    const nmf_kernels *kernels = svd->kernels;
    for (size_t i = 0; i < e->k * svd->k; i++) real_set(kernels, svd->rule.gram, i, weights[i]);
    for (size_t line = 0; line < from->own; line += PANEL) {
        kernels->product(&(product_args){.rows = e->k,
                                         .width = PANEL,
                                         .depth = svd->k,
                                         .a = svd->rule.gram,
                                         .a_row_stride = svd->k,
                                         .a_depth_stride = 1,
                                         .b = panel_at(svd, from->panels, line),
                                         .b_stride = PANEL,
                                         .c = svd->panel,
                                         .c_stride = PANEL});
        memcpy(panel_at(e, to->panels, line), svd->panel, e->k * PANEL * kernels->size);
    }
    to->stale = true;
}

static covey_status orthonormalise(engine *svd) {
    double noise = 16 * svd->kernels->epsilon;
    COVEY_TRY(side_precise_gram(svd, &svd->v, svd->square));
    invert_cholesky(svd->square, svd->k, fmax(noise * noise, 1e-14));
    mix_components(svd, svd->square, svd);
    return COVEY_OK;
}

/* Makes e's V the leading singular vectors of the short axis. */
static covey_status find_singular_vectors(engine *svd, engine *e, uint64_t seed) {
    const size_t size = svd->k;
    side_randomise(svd, &svd->v, seed, -1, 1);

    for (int step = 0; step < POWER_STEPS; step++) {
        COVEY_TRY(engine_project(svd, PROJECT_BACK));
        COVEY_TRY(orthonormalise(svd));
    }
    COVEY_TRY(engine_project(svd, PROJECT_GRAM));
    engine_keep_only_factors(svd);

    double *values = svd->rule.scratch, *vectors = svd->square, *leading = vectors + size * size;
    diagonalise(svd->u.moments, size, values, vectors);
    for (size_t t = 0; t < e->k; t++) {
        size_t best = 0;
        for (size_t s = 1; s < size; s++)
            if (values[s] > values[best]) best = s;
        memcpy(leading + t * size, vectors + best * size, size * sizeof *leading);
        values[best] = -INFINITY;
    }

    mix_components(svd, leading, e);
    return COVEY_OK;
}

/* For each component, the squared lengths of its positive and of its negative part. */
static void add_part_lengths(const engine *e, const side *s, double *lengths) {
    for (size_t line = 0; line < s->own; line += PANEL) {
        const void *panel = panel_at(e, s->panels, line);
        size_t count = smaller(PANEL, s->own - line);
        for (size_t t = 0; t < e->k; t++)
            e->kernels->add_signed_squares(real_at(e->kernels, panel, t * PANEL), count,
                                           lengths + 2 * t);
    }
}

static void keep_parts(engine *e, side *s, const double *scales, covey_nmf_start variant,
                       uint64_t seed) {
    const covey_nmf_input *input = e->input;
    double mean = input->sum / (double)input->block.rows.size / (double)input->block.columns.size;
    if (mean) mean /= sqrt(input->largest); /* a factor's size goes as the root of the matrix's */
    double low = variant == COVEY_NMF_START_NNDSVDA ? mean : 0;
    double high = variant == COVEY_NMF_START_NNDSVDAR ? mean / 50 : low;
    for (size_t line = 0; line < s->own; line += PANEL) {
        random_panel(e, s, line, seed, low, high, e->panel);
        e->kernels->keep_positive(e->k, scales, e->panel, panel_at(e, s->panels, line));
    }
    s->stale = true;
}

static covey_status make_nonnegative(engine *e, covey_nmf_start variant, uint64_t seed) {
    const size_t k = e->k;
    double *u_lengths = e->rule.scratch, *v_lengths = u_lengths + 2 * k;
    double *u_scales = v_lengths + 2 * k, *v_scales = u_scales + k;
    memset(u_lengths, 0, 4 * k * sizeof *u_lengths);
    add_part_lengths(e, &e->u, u_lengths);
    add_part_lengths(e, &e->v, v_lengths);
    COVEY_TRY(covey_allreduce(e->input->group, u_lengths, u_lengths, 4 * k, COVEY_F64, COVEY_SUM));
    for (size_t t = 0; t < k; t++) {
        const double *u = u_lengths + 2 * t, *v = v_lengths + 2 * t;
        bool negative = u[1] * v[1] > u[0] * v[0];
        bool empty = u[negative] * v[negative] < 1e-30;
        double balance = empty ? 0 : pow(v[negative] / u[negative], 0.25) * (negative ? -1 : 1);
        u_scales[t] = balance;
        v_scales[t] = empty ? 0 : 1 / balance;
    }
    keep_parts(e, &e->u, u_scales, variant, seed);
    keep_parts(e, &e->v, v_scales, variant, seed);
    return COVEY_OK;
}

covey_status start_nndsvd(engine *e, covey_nmf_start variant, uint64_t seed) {
    size_t shorter = e->v.axis->held.size;
    if (e->k > shorter)
        return BAD_DATA(
            "an NNDSVD start needs k to be at most the matrix's shorter side, %zu; give %s",
            shorter, SETTING_OF(covey_nmf_options, start, "random"));
    engine svd;
    size_t size = divide_up(e->k + OVERSAMPLING, WIDEST_VECTOR) * WIDEST_VECTOR;
    covey_status status = engine_create(&svd, e->input, smaller(size, shorter));
    if (status == COVEY_OK) status = engine_claim(&svd, false);
    if (status == COVEY_OK) status = find_singular_vectors(&svd, e, seed);
    engine_free(&svd);
    COVEY_TRY(status);
    COVEY_TRY(engine_claim(e, true));
    COVEY_TRY(engine_project(e, PROJECT_KEEP));
    return make_nonnegative(e, variant, seed);
}
