#include "learn/density/blend/stand_ins.h"

#include <math.h>

static uint32_t *census_of(const blend *self, size_t c, size_t k) {
    return self->census + (c * self->features + k) * CENSUS_COUNTS;
}

/* Unless a quarter of the rows repeat a knot, the counts would only tell single rows' classes. */
static void blank_unless_tied(blend *self, size_t k) {
    double all[CENSUS_COUNTS] = {0}, repeats = 0, total = 0;
    for (size_t c = 0; c < self->classes; c++)
        for (size_t s = 0; s < CENSUS_GAPS; s++) all[s] += census_of(self, c, k)[s];
    for (size_t s = 0; s < CENSUS_GAPS; total += all[s++]) repeats += s % 2 ? 0 : fdim(all[s], 1);
    if (all[CENSUS_ELSEWHERE] == 0 && 4 * repeats >= total) return;
    for (size_t c = 0; c < self->classes; c++) {
        uint32_t *own = census_of(self, c, k);
        for (size_t s = 0; s < CENSUS_ELSEWHERE; own[s++] = 0) own[CENSUS_ELSEWHERE] += own[s];
    }
}

static size_t census_place(const ruler *scale, double value) {
    if (isnan(value)) return CENSUS_GAPS;
    if (!scale->knots) return CENSUS_ELSEWHERE;
    const table_entry at = ruler_measure(scale, value);
    return 2 * at.slot + (at.share > 0);
}

void census_add(blend *self, const row_sample *sample, bool only_new) {
    for (size_t c = 0, row = 0; c < self->classes; c++)
        for (const size_t end = row + sample->strata[c].count; row < end; row++) {
            if (only_new && !sample->is_new[row]) continue;
            const double *values = sample->rows + row * self->features;
            for (size_t k = 0; k < self->features; k++)
                census_of(self, c, k)[census_place(&self->rulers[k], values[k])]++;
        }
    for (size_t k = 0; k < self->features; k++) blank_unless_tied(self, k);
}

static uint32_t draw_category(const double *log_shares, uint32_t categories, uint64_t *draws) {
    double left = uniform_at((*draws)++);
    uint32_t drawn = 0;
    while (drawn + 1 < categories && (left -= exp(log_shares[drawn])) > 0) drawn++;
    return drawn;
}

/* A Gaussian, even for a t: the covariance is that of the rows. */
static void draw_row(const view *in, component from, const double *noise, size_t step,
                     uint64_t *draws, double *row) {
    double offsets[MAX_DIMS];
    for (size_t i = 0; i < in->dims; i++) {
        const double *w = from.whitener + i * padded(in->dims);
        const axis *own = &in->axes[i];
        offsets[i] = (noise[i * step] - dot(w, offsets, i)) / w[i];
        const double u = from.mean[i] + offsets[i];
        row[own->feature] =
            own->centre +
            own->scale * (own->deviation > 0 ? sinh(u * own->deviation + own->mean) : u);
    }
    for (size_t k = in->dims, cell = 0; k < in->width; cell += in->axes[k++].categories + 1)
        row[in->axes[k].feature] =
            draw_category(from.log_shares + cell, in->axes[k].categories, draws);
}

/* Normal deviates, axis by axis, whose means are just 0 and variances 1. As many axes as the rows
 * allow have no correlation either. So the draws add no chance error to a component. */
static void draw_noise(size_t dims, size_t count, uint64_t *draws, double *noise) {
    for (size_t k = 0; k < dims; k++) {
        double *own = noise + k * count, sum = 0;
        for (size_t i = 0; i < count; i++, *draws += 2) sum += own[i] = normal_at(*draws);
        for (size_t i = 0; i < count; i++) own[i] -= sum / (double)count;
        if (count < 2) continue;
        for (const double *other = own - k % (count - 1) * count; other < own; other += count) {
            const double along = dot(own, other, count) / (double)count;
            for (size_t i = 0; i < count; i++) own[i] -= along * other[i];
        }
        const double deviation = sqrt(dot(own, own, count) / (double)count);
        for (size_t i = 0; i < count; i++) own[i] /= deviation;
    }
}

