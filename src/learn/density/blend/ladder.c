#include "learn/density/blend/ladder.h"

#include <math.h>

enum {
    JUDGED_ROWS = 512, /* on which amounts of shrinkage are compared */
    GAP_ROUNDS = 3,    /* of drawing the gaps, for one component */
    ROWS_TO_CUT = 20,
    ROWS_TO_STAY = 3,
    POWER_STEPS = 10,
    /* A classifier needs rough mixtures, and a density good ones. */
    CLASS_STEPS = 6,
    DENSITY_STEPS = 40
};

#define HEAVY_TAIL 10.0
#define LIGHT_TAIL 1000.0
#define TO_DIAGONAL 0.2 /* how far the components' common covariance is shrunk */

static size_t square_values(const view *in) { return in->dims * padded(in->dims); }

/* matrix = keep * matrix + full * target + diagonal * the target's diagonal. */
static void shrink(const view *in, double *matrix, double keep, const double *target, double full,
                   double diagonal) {
    for (size_t i = 0; i < in->dims; i++) {
        const size_t at = i * padded(in->dims);
        const double extra = diagonal * target[at + i];
        for (size_t j = 0; j <= i; j++)
            matrix[at + j] = keep * matrix[at + j] + full * target[at + j];
        matrix[at + i] += extra;
    }
}

static void add_floors(const view *in, double *matrix) {
    for (size_t k = 0; k < in->dims; k++) matrix[k * padded(in->dims) + k] += in->floors[k];
}

/* From a covariance in the whitener's place. */
static void whiten(const view *in, component own) {
    add_floors(in, own.whitener);
    *own.log_det = blend_kernels_here()->whiten(in->dims, own.whitener, padded(in->dims));
}

static void set_mean(const view *in, const double *tally, component own) {
    for (size_t k = 0; k < in->dims; k++)
        own.mean[k] = tally_sums(in, tally)[k] / tally_weight(in, tally);
}

/* The tally's shares of each feature's categories, drawn toward the logs in `toward` or else toward
 * the whole sample's. */
static void set_shares(const view *in, const double *tally, const double *toward, double *logs) {
    const double *counts = tally_cells(in, tally);
    for (size_t k = in->dims, first = 0; k < in->width; first += in->axes[k++].categories + 1) {
        const size_t categories = in->axes[k].categories;
        const double rows = 1 + (double)categories / 2, known = 1 - in->shares[k][categories];
        double total = rows;
        for (size_t i = 0; i < categories; i++) total += counts[first + i];
        for (size_t i = 0; i < categories; i++) {
            const double usual = toward ? exp(toward[first + i]) : in->shares[k][i] / known;
            logs[first + i] = log((counts[first + i] + rows * usual) / total);
        }
    }
}

/* Leaving a row out of a covariance is a change of rank one. It turns the row's square q into
 * stretch q / (1 - leverage q), and multiplies the determinant by 1 - leverage q. */
typedef struct leaving_out {
    double leverage, stretch;
} leaving_out;

static const double tails[] = {HEAVY_TAIL, LIGHT_TAIL};

/* Adds the log densities of the first rows, each left out in turn, under each of the tails. */
static void judge(const ladder *self, const cloud *rows, size_t count, component own,
                  leaving_out how, double *fits) {
    const blend_kernels *kernels = blend_kernels_here();
    const view *in = self->view;
    for (size_t first = 0; first < count; first += TILE) {
        strip squares, kept, logs, powers;
        cloud_lay_out(in, rows, first, count, self->desk);
        kernels->distances(in->dims, self->desk->tile.values, own.mean, own.whitener,
                           padded(in->dims), self->desk->centred, squares);
        for (size_t i = 0; i < TILE; i++) {
            kept[i] = 1 - how.leverage * squares[i];
            kept[i] = kept[i] > 1e-3 ? kept[i] : 1e-3;
            squares[i] *= how.stretch / kept[i];
        }
        kernels->logs(kept, 1, 0);
        for (size_t i = 0; i < TILE; i++) kept[i] = -kept[i] / 2 - *own.log_det;
        for (size_t t = 0; t < 2; t++) {
            memcpy(logs, squares, sizeof logs);
            for (size_t i = 0; i < TILE; i++) powers[i] = (tails[t] + (double)in->dims) / 2;
            kernels->fall_off(logs, kept, powers, tails[t]);
            for (size_t i = 0; i < self->desk->tile.count; i++) fits[t] += logs[i];
        }
    }
    for (size_t t = 0; t < 2; t++) fits[t] += (double)count * log_t_constant(tails[t], in->dims);
}

