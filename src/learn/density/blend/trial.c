#include "learn/density/blend/trial.h"

#include "learn/agree.h"

#include <covey/collectives.h>

enum { MOST_CREW = 16, VALUES_PER_RANK = 1500, BYTES_PER_VALUE = 64 /* at most, on each rank */ };

#define LEAST_WEIGHT 0.03 /* that is worth an expert's time in every prediction */

int blend_crew(const row_sample *sample, int ranks) {
    const size_t values = sample->count * sample->dims;
    size_t crew = smaller(smaller((size_t)ranks, MOST_CREW), 1 + values / VALUES_PER_RANK);
    crew = smaller(crew, 1 + memory_room() / 2 / (BYTES_PER_VALUE * values));
    return (int)crew;
}

covey_status trial_pool_scores(trial *self, covey_status status, strip *scores) {
    COVEY_TRY(agree(self->crew, status));
    return covey_allreduce(self->crew, scores, scores,
                           self->folds.tiles * self->sample.classes * TILE, COVEY_F64, COVEY_SUM);
}

covey_status trial_report(const trial *self, int step, size_t part, size_t parts) {
    const covey_density_progress progress = {covey_rank(self->crew), step, part, parts};
    const covey_density_options *options = self->options;
    return options->on_batch ? options->on_batch(&progress, options->context) : COVEY_OK;
}

covey_status trial_nominate(trial *self, size_t kind, size_t rung, strip **scores) {
    POOL_ALLOC(&self->arrays, *scores, self->folds.tiles * self->sample.classes);
    self->panel.candidates[self->panel.count++] =
        (candidate){(uint32_t)kind, (uint32_t)rung, kind == VIEW_KINDS ? 0.5 : 0.1, *scores};
    return COVEY_OK;
}

static covey_status make_room_for_sample(trial *self) {
    POOL_ALLOC(&self->arrays, self->sample.strata, self->sample.classes);
    POOL_ALLOC(&self->arrays, self->sample.rows, self->sample.count * self->sample.dims);
    return COVEY_OK;
}

static covey_status share_sample(trial *self, uint32_t *categories) {
    row_sample *own = &self->sample;
    COVEY_TRY(covey_broadcast(self->crew, own, offsetof(row_sample, strata), COVEY_U8, 0));
    COVEY_TRY(agree(self->crew, covey_rank(self->crew) ? make_room_for_sample(self) : COVEY_OK));
    COVEY_TRY(covey_broadcast(self->crew, categories, own->dims, COVEY_U32, 0));
    COVEY_TRY(
        covey_broadcast(self->crew, own->strata, own->classes * sizeof(stratum), COVEY_U8, 0));
    return covey_broadcast(self->crew, own->rows, own->count * own->dims, COVEY_F64, 0);
}

static covey_status prepare(trial *self, const uint32_t *categories) {
    const row_sample *sample = &self->sample;
    COVEY_TRY(blend_create(sample->dims, sample->classes, &self->blend));
    blend *made = self->blend;
    POOL_ALLOC(&self->arrays, self->profiles, sample->dims);
    COVEY_TRY(profile_features(sample, categories, &self->arrays, self->profiles));
    COVEY_TRY(folds_deal(sample, (size_t)self->options->folds, &self->arrays, &self->folds));
    COVEY_TRY(desk_alloc(&self->arrays, sample->dims, &self->desk));
    POOL_ALLOC(&self->arrays, self->logs, self->folds.held_count);
    POOL_ALLOC(&self->arrays, self->densest_logs, self->folds.held_count);
    for (size_t k = 0; k < sample->dims; k++) made->rulers[k] = self->profiles[k].ruler;
    for (size_t c = 0; c < sample->classes; c++)
        made->shares[c] = (double)sample->strata[c].count / (double)sample->count;
    for (view_kind kind = 0; kind < VIEW_KINDS; kind++)
        self->ascents[kind].goes_on =
            view_choose(kind, self->profiles, sample->dims, &made->views[kind]);
    self->panel = (panel){.folds = &self->folds,
                          .classes = sample->classes,
                          .shares = made->shares,
                          .biases = made->biases};
    return COVEY_OK;
}

static void reject_slight(panel *all) {
    double total = 0;
    for (size_t e = 0; e < all->count; e++) total += all->candidates[e].weight;
    for (candidate *each = all->candidates; each < all->candidates + all->count; each++)
        if (all->classes == 1 || each->weight < LEAST_WEIGHT * total)
            *each = (candidate){.view = each->view, .rung = each->rung};
}

/* Rejects the candidates that count for little, and weighs the others again. */
static covey_status choose_experts(trial *self) {
    panel *all = &self->panel;
    blend *made = self->blend;
    const candidate *end = all->candidates + all->count;
    for (int round = 0; round < 2; round++) {
        reject_slight(all);
        if (all->classes > 1) COVEY_TRY(panel_weigh(all));
    }
    panel_doubt(all);
    for (uint32_t kind = 0; kind < VIEW_KINDS; kind++)
        for (const candidate *each = all->candidates; each < end; each++) {
            const bool is_densest = kind == self->densest.view && each->rung == self->densest.rung;
            if (each->view != kind || (each->weight == 0 && !is_densest)) continue;
            if (is_densest) made->densest = made->expert_count;
            made->experts[made->expert_count++] = (expert){kind, each->rung, each->weight, NULL};
        }
    made->table_weight = made->table ? all->candidates[0].weight : 0;
    if (made->table_weight == 0) made->table = NULL;
    return COVEY_OK;
}

static covey_status expect_gaps(blend *self) {
    for (const expert *each = self->experts; each < self->experts + self->expert_count; each++)
        for (size_t c = 0; c < self->classes; c++)
            COVEY_TRY(mixture_expect_gaps(&self->views[each->view], &each->mixtures[c]));
    return COVEY_OK;
}

static covey_status run_trial(trial *self, uint32_t *categories, covey_density_result *result) {
    COVEY_TRY(share_sample(self, categories));
    COVEY_TRY(agree(self->crew, prepare(self, categories)));
    if (self->sample.classes > 1) COVEY_TRY(try_additive(self, result));
    COVEY_TRY(try_mixtures(self));
    COVEY_TRY(agree(self->crew, choose_experts(self)));
    COVEY_TRY(finish_mixtures(self));
    return covey_rank(self->crew) ? COVEY_OK : expect_gaps(self->blend);
}

covey_status blend_fit(covey_group *crew, const row_sample *sample, const uint32_t *categories,
                       const covey_density_options *options, blend **made,
                       covey_density_result *result) {
    const bool leads = covey_rank(crew) == 0;
    trial self = {.crew = crew, .options = options};
    uint32_t counts[MAX_DIMS] = {0};
    if (leads) {
        self.sample = *sample;
        memcpy(counts, categories, sample->dims * sizeof *counts);
    }
    covey_status status = run_trial(&self, counts, result);
    for (const ascent *each = self.ascents; each < self.ascents + VIEW_KINDS; each++)
        for (size_t f = 0; each->ladders && f <= self.folds.count; f++)
            ladder_free(&each->ladders[f]);
    pool_free(&self.arrays);
    if (leads && status == COVEY_OK)
        *made = self.blend;
    else
        blend_free(self.blend);
    return status;
}
