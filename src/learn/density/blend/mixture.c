#include "learn/density/blend/mixture.h"

#include "learn/density/lapack.h"

#include <math.h>

_Static_assert(MAX_DIMS <= UINT8_MAX + 1, "an axis must fit a gap's byte");

void mixture_free(mixture *self) {
    array_free(self->values);
    array_free(self->precisions);
    *self = (mixture){0};
}

covey_status mixture_alloc(const view *in, size_t count, double tail, mixture *self) {
    mixture_free(self);
    *self = (mixture){.count = count, .tail = tail};
    return array_alloc(&self->values, count * component_values(in), sizeof(double));
}

covey_status mixture_expect_gaps(const view *in, mixture *self) {
    if (self->precisions) return COVEY_OK;
    const size_t dims = in->dims, side = padded(dims);
    COVEY_TRY(array_alloc(&self->precisions, self->count * side * side + 1, sizeof(double)));
    uint32_t all[MAX_DIMS];
    double ones[MAX_DIMS];
    for (uint32_t k = 0; k < MAX_DIMS; k++) ones[all[k] = k] = 1;
    for (size_t index = 0; index < self->count; index++) {
        double *own = self->precisions + index * side * side;
        blend_kernels_here()->scatter(component_of(in, self, index).whitener, side, all, ones, dims,
                                      own, side);
        for (size_t i = 0; i < dims; i++)
            for (size_t j = 0; j < i; j++) own[j * side + i] = own[i * side + j];
    }
    return COVEY_OK;
}

double log_t_constant(double tail, size_t dims) {
    int sign;
    return lgamma_r((tail + (double)dims) / 2, &sign) - lgamma_r(tail / 2, &sign) -
           (double)dims / 2 * log(tail * M_PI);
}

covey_status desk_alloc(pool *arrays, size_t features, desk *made) {
    POOL_ALLOC(arrays, made->tile.values, features);
    POOL_ALLOC(arrays, made->centred, features);
    POOL_ALLOC(arrays, made->shares, MAX_COMPONENTS);
    POOL_ALLOC(arrays, made->gaps, TILE);
    POOL_ALLOC(arrays, made->factor, features * features);
    return COVEY_OK;
}

/* The gaps' block of the precision is U^T U. Returns log det U, or NaN if rounding has spoilt it.
 */
static double factor_gaps(const double *precision, size_t side, const gaps *missing, double *u) {
    const size_t count = missing->count;
    for (size_t j = 0; j < count; j++)
        for (size_t i = 0; i <= j; i++)
            u[j * count + i] = precision[missing->axes[j] * side + missing->axes[i]];
    if (!plain_cholesky(count, u, count)) return NAN;
    double log_det = 0, product = 1;
    for (size_t j = 0; j < count; j++) {
        product *= u[j * count + j];
        if (product > 1e-100 && product < 1e100) continue;
        log_det += log(product);
        product = 1;
    }
    return log_det + log(product);
}

/* How the other numbers pull on the gaps: U^-T times the gaps' rows of the precision, times the
 * centred row, whose values are `step` apart and 0 in the gaps. */
static void find_pull(const double *precision, size_t dims, const gaps *missing, const double *u,
                      const double *centred, size_t step, double *pull) {
    for (size_t j = 0; j < missing->count; j++) {
        const double *own = precision + missing->axes[j] * padded(dims);
        double sum = 0;
        for (size_t k = 0; k < dims; k++) sum += own[k] * centred[k * step];
        pull[j] = sum;
    }
    plain_solve(true, missing->count, 1, u, missing->count, pull, missing->count);
}

static bool are_same_gaps(const gaps *a, const gaps *b) {
    return a->count == b->count && !memcmp(a->axes, b->axes, a->count);
}

/* Integrates the gaps out of one component's squares and constants. */
static void leave_gaps_out(const view *in, const double *precision, desk *at, double *squares,
                           double *constants) {
    const gaps *factored = NULL;
    double log_det = 0, pull[MAX_DIMS];
    for (size_t i = 0; i < at->tile.count; i++) {
        const gaps *missing = &at->gaps[i];
        if (!missing->count) continue;
        if (!factored || !are_same_gaps(factored, missing))
            log_det = factor_gaps(precision, padded(in->dims), factored = missing, at->factor);
        if (isnan(log_det)) continue;
        find_pull(precision, in->dims, missing, at->factor, *at->centred + i, TILE, pull);
        for (size_t j = 0; j < missing->count; j++) squares[i] -= pull[j] * pull[j];
        squares[i] = squares[i] > 0 ? squares[i] : 0;
        constants[i] -= log_det;
    }
}

static void find_gaps(const view *in, desk *at, size_t row) {
    gaps *own = &at->gaps[row];
    own->count = 0;
    for (size_t k = 0; k < in->dims; k++)
        if (isnan(at->tile.values[k][row])) own->axes[own->count++] = (uint8_t)k;
}

void mixture_evaluate(const view *in, const mixture *self, desk *at, double *log_densities) {
    const blend_kernels *kernels = blend_kernels_here();
    const size_t dims = in->dims, side = padded(dims);
    const double whole = log_t_constant(self->tail, dims);
    strip *values = at->tile.values, bases, powers, constants;
    for (size_t i = 0; i < TILE; i++) {
        bases[i] = whole;
        powers[i] = (self->tail + (double)dims) / 2;
    }
    for (size_t i = 0; at->tile.has_gaps && i < at->tile.count; i++) {
        find_gaps(in, at, i);
        if (at->gaps[i].count) bases[i] = log_t_constant(self->tail, dims - at->gaps[i].count);
        powers[i] -= (double)at->gaps[i].count / 2;
    }
    for (size_t index = 0; index < self->count; index++) {
        const component own = component_of(in, self, index);
        const double constant = *own.log_weight - *own.log_det;
        for (size_t i = 0; i < TILE; i++) constants[i] = bases[i] + constant;
        for (size_t k = dims; k < in->width; k++)
            for (size_t i = 0; i < TILE; i++) constants[i] += own.log_shares[(int)values[k][i]];
        kernels->distances(dims, values, own.mean, own.whitener, side, at->centred,
                           at->shares[index]);
        if (at->tile.has_gaps)
            leave_gaps_out(in, self->precisions + index * side * side, at, at->shares[index],
                           constants);
        kernels->fall_off(at->shares[index], constants, powers, self->tail);
    }
    kernels->softmax(at->shares, self->count, log_densities);
}

void mixture_fill(const view *in, const mixture *self, size_t index, const gaps *missing,
                  const double *noise, desk *at, double *row) {
    const size_t side = padded(in->dims), count = missing->count;
    const double *precision = self->precisions + index * side * side;
    const double *mean = component_of(in, self, index).mean;
    double *centred = *at->centred, shift[MAX_DIMS];
    if (isnan(factor_gaps(precision, side, missing, at->factor))) return;
    for (size_t k = 0; k < in->dims; k++) centred[k] = row[k] - mean[k];
    for (size_t j = 0; j < count; j++) centred[missing->axes[j]] = 0;
    find_pull(precision, in->dims, missing, at->factor, centred, 1, shift);
    for (size_t j = 0; j < count; j++) shift[j] = noise[j] - shift[j];
    plain_solve(false, count, 1, at->factor, count, shift, count);
    for (size_t j = 0; j < count; j++) row[missing->axes[j]] = mean[missing->axes[j]] + shift[j];
}
