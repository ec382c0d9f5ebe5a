#include "learn/density/blend/blend.h"

#include "learn/density/blend/stand_ins.h"

#include <math.h>

#define EVIDENCE_FLOOR 1e-3
#define LEAST_PROBABILITY 1e-9

static covey_status alloc_parts(blend *self) {
    POOL_ALLOC(&self->arrays, self->rulers, self->features);
    POOL_ALLOC(&self->arrays, self->shares, self->classes);
    POOL_ALLOC(&self->arrays, self->biases, self->classes);
    POOL_ALLOC(&self->arrays, self->census, self->classes * self->features * CENSUS_COUNTS);
    return COVEY_OK;
}

covey_status blend_create(size_t features, size_t classes, blend **made) {
    COVEY_TRY(array_alloc(made, 1, sizeof **made));
    (*made)->features = features;
    (*made)->classes = classes;
    return alloc_parts(*made);
}

void blend_free(blend *self) {
    if (!self) return;
    for (expert *each = self->experts; each < self->experts + self->expert_count; each++)
        for (size_t c = 0; each->mixtures && c < self->classes; c++)
            mixture_free(&each->mixtures[c]);
    pool_free(&self->arrays);
    array_free(self);
}

static void add_constant(double *values, double constant) {
    for (size_t i = 0; i < TILE; i++) values[i] += constant;
}

static void add_log_shares(strip *scores, const double *shares, size_t classes) {
    for (size_t c = 0; c < classes; c++) add_constant(scores[c], log(shares[c]));
}

void to_evidence(strip *scores, const double *shares, size_t classes, bool are_odds) {
    const blend_kernels *kernels = blend_kernels_here();
    strip log_sums;
    if (!are_odds) add_log_shares(scores, shares, classes);
    kernels->softmax(scores, classes, log_sums);
    for (size_t c = 0; c < classes; c++) kernels->logs(scores[c], 1 / shares[c], EVIDENCE_FLOOR);
}

typedef struct evaluation {
    const blend *blend;
    bool densities;
    uint32_t which[TILE];
    desk desk;
    entry_rows entries;
    strip *scores, *odds;
    strip log_density;
    pool arrays;
} evaluation;

static void find_density(evaluation *self) {
    const size_t classes = self->blend->classes;
    strip *joint = self->scores + classes;
    memcpy(joint, self->scores, classes * sizeof *joint);
    add_log_shares(joint, self->blend->shares, classes);
    blend_kernels_here()->softmax(joint, classes, self->log_density);
    for (size_t i = 0; i < TILE; i++) self->log_density[i] += self->desk.tile.log_slopes[i];
}

static void add_evidence(evaluation *self, double weight, bool are_odds) {
    to_evidence(self->scores, self->blend->shares, self->blend->classes, are_odds);
    blend_kernels_here()->add_strips(self->odds, self->scores, self->blend->classes, weight);
}

static void ask_experts(evaluation *self, const double *rows, size_t count) {
    const blend *model = self->blend;
    const view *shown = NULL;
    for (size_t e = 0; e < model->expert_count; e++) {
        const expert *each = &model->experts[e];
        const view *in = &model->views[each->view];
        const bool gives_density = self->densities && e == model->densest;
        if (each->weight == 0 && !gives_density) continue;
        if (in != shown)
            view_rows(shown = in, rows, model->features, self->which, count, &self->desk.tile);
        for (size_t c = 0; c < model->classes; c++)
            mixture_evaluate(in, &each->mixtures[c], &self->desk, self->scores[c]);
        if (gives_density) find_density(self);
        if (each->weight != 0) add_evidence(self, each->weight, false);
    }
    if (!model->table) return;
    additive_measure(model->rulers, model->features, rows, count, &self->entries);
    blend_kernels_here()->look_up(model->table, model->classes, &self->entries, self->which, count,
                                  self->scores);
    add_evidence(self, model->table_weight, true);
}

static covey_status evaluate(evaluation *self, const double *rows, size_t count, double *values) {
    const blend *model = self->blend;
    const size_t classes = model->classes;
    COVEY_TRY(desk_alloc(&self->arrays, model->features, &self->desk));
    POOL_ALLOC(&self->arrays, self->entries.entries, TILE * model->features);
    POOL_ALLOC(&self->arrays, self->entries.starts, TILE + 1);
    POOL_ALLOC(&self->arrays, self->scores, 2 * classes);
    POOL_ALLOC(&self->arrays, self->odds, classes);
    for (uint32_t i = 0; i < TILE; i++) self->which[i] = i;
    for (size_t first = 0; first < count; first += TILE) {
        const size_t used = smaller(TILE, count - first);
        strip log_sums;
        memset(self->odds, 0, classes * sizeof *self->odds);
        for (size_t c = 0; c < classes; c++)
            add_constant(self->odds[c], log(model->shares[c]) + model->biases[c]);
        ask_experts(self, rows + first * model->features, used);
        blend_kernels_here()->softmax(self->odds, classes, log_sums);
        for (size_t i = 0; i < used; i++, values += classes + 1) {
            for (size_t c = 0; c < classes; c++) {
                const double ratio = self->odds[c][i] / model->shares[c];
                values[c] = ratio > LEAST_PROBABILITY ? ratio : LEAST_PROBABILITY;
            }
            values[classes] = self->densities ? exp(self->log_density[i]) : 0;
        }
    }
    return COVEY_OK;
}

covey_status blend_evaluate(const blend *self, const double *rows, size_t count, bool densities,
                            double *values) {
    evaluation job = {.blend = self, .densities = densities};
    covey_status status = evaluate(&job, rows, count, values);
    pool_free(&job.arrays);
    return status;
}