static void shrink_shared(const view *in, const double *scatter, double rows, double share,
                          double *covariance) {
    shrink(in, covariance, 0, scatter, (1 - share) / rows, share / rows);
}

/* How far the shared covariance is best shrunk toward its diagonal. */
static double choose_sharing(const ladder *self, const double *scatter, size_t rows) {
    static const double shares[] = {0.001, 0.03, 0.1, 0.3, 0.6, 0.9};
    const view *in = self->view;
    component trial = component_of(in, ladder_at(self, RUNG_SHARED, 0), 0);
    double highest = -INFINITY;
    size_t best = 0;
    for (size_t i = 0; i < sizeof shares / sizeof *shares && i <= best + 1; i++) {
        double fits[2] = {0};
        shrink_shared(in, scatter, (double)rows, shares[i], trial.whitener);
        whiten(in, trial);
        for (size_t c = 0; c < self->classes; c++) {
            const double count = (double)self->clouds[c].count, gain = count / fmax(count - 1, 1);
            trial.mean = component_of(in, ladder_at(self, RUNG_SHARED, c), 0).mean;
            judge(self, &self->clouds[c],
                  smaller(self->clouds[c].count, divide_up(JUDGED_ROWS, self->classes)), trial,
                  (leaving_out){(1 - shares[i]) * gain / (double)rows, gain * gain}, fits);
        }
        if (!(fits[0] > highest)) continue;
        highest = fits[0];
        best = i;
    }
    return shares[best];
}

static covey_status fit_shared(ladder *self, size_t rows, double *tally, double *scatter) {
    const view *in = self->view;
    memset(scatter, 0, square_values(in) * sizeof *scatter);
    for (size_t c = 0; c < self->classes; c++) {
        COVEY_TRY(mixture_alloc(in, 1, HEAVY_TAIL, ladder_at(self, RUNG_SHARED, c)));
        const component own = component_of(in, ladder_at(self, RUNG_SHARED, c), 0);
        cloud_tally(in, &self->clouds[c], tally);
        tally_add_scatter(in, tally, scatter);
        set_mean(in, tally, own);
        set_shares(in, tally, NULL, own.log_shares);
    }
    shrink_shared(in, scatter, (double)rows, choose_sharing(self, scatter, rows), self->shared);
    const component first = component_of(in, ladder_at(self, RUNG_SHARED, 0), 0);
    memcpy(first.whitener, self->shared, square_values(in) * sizeof(double));
    whiten(in, first);
    for (size_t c = 1; c < self->classes; c++) {
        const component own = component_of(in, ladder_at(self, RUNG_SHARED, c), 0);
        memcpy(own.whitener, first.whitener, square_values(in) * sizeof(double));
        *own.log_det = *first.log_det;
    }
    return COVEY_OK;
}

covey_status ladder_start(ladder *self, const row_sample *sample, const uint32_t *which,
                          const uint32_t *starts) {
    const view *in = self->view;
    double *tally, *scatter;
    POOL_ALLOC(&self->arrays, self->clouds, self->classes);
    POOL_ALLOC(&self->arrays, self->mixtures, RUNGS * self->classes);
    POOL_ALLOC(&self->arrays, self->shared, square_values(in));
    POOL_ALLOC(&self->arrays, scatter, square_values(in));
    POOL_ALLOC(&self->arrays, tally, tally_values(in));
    bool has_gaps = false;
    for (size_t c = 0; c < self->classes; c++) {
        COVEY_TRY(cloud_gather(in, sample, which + starts[c], starts[c + 1] - starts[c], self->desk,
                               &self->clouds[c]));
        has_gaps |= self->clouds[c].missing != NULL;
    }
    for (int round = 0;; round++) {
        COVEY_TRY(fit_shared(self, starts[self->classes], tally, scatter));
        if (!has_gaps || round == GAP_ROUNDS) return COVEY_OK;
        for (size_t c = 0; c < self->classes; c++)
            COVEY_TRY(
                cloud_redraw(in, &self->clouds[c], ladder_at(self, RUNG_SHARED, c), self->desk));
    }
}

