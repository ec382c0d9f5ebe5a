/* Random starts, and the caller's own. */
#include "data/stream.h"
#include "learn/agree.h"
#include "learn/nmf/engine.h"

void random_panel(const engine *e, const side *s, size_t line, uint64_t seed, double low,
                  double high, void *panel) {
    /* A symmetric fit starts with both factors the same. */
    uint64_t stream_key = mix_bits(mix_bits(seed) + 1 + (s->axis->is_rows && !e->symmetry_weight));
    uint32_t keys[PANEL];
    for (size_t i = 0; i < PANEL; i++)
        keys[i] =
            (uint32_t)mix_bits(stream_key + share_global(&s->axis->held, s->first + line + i));
    e->kernels->randomise(e->k, keys, low, high, panel);
}

void side_randomise(engine *e, side *s, uint64_t seed, double low, double high) {
    for (size_t line = 0; line < s->own; line += PANEL)
        random_panel(e, s, line, seed, low, high, panel_at(e, s->panels, line));
    s->stale = true;
}

static covey_status check_start(const covey_matrix *matrix, const char *name, size_t rows,
                                size_t columns, double *largest) {
    COVEY_TRY(check_dense_matrix(matrix, name));
    if (matrix->rows != rows || matrix->columns != columns)
        return BAD_DATA("%s is %zu by %zu, and must be %zu by %zu", name, matrix->rows,
                        matrix->columns, rows, columns);
    *largest = 0;
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++) {
            double value = matrix_get(matrix, i, j);
            if (!(value >= 0 && value < INFINITY))
                return BAD_DATA("row %zu, column %zu (counted from 1) of %s is %g; it must be "
                                "finite and not negative",
                                i + 1, j + 1, name, value);
            if (value > *largest) *largest = value;
        }
    return COVEY_OK;
}

/* Tells every rank the largest value of each given factor, or -1 for one that is not given. */
static covey_status find_given(engine *e, const covey_nmf_options *options, double largest[2]) {
    const matrix_block *block = &e->input->block;
    covey_group *group = e->input->group;
    covey_status status = COVEY_OK;
    largest[0] = largest[1] = -1;
    if (covey_rank(group) == 0 && options->start_w)
        status = check_start(options->start_w, "the given W", block->rows.size, e->k, &largest[0]);
    if (covey_rank(group) == 0 && options->start_h && status == COVEY_OK)
        status =
            check_start(options->start_h, "the given H", e->k, block->columns.size, &largest[1]);
    COVEY_TRY(agree(group, status));
    return covey_broadcast(group, largest, 2, COVEY_F64, 0);
}

/* Otherwise the first step might update the given factor against a random one, and lose it. */
static covey_status fit_other_side(engine *e, side *s) {
    s->rule = RULE_HALS;
    s->repeats = 10;
    return engine_update(e, s);
}

/* Among many zeros, a random start often ends in a worse minimum. Without them it does as well as
 * NNDSVD, and sooner. */
static covey_nmf_start choose_start(const engine *e, const covey_nmf_options *options) {
    if (options->start != COVEY_NMF_START_AUTO) return options->start;
    const covey_nmf_input *input = e->input;
    bool mostly_zeros = input->block.sparse || input->nonzero <= input->entries / 4;
    return mostly_zeros && !options->symmetric && e->k <= e->v.axis->held.size
               ? COVEY_NMF_START_NNDSVDA
               : COVEY_NMF_START_RANDOM;
}

covey_status start_factors(engine *e, const covey_nmf_options *options, uint64_t seed,
                           bool complete) {
    const covey_nmf_input *input = e->input;
    side *w = engine_w(e), *h = engine_h(e);
    double largest[2];
    COVEY_TRY(find_given(e, options, largest));
    bool given_w = largest[0] >= 0, given_h = largest[1] >= 0;
    /* A given factor is scaled to about 1, whatever share of the matrix's size it carries. */
    h->unit = sqrt(input->scale);
    if (!options->symmetric && largest[0] > 0) h->unit = ldexp(input->scale, ilogb(largest[0]));
    if (!options->symmetric && largest[1] > 0) h->unit = ldexp(1, -ilogb(largest[1]));
    /* A fixed H that a penalty has shrunk stays small, or the penalty would leave the type's range.
     */
    double l2 = options->w_penalty.l2 * (double)h->axis->held.size + options->w_penalty.squared_l1;
    if (!complete && l2 > 0)
        h->unit = fmin(h->unit, fmax(sqrt(input->scale), ldexp(1, -ilogb(l2) / 2)));
    w->unit = input->scale / h->unit;
    if (!w->unit || isinf(w->unit))
        return BAD_DATA("the given factor is so large or small that its scale would overflow");

    covey_nmf_start start = choose_start(e, options);
    if (!given_w && !given_h && start != COVEY_NMF_START_RANDOM)
        return start_nndsvd(e, start, seed);
    COVEY_TRY(engine_claim(e, true));
    double mean = input->sum / (double)w->axis->held.size / (double)h->axis->held.size;
    double high = 2 * sqrt(mean / (double)e->k); /* so that the product has the matrix's mean */
    if (given_w) COVEY_TRY(side_distribute(e, w, options->start_w));
    if (given_h) COVEY_TRY(side_distribute(e, h, options->start_h));
    if (!given_w) side_randomise(e, w, seed, 0, high);
    if (!given_h) side_randomise(e, h, seed, 0, high);
    if (!complete || given_w == given_h || options->solver == COVEY_NMF_MU ||
        options->solver == COVEY_NMF_MU_KL)
        return COVEY_OK;
    return fit_other_side(e, given_w ? h : w);
}