/* Each component gets its share of the rows. */
static void draw_class(const view *in, const mixture *from, size_t features, size_t count,
                       const uint32_t *places, uint64_t *draws, double *noise, double *rows) {
    double reach = 0;
    for (size_t index = 0, first = 0, end = 0; index < from->count; index++, first = end) {
        const component own = component_of(in, from, index);
        reach += exp(*own.log_weight) * (double)count;
        while (end < count && ((double)end + 0.5 < reach || index + 1 == from->count)) end++;
        draw_noise(in->dims, end - first, draws, noise);
        for (size_t i = first; i < end; i++)
            draw_row(in, own, noise + i - first, end - first, draws, rows + places[i] * features);
    }
}

typedef struct ranked {
    double value;
    size_t row;
} ranked;

static int by_value(const void *left, const void *right) {
    const ranked *a = left, *b = right;
    if (a->value != b->value) return a->value < b->value ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

/* Keeps the order of one feature's draws, and gives them the census's shares. */
static void follow_census(const ruler *scale, const uint32_t *counts, double total, size_t step,
                          size_t count, ranked *order, double *values) {
    for (size_t i = 0; i < count; i++)
        order[i] = (ranked){isnan(values[i * step]) ? 0 : values[i * step], i};
    qsort(order, count, sizeof *order, by_value);
    double reach = 0;
    for (size_t s = 0, i = 0; s + 1 < 2 * (size_t)scale->knots; s++) {
        const size_t first = i;
        const double low = scale->at[s / 2], high = scale->at[(s + 1) / 2];
        reach += counts[s] / total * (double)count;
        while (i < count && (double)i + 0.5 < reach) i++;
        for (size_t j = first; j < i; j++) {
            double *own = &values[order[j].row * step];
            if (!(*own > low && *own < high))
                *own = low + (high - low) * (((double)(j - first) + 0.5) / (double)(i - first));
        }
    }
}

static void finish_feature(const blend *self, size_t c, size_t k, size_t count, ranked *order,
                           uint64_t *draws, double *values) {
    const ruler *scale = &self->rulers[k];
    const uint32_t *counts = census_of(self, c, k);
    double known = 0;
    for (size_t s = 0; s < CENSUS_GAPS; s++) known += counts[s];
    if (known > 0 && !counts[CENSUS_ELSEWHERE])
        follow_census(scale, counts, known, self->features, count, order, values);
    for (size_t i = 0; i < count; i++, values += self->features) {
        if (scale->knots) *values = fmin(fmax(*values, scale->at[0]), scale->at[scale->knots - 1]);
        if (ruler_slots(scale) == 1 ||
            uniform_at((*draws)++) * (known + counts[CENSUS_GAPS]) > known)
            *values = NAN;
    }
}

covey_status draw_stand_ins(const blend *self, const row_sample *gone, row_sample *made) {
    const expert *densest = &self->experts[self->densest];
    uint32_t *places;
    ranked *order;
    double *noise;
    *made = *gone;
    made->arrays = (pool){0};
    POOL_ALLOC(&made->arrays, made->rows, made->count * made->dims);
    POOL_ALLOC(&made->arrays, made->lots, made->count);
    POOL_ALLOC(&made->arrays, places, made->count);
    POOL_ALLOC(&made->arrays, order, made->count);
    POOL_ALLOC(&made->arrays, noise, made->count * made->dims);
    uint64_t draws = (uint64_t)made->count << 36;
    for (size_t c = 0, first = 0; c < self->classes; first += made->strata[c++].count) {
        const size_t count = made->strata[c].count;
        double *rows = made->rows + first * made->dims;
        for (uint32_t i = 0; i < count; i++) {
            const size_t other = (size_t)(uniform_at(draws++) * (i + 1));
            places[i] = places[other];
            places[other] = i;
            made->lots[first + i] = made->strata[c].limit + log((i + 0.5) / (double)count);
        }
        draw_class(&self->views[densest->view], &densest->mixtures[c], made->dims, count, places,
                   &draws, noise, rows);
        for (size_t k = 0; k < made->dims; k++)
            finish_feature(self, c, k, count, order, &draws, rows + k);
    }
    return COVEY_OK;
}