/* The class's scatter and `extra` rows' worth of the shared covariance, or of its diagonal. */
static void set_single(const ladder *self, const double *tally, double extra, bool diagonal,
                       component own) {
    const view *in = self->view;
    const double total = tally_weight(in, tally) + extra;
    memset(own.whitener, 0, square_values(in) * sizeof(double));
    tally_add_scatter(in, tally, own.whitener);
    shrink(in, own.whitener, 1 / total, self->shared, diagonal ? 0 : extra / total,
           diagonal ? extra / total : 0);
    whiten(in, own);
}

static covey_status fit_single(ladder *self, const cloud *rows, double *tally, mixture *made) {
    static const double extras[] = {0.1, 0.4, 1.6, 6.4, 25}; /* rows for each number */
    const view *in = self->view;
    const double count = (double)rows->count, dims = (double)in->dims;
    const size_t judged = smaller(rows->count, JUDGED_ROWS);
    COVEY_TRY(mixture_alloc(in, 1, HEAVY_TAIL, made));
    const component own = component_of(in, made, 0);
    cloud_tally(in, rows, tally);
    set_mean(in, tally, own);
    set_shares(in, tally, NULL, own.log_shares);
    double highest = -INFINITY, best_extra = 25 * dims;
    bool best_diagonal = false;
    for (int diagonal = 0; rows->count > 2 && diagonal < 2; diagonal++) {
        double last = -INFINITY;
        for (size_t i = 0; i < sizeof extras / sizeof *extras; i++) {
            const double extra = extras[i] * dims, gain = count / (count - 1);
            const double rest = (count - 1 + extra) / (count + extra);
            double fits[2] = {0};
            set_single(self, tally, extra, diagonal, own);
            judge(self, rows, judged, own,
                  (leaving_out){gain / (count + extra), gain * gain * rest}, fits);
            const double fit = fmax(fits[0], fits[1]) + (double)judged * dims / 2 * log(rest);
            if (!(fit > last)) break;
            if ((last = fit) <= highest) continue;
            highest = fit;
            best_extra = extra;
            best_diagonal = diagonal;
            made->tail = tails[fits[1] > fits[0]];
        }
    }
    set_single(self, tally, best_extra, best_diagonal, own);
    return COVEY_OK;
}

/* Makes a component of each tally that has enough rows. Their covariances are drawn toward the one
 * that they have in common, and their categories toward the class's. */
static covey_status maximise(const ladder *self, size_t c, const double *tallies, size_t parts,
                             double *common, mixture *made) {
    const view *in = self->view;
    const mixture *single = ladder_at(self, RUNG_SINGLE, c);
    const size_t size = tally_values(in);
    const double dims = (double)in->dims, extra = dims + 2;
    const double borrowed = self->classes > 1 ? dims / 2 : 0;
    double least = 0, total = 0;
    size_t count = 0;
    for (size_t i = 0; i < parts; i++) least = fmax(least, tally_weight(in, tallies + i * size));
    least = fmin(least, ROWS_TO_STAY);
    memset(common, 0, square_values(in) * sizeof *common);
    for (const double *tally = tallies; tally < tallies + parts * size; tally += size) {
        if (tally_weight(in, tally) < least) continue;
        tally_add_scatter(in, tally, common);
        total += tally_weight(in, tally);
        count++;
    }
    shrink(in, common, 1 - TO_DIAGONAL, common, 0, TO_DIAGONAL);
    shrink(in, common, 1 / (total + borrowed), self->shared, borrowed / (total + borrowed), 0);
    COVEY_TRY(mixture_alloc(in, count, single->tail, made));
    count = 0;
    for (const double *tally = tallies; tally < tallies + parts * size; tally += size) {
        const double weight = tally_weight(in, tally);
        if (weight < least) continue;
        const component own = component_of(in, made, count++);
        *own.log_weight = log(weight / total);
        set_mean(in, tally, own);
        set_shares(in, tally, component_of(in, single, 0).log_shares, own.log_shares);
        tally_add_scatter(in, tally, own.whitener);
        shrink(in, own.whitener, 1 / (weight + extra), common, extra / (weight + extra), 0);
        whiten(in, own);
    }
    return COVEY_OK;
}

