#include "learn/density/blend/cloud.h"

#include <math.h>

enum { PENDING_ROWS = 4 * TILE };

#define LEAST_SHARE 3e-3 /* of a row, that a component takes the time to count */

void cloud_free(cloud *self) {
    array_free(self->rows);
    array_free(self->missing);
    *self = (cloud){0};
}

static double draw_normal(cloud *self) { return normal_at(self->draws += 2); }

/* The first draws know only the class's mean and variance, with one row's worth of the view's. */
static covey_status draw_first(const view *in, cloud *self) {
    COVEY_TRY(array_alloc(&self->missing, self->count * in->dims, sizeof *self->missing));
    for (size_t k = 0; k < in->dims; k++) {
        double count = 1e-3, sum = 0, squares = 0, *values = self->rows + k;
        for (size_t i = 0; i < self->count; i++) {
            const double x = values[i * self->stride];
            if ((self->missing[i * in->dims + k] = isnan(x))) continue;
            count++;
            sum += x;
            squares += x * x;
        }
        const double mean = sum / count;
        const double deviation = sqrt((fmax(squares - sum * mean, 0) + 1) / (count + 1));
        for (size_t i = 0; i < self->count; i++)
            if (self->missing[i * in->dims + k])
                values[i * self->stride] = mean + deviation * draw_normal(self);
    }
    return COVEY_OK;
}

covey_status cloud_gather(const view *in, const row_sample *sample, const uint32_t *which,
                          size_t count, desk *at, cloud *made) {
    *made =
        (cloud){.count = count, .stride = padded(in->width + 1), .draws = (uint64_t)*which << 32};
    COVEY_TRY(array_alloc(&made->rows, count * made->stride, sizeof *made->rows));
    bool has_gaps = false;
    for (size_t first = 0; first < count; first += TILE) {
        view_rows(in, sample->rows, sample->dims, which + first, smaller(TILE, count - first),
                  &at->tile);
        has_gaps |= at->tile.has_gaps;
        for (size_t i = 0; i < at->tile.count; i++) {
            double *row = made->rows + (first + i) * made->stride;
            for (size_t k = 0; k < in->dims; k++) row[k] = at->tile.values[k][i];
            row[in->dims] = 1;
            for (size_t k = in->dims; k < in->width; k++) row[k + 1] = at->tile.values[k][i];
        }
    }
    return has_gaps ? draw_first(in, made) : COVEY_OK;
}

void cloud_lay_out(const view *in, const cloud *self, size_t first, size_t end, desk *at) {
    strip *values = at->tile.values;
    at->tile.count = smaller(TILE, end - first);
    at->tile.has_gaps = false;
    for (size_t i = 0; i < TILE; i++) {
        const double *row = self->rows + smaller(first + i, end - 1) * self->stride;
        for (size_t k = 0; k < in->dims; k++) values[k][i] = row[k];
        for (size_t k = in->dims; k < in->width; k++) values[k][i] = row[k + 1];
    }
}

covey_status cloud_redraw(const view *in, cloud *self, mixture *from, desk *at) {
    if (!self->missing) return COVEY_OK;
    COVEY_TRY(mixture_expect_gaps(in, from));
    for (size_t row = 0; row < self->count; row++) {
        double noise[MAX_DIMS];
        if (row % TILE == 0 && from->count > 1) {
            cloud_lay_out(in, self, row, self->count, at);
            mixture_evaluate(in, from, at, noise);
        }
        gaps *missing = at->gaps;
        missing->count = 0;
        for (size_t k = 0; k < in->dims; k++) {
            if (!self->missing[row * in->dims + k]) continue;
            noise[missing->count] = draw_normal(self);
            missing->axes[missing->count++] = (uint8_t)k;
        }
        if (!missing->count) continue;
        size_t best = 0;
        for (size_t index = 1; index < from->count; index++)
            if (at->shares[index][row % TILE] > at->shares[best][row % TILE]) best = index;
        mixture_fill(in, from, best, missing, noise, at, self->rows + row * self->stride);
    }
    return COVEY_OK;
}

