/* Between fits, new rows move the components that they fall in. */
#include "learn/density/blend/stand_ins.h"

#include <math.h>

typedef struct absorption {
    desk desk;
    uint32_t *which;
    double *factor, *tallies;
    pool arrays;
} absorption;

/* Puts `weight` times the covariance in the whitener's place. */
static void unwhiten(size_t dims, double weight, double *factor, double *w) {
    const size_t side = padded(dims);
    for (size_t i = 0; i < dims; i++)
        for (size_t j = 0; j <= i; j++) {
            double sum = i == j;
            for (size_t k = j; k < i; k++) sum -= w[i * side + k] * factor[k * dims + j];
            factor[i * dims + j] = sum / w[i * side + i];
        }
    for (size_t i = 0; i < dims; i++)
        for (size_t j = 0; j <= i; j++)
            w[i * side + j] = weight * dot(factor + i * dims, factor + j * dims, j + 1);
}

static void move_numbers(const view *in, const double *tally, double had, double *factor,
                         component own) {
    const size_t side = padded(in->dims);
    const double added = tally_weight(in, tally), total = had + added;
    double shift[MAX_DIMS];
    unwhiten(in->dims, had, factor, own.whitener);
    tally_add_scatter(in, tally, own.whitener);
    for (size_t i = 0; i < in->dims; i++) {
        double *row = own.whitener + i * side;
        shift[i] = tally_sums(in, tally)[i] / added - own.mean[i];
        own.mean[i] += shift[i] * added / total;
        for (size_t j = 0; j <= i; j++)
            row[j] = (row[j] + had * added / total * shift[i] * shift[j]) / total;
    }
    *own.log_det = blend_kernels_here()->whiten(in->dims, own.whitener, side);
}

static void move_shares(const view *in, const double *counts, double had, double *logs) {
    for (size_t k = in->dims, first = 0; k < in->width; first += in->axes[k++].categories + 1) {
        const size_t end = first + in->axes[k].categories;
        double total = had;
        for (size_t i = first; i < end; i++) total += counts[i];
        for (size_t i = first; i < end; i++)
            logs[i] = log((had * exp(logs[i]) + counts[i]) / total);
    }
}

static covey_status move_mixture(absorption *job, const view *in, cloud *rows, size_t total,
                                 mixture *own) {
    double fit;
    COVEY_TRY(cloud_redraw(in, rows, own, &job->desk));
    COVEY_TRY(cloud_share_out(in, rows, rows->count, own, NULL, &job->desk, job->tallies, &fit));
    for (size_t index = 0; index < own->count; index++) {
        const component each = component_of(in, own, index);
        const double *tally = job->tallies + index * tally_values(in);
        const double had = exp(*each.log_weight) * (double)(total - rows->count);
        *each.log_weight = log((had + tally_weight(in, tally)) / (double)total);
        if (!(tally_weight(in, tally) > 0)) continue;
        move_numbers(in, tally, had, job->factor, each);
        move_shares(in, tally_cells(in, tally), had, each.log_shares);
    }
    array_free(own->precisions);
    own->precisions = NULL;
    return mixture_expect_gaps(in, own);
}

static covey_status absorb(absorption *job, blend *self, const row_sample *sample) {
    size_t most = 0;
    for (const expert *each = self->experts; each < self->experts + self->expert_count; each++)
        for (size_t c = 0; c < self->classes; c++) {
            const size_t values = each->mixtures[c].count * tally_values(&self->views[each->view]);
            most = values > most ? values : most;
        }
    COVEY_TRY(desk_alloc(&job->arrays, self->features, &job->desk));
    POOL_ALLOC(&job->arrays, job->which, sample->count);
    POOL_ALLOC(&job->arrays, job->factor, self->features * self->features);
    POOL_ALLOC(&job->arrays, job->tallies, most);
    for (uint32_t c = 0, row = 0; c < self->classes; c++) {
        const size_t total = sample->strata[c].count;
        size_t count = 0;
        for (const size_t end = row + total; row < end; row++)
            if (sample->is_new[row]) job->which[count++] = row;
        for (size_t e = 0; count && e < self->expert_count; e++) {
            const view *in = &self->views[self->experts[e].view];
            cloud rows;
            covey_status status = cloud_gather(in, sample, job->which, count, &job->desk, &rows);
            if (status == COVEY_OK)
                status = move_mixture(job, in, &rows, total, &self->experts[e].mixtures[c]);
            cloud_free(&rows);
            COVEY_TRY(status);
        }
    }
    census_add(self, sample, true);
    return COVEY_OK;
}

covey_status blend_absorb(blend *self, const row_sample *sample) {
    absorption job = {0};
    covey_status status = absorb(&job, self, sample);
    pool_free(&job.arrays);
    return status;
}