/* The covariance's first principal axis, by the power method. The covariance is W^-1 W^-T. */
static void find_long_axis(const view *in, const double *w, double *v) {
    const size_t dims = in->dims, stride = padded(dims);
    for (size_t k = 0; k < dims; k++) v[k] = 0.5 + uniform_at(k);
    for (int step = 0; step < POWER_STEPS; step++) {
        for (size_t i = dims; i--;) {
            const double own = v[i] /= w[i * stride + i];
            for (size_t j = 0; j < i; j++) v[j] -= w[i * stride + j] * own;
        }
        for (size_t i = 0; i < dims; i++)
            v[i] = (v[i] - dot(w + i * stride, v, i)) / w[i * stride + i];
        const double length = sqrt(dot(v, v, dims));
        for (size_t k = 0; k < dims; k++) v[k] /= length;
    }
}

/* At the category whose share is nearest to a half. */
static void cut_categories(const view *in, component own, cut *made) {
    double nearest = 1;
    for (size_t k = in->dims, first = 0; k < in->width; first += in->axes[k++].categories + 1)
        for (size_t cell = first; cell < first + in->axes[k].categories; cell++) {
            const double distance = fabs(exp(own.log_shares[cell]) - 0.5);
            if (distance >= nearest) continue;
            nearest = distance;
            made->axis = k;
            made->cell = cell;
        }
}

/* Numbers and categories take turns. Returns how many components are large enough to cut. */
static size_t plan_cuts(const view *in, const mixture *from, size_t rows, size_t rung,
                        double *directions, cut *cuts) {
    size_t wanted = 0;
    for (size_t index = 0; index < from->count; index++) {
        const component own = component_of(in, from, index);
        cut *made = &cuts[index];
        if (!in->width || exp(*own.log_weight) * (double)rows < ROWS_TO_CUT) continue;
        wanted += made->wanted = true;
        if (in->cells && (!in->dims || (rung + index) % 2)) {
            cut_categories(in, own, made);
            continue;
        }
        find_long_axis(in, own.whitener, made->direction = directions + index * in->dims);
        made->offset = dot(made->direction, own.mean, in->dims);
    }
    return wanted;
}

/* Room for fitting one rung of one class. */
typedef struct workshop {
    double *tallies, *common;
    pool arrays;
} workshop;

static covey_status open_workshop(const view *in, size_t parts, workshop *made) {
    POOL_ALLOC(&made->arrays, made->tallies, parts * tally_values(in));
    POOL_ALLOC(&made->arrays, made->common, square_values(in));
    return COVEY_OK;
}

static covey_status take_step(ladder *self, size_t c, size_t rows, const mixture *from,
                              const cut *cuts, workshop *shop, mixture *made, double *fit) {
    COVEY_TRY(cloud_share_out(self->view, &self->clouds[c], rows, from, cuts, self->desk,
                              shop->tallies, fit));
    return maximise(self, c, shop->tallies, from->count * (cuts ? 2 : 1), shop->common, made);
}

static covey_status copy_mixture(const view *in, const mixture *from, mixture *made) {
    COVEY_TRY(mixture_alloc(in, from->count, from->tail, made));
    memcpy(made->values, from->values, from->count * component_values(in) * sizeof(double));
    return COVEY_OK;
}