void tally_add_scatter(const view *in, const double *tally, double *matrix) {
    const size_t side = tally_side(in), stride = padded(in->dims);
    const double *sums = tally_sums(in, tally), weight = tally_weight(in, tally);
    for (size_t i = 0; weight > 0 && i < in->dims; i++) {
        const double mean = sums[i] / weight;
        for (size_t j = 0; j <= i; j++)
            matrix[i * stride + j] += tally[i * side + j] - mean * sums[j];
    }
}

/* Rows that wait to be added to one tally. */
typedef struct pending {
    size_t count;
    uint32_t which[PENDING_ROWS];
    double weights[PENDING_ROWS];
} pending;

static void settle(const view *in, const cloud *self, pending *rows, double *tally) {
    const size_t side = tally_side(in);
    blend_kernels_here()->scatter(self->rows, self->stride, rows->which, rows->weights, rows->count,
                                  tally, side);
    for (size_t i = 0; in->cells && i < rows->count; i++) {
        const double *row = self->rows + rows->which[i] * self->stride;
        for (size_t k = in->dims; k < in->width; k++)
            tally[side * side + (size_t)(int)row[k + 1]] += rows->weights[i];
    }
    rows->count = 0;
}

void cloud_tally(const view *in, const cloud *self, double *tally) {
    pending rows = {0};
    memset(tally, 0, tally_values(in) * sizeof *tally);
    for (uint32_t i = 0; i < self->count; i++) {
        rows.which[rows.count] = i;
        rows.weights[rows.count++] = 1;
        if (rows.count == PENDING_ROWS || i + 1 == self->count) settle(in, self, &rows, tally);
    }
}

static void enlist(pending *rows, size_t first, const double *shares, size_t count) {
    size_t next = rows->count;
    for (size_t i = 0; i < count; i++) {
        rows->which[next] = (uint32_t)(first + i);
        rows->weights[next] = shares[i];
        next += shares[i] > LEAST_SHARE;
    }
    rows->count = next;
}

/* Moves the shares of the rows beyond the cut. */
static void cut_shares(const view *in, const cut *how, const tile *rows, double *shares,
                       double *moved) {
    strip heights = {0};
    for (size_t k = 0; how->direction && k < in->dims; k++)
        blend_kernels_here()->add_strips(&heights, rows->values + k, 1, how->direction[k]);
    for (size_t i = 0; i < TILE; i++) {
        const bool beyond = how->direction ? heights[i] > how->offset
                                           : rows->values[how->axis][i] == (double)how->cell;
        moved[i] = beyond ? shares[i] : 0;
        shares[i] -= moved[i];
    }
}

covey_status cloud_share_out(const view *in, const cloud *self, size_t count, const mixture *among,
                             const cut *cuts, desk *at, double *tallies, double *fit) {
    const size_t parts = among->count * (cuts ? 2 : 1), size = tally_values(in);
    pending *lists;
    COVEY_TRY(array_alloc(&lists, parts, sizeof *lists));
    memset(tallies, 0, parts * size * sizeof *tallies);
    *fit = 0;
    for (size_t first = 0; first < count; first += TILE) {
        strip log_densities, moved;
        cloud_lay_out(in, self, first, count, at);
        mixture_evaluate(in, among, at, log_densities);
        for (size_t i = 0; i < at->tile.count; i++) *fit += log_densities[i];
        for (size_t index = 0; index < among->count; index++) {
            if (cuts && cuts[index].wanted) {
                cut_shares(in, &cuts[index], &at->tile, at->shares[index], moved);
                enlist(&lists[among->count + index], first, moved, at->tile.count);
            }
            enlist(&lists[index], first, at->shares[index], at->tile.count);
        }
        for (size_t part = 0; part < parts; part++)
            if (lists[part].count > PENDING_ROWS - TILE || first + TILE >= count)
                settle(in, self, &lists[part], tallies + part * size);
    }
    *fit /= (double)count;
    array_free(lists);
    return COVEY_OK;
}