/* All steps but the last take only as many rows as it needs to place the components. */
static covey_status fit_doubled(ladder *self, size_t rung, size_t c, workshop *shop) {
    const view *in = self->view;
    const bool for_density = self->classes == 1;
    cloud *rows = &self->clouds[c];
    mixture *from = ladder_at(self, rung - 1, c), *made = ladder_at(self, rung, c);
    cut *cuts;
    double *directions, fit, last = -INFINITY;
    POOL_ALLOC(&shop->arrays, cuts, from->count);
    POOL_ALLOC(&shop->arrays, directions, from->count * in->dims);
    if (!plan_cuts(in, from, rows->count, rung, directions, cuts))
        return copy_mixture(in, from, made);
    COVEY_TRY(open_workshop(in, 2 * from->count, shop));
    const size_t some =
        smaller(rows->count, (for_density ? 8192 : 512) + from->count * (128 + 8 * in->width));
    COVEY_TRY(take_step(self, c, some, from, cuts, shop, made, &fit));
    for (int step = 2; step < (for_density ? DENSITY_STEPS : CLASS_STEPS); step++, last = fit) {
        COVEY_TRY(take_step(self, c, some, made, NULL, shop, made, &fit));
        if (fit - last < (for_density ? 1e-5 : 1e-3)) break;
    }
    COVEY_TRY(cloud_redraw(in, rows, made, self->desk));
    return take_step(self, c, rows->count, made, NULL, shop, made, &fit);
}

static covey_status fit_single_with_gaps(ladder *self, size_t c, workshop *shop) {
    mixture *made = ladder_at(self, RUNG_SINGLE, c);
    COVEY_TRY(open_workshop(self->view, 1, shop));
    for (int round = 0;; round++) {
        COVEY_TRY(fit_single(self, &self->clouds[c], shop->tallies, made));
        if (!self->clouds[c].missing || round == GAP_ROUNDS) return COVEY_OK;
        COVEY_TRY(cloud_redraw(self->view, &self->clouds[c], made, self->desk));
    }
}

covey_status ladder_climb(ladder *self, size_t rung, size_t c) {
    workshop shop = {0};
    covey_status status = rung == RUNG_SINGLE ? fit_single_with_gaps(self, c, &shop)
                                              : fit_doubled(self, rung, c, &shop);
    pool_free(&shop.arrays);
    return status;
}

static covey_status fit_adopted(ladder *self, size_t c, mixture *made, workshop *shop) {
    cloud *rows = &self->clouds[c];
    double fit;
    COVEY_TRY(open_workshop(self->view, made->count, shop));
    for (int step = 0; step < 2; step++) {
        COVEY_TRY(cloud_redraw(self->view, rows, made, self->desk));
        COVEY_TRY(take_step(self, c, rows->count, made, NULL, shop, made, &fit));
    }
    return COVEY_OK;
}

covey_status ladder_adopt(ladder *self, size_t rung, size_t c, const mixture *from) {
    const mixture *single = ladder_at(self, RUNG_SINGLE, c);
    mixture *made = ladder_at(self, rung, c);
    if (!single->count) COVEY_TRY(ladder_climb(self, RUNG_SINGLE, c));
    if (rung == RUNG_SINGLE) return COVEY_OK;
    COVEY_TRY(copy_mixture(self->view, from->count > 1 ? from : single, made));
    workshop shop = {0};
    covey_status status = from->count > 1 ? fit_adopted(self, c, made, &shop) : COVEY_OK;
    pool_free(&shop.arrays);
    return status;
}

void ladder_drop(ladder *self, size_t c) { cloud_free(&self->clouds[c]); }

void ladder_free(ladder *self) {
    for (size_t c = 0; self->clouds && c < self->classes; c++) ladder_drop(self, c);
    for (size_t i = 0; self->mixtures && i < RUNGS * self->classes; i++)
        mixture_free(&self->mixtures[i]);
    pool_free(&self->arrays);
    *self = (ladder){0};
}
