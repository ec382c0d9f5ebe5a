/* All views' ladders go up a rung at a time, each for as long as the held rows gain by it. */
#include "learn/agree.h"
#include "learn/density/blend/trial.h"

#include <covey/collectives.h>
#include <math.h>

/* A rung's work is its components times its squared axes. */
enum {
    CHEAP_RUNG = 512, /* is tried even if the last one gained nothing */
    FEW_AXES = 5,
    RUNG_OF_ONE_VIEW = 3 /* from which a classifier goes on with one */
};

/* The share of the loss that a rung must gain for the next to be tried, and more for its work. */
#define WORTH_A_RUNG 0.004
#define WORTH_ITS_WORK 7e-7
#define TELLING_WEIGHT 0.02

/* Each class of each fold goes to the rank with the fewest rows so far, which the views share. */
static covey_status assign_owners(trial *self) {
    const size_t classes = self->sample.classes, ranks = (size_t)covey_size(self->crew);
    size_t *loads;
    POOL_ALLOC(&self->arrays, loads, ranks);
    for (ascent *each = self->ascents; each < self->ascents + VIEW_KINDS; each++) {
        if (!each->goes_on) continue;
        POOL_ALLOC(&self->arrays, each->ladders, self->folds.count + 1);
        POOL_ALLOC(&self->arrays, each->owners, self->folds.count * classes);
        /* Every rank with a part of a ladder fits its first rung, so ladders stay whole if they
         * can. */
        const bool whole = self->folds.count >= ranks && self->folds.count % ranks == 0;
        for (size_t i = 0, idlest = 0; i < self->folds.count * classes; i++) {
            for (size_t rank = 0; (!whole || i % classes == 0) && rank < ranks; rank++)
                if (loads[rank] < loads[idlest]) idlest = rank;
            each->owners[i] = (int)idlest;
            loads[idlest] += self->sample.strata[i % classes].count;
        }
    }
    return COVEY_OK;
}

/* The ladder on all rows goes on from the first fold's. */
static int owner_of(const trial *self, size_t kind, size_t f, size_t c) {
    return self->ascents[kind].owners[(f < self->folds.count ? f : 0) * self->sample.classes + c];
}

static bool owns(const trial *self, size_t kind, size_t f, size_t c) {
    return owner_of(self, kind, f, c) == covey_rank(self->crew);
}

static covey_status start_ladder(trial *self, size_t kind, size_t f) {
    const size_t classes = self->sample.classes;
    const fold *rows = &self->folds.folds[f];
    ladder *own = &self->ascents[kind].ladders[f];
    bool has_part = false;
    for (size_t c = 0; c < classes; c++) has_part |= owns(self, kind, f, c);
    if (!has_part) return COVEY_OK;
    *own = (ladder){.view = &self->blend->views[kind], .classes = classes, .desk = &self->desk};
    COVEY_TRY(ladder_start(own, &self->sample, rows->training, rows->starts));
    for (size_t c = 0; c < classes; c++)
        if (!owns(self, kind, f, c)) ladder_drop(own, c);
    return COVEY_OK;
}

/* Gives the held rows' log densities in the features' units, under the classes that it owns. */
static covey_status score_held(trial *self, size_t kind, size_t f, size_t rung, strip *scores) {
    const size_t classes = self->sample.classes;
    const fold *rows = &self->folds.folds[f];
    const ladder *own = &self->ascents[kind].ladders[f];
    tile *shown = &self->desk.tile;
    scores += rows->first_tile * classes;
    for (size_t first = 0; first < rows->held_count; first += TILE, scores += classes) {
        view_rows(own->view, self->sample.rows, self->sample.dims, rows->held + first,
                  smaller(TILE, rows->held_count - first), shown);
        for (size_t c = 0; c < classes; c++) {
            if (!owns(self, kind, f, c)) continue;
            if (shown->has_gaps) COVEY_TRY(mixture_expect_gaps(own->view, ladder_at(own, rung, c)));
            mixture_evaluate(own->view, ladder_at(own, rung, c), &self->desk, scores[c]);
            for (size_t i = 0; i < TILE; i++) scores[c][i] += shown->log_slopes[i];
        }
    }
    return COVEY_OK;
}

static covey_status climb_view(trial *self, size_t kind, size_t rung) {
    strip *scores;
    COVEY_TRY(trial_nominate(self, kind, rung, &scores));
    for (size_t f = 0; f < self->folds.count; f++) {
        ladder *own = &self->ascents[kind].ladders[f];
        if (rung == RUNG_SHARED) COVEY_TRY(start_ladder(self, kind, f));
        if (!own->view) continue;
        for (size_t c = 0; rung != RUNG_SHARED && c < own->classes; c++) {
            if (!owns(self, kind, f, c)) continue;
            COVEY_TRY(ladder_climb(own, rung, c));
            if (f)
                mixture_free(rung > RUNG_SINGLE + 1 ? ladder_at(own, rung - 1, c)
                                                    : ladder_at(own, RUNG_SHARED, c));
        }
        COVEY_TRY(score_held(self, kind, f, rung, scores));
        COVEY_TRY(trial_report(self, (int)rung + 1, f, self->folds.count));
    }
    return COVEY_OK;
}

/* Whether the rise in the held rows' log densities is more than its standard error. One row can
 * only tell so much. */
static bool is_clearly_denser(const trial *self) {
    const double count = (double)self->folds.held_count;
    double sum = 0, squares = 0;
    for (size_t i = 0; i < self->folds.held_count; i++) {
        const double rise = fmin(fmax(self->logs[i] - self->densest_logs[i], -20), 20);
        sum += rise;
        squares += rise * rise;
    }
    return sum > 1 + sqrt(fmax(squares - sum * sum / count, 0));
}

/* Takes the held rows' log densities, and leaves their evidence. */
static void judge_candidate(trial *self, const candidate *each) {
    const size_t classes = self->sample.classes;
    ascent *climb = &self->ascents[each->view];
    double fit = 0;
    for (size_t t = 0, row = 0; t < self->folds.tiles; t++) {
        strip *own = each->evidence + t * classes;
        for (size_t i = 0; i < TILE; i++) {
            const uint32_t truth = self->folds.truths[t * TILE + i];
            if (truth != NO_CLASS) fit += self->logs[row++] = own[truth][i];
        }
        to_evidence(own, self->blend->shares, classes, false);
    }
    if (each->rung == RUNG_SHARED) return;
    if (each->rung == RUNG_SINGLE || fit > climb->best_fit)
        climb->best_fit = fit;
    else
        climb->misses++;
    if (each->view == VIEW_TELLING || (self->densest.rung && !is_clearly_denser(self))) return;
    self->densest = *each;
    memcpy(self->densest_logs, self->logs, self->folds.held_count * sizeof *self->logs);
}

static bool is_worth_climbing(const trial *self, const candidate *last, double gain) {
    const view *in = &self->blend->views[last->view];
    const int misses = self->ascents[last->view].misses;
    const size_t work = (in->dims * in->dims + 4 * (in->width - in->dims)) << last->rung;
    if (last->rung == RUNG_SHARED) return true;
    if (self->sample.classes == 1) return misses < (work <= CHEAP_RUNG ? 2 : 1);
    if (gain > WORTH_A_RUNG + WORTH_ITS_WORK * (double)work && last->weight > TELLING_WEIGHT)
        return true;
    /* A spiral shows no gain of either kind until the components are small enough. */
    const bool has_errors = self->panel.loss > 0.01 * (double)self->folds.held_count;
    return work <= CHEAP_RUNG && (!misses || (in->width <= FEW_AXES && has_errors));
}

/* High rungs take most of the time, and the views' gains on them overlap. */
static void keep_best_ascent(trial *self, const candidate *newest) {
    const candidate *best = NULL;
    for (; newest < self->panel.candidates + self->panel.count; newest++) {
        if (!self->ascents[newest->view].goes_on) continue;
        const bool is_better = !best || newest->weight > best->weight;
        if (best) self->ascents[is_better ? best->view : newest->view].goes_on = false;
        if (is_better) best = newest;
    }
}

covey_status try_mixtures(trial *self) {
    panel *all = &self->panel;
    COVEY_TRY(agree(self->crew, assign_owners(self)));
    for (size_t rung = 0; rung < RUNGS; rung++) {
        const size_t first = all->count;
        const double before = all->loss;
        covey_status status = COVEY_OK;
        for (size_t kind = 0; kind < VIEW_KINDS && status == COVEY_OK; kind++)
            if (self->ascents[kind].goes_on) status = climb_view(self, kind, rung);
        COVEY_TRY(agree(self->crew, status));
        if (all->count == first) break;
        for (size_t e = first; e < all->count; e++) {
            COVEY_TRY(trial_pool_scores(self, COVEY_OK, all->candidates[e].evidence));
            judge_candidate(self, &all->candidates[e]);
        }
        if (all->classes > 1 && rung != RUNG_SHARED) COVEY_TRY(agree(self->crew, panel_weigh(all)));
        const double gain = (before - all->loss - 0.5) / before;
        for (const candidate *each = all->candidates + first; each < all->candidates + all->count;
             each++)
            self->ascents[each->view].goes_on = is_worth_climbing(self, each, gain);
        if (all->classes > 1 && rung >= RUNG_OF_ONE_VIEW)
            keep_best_ascent(self, all->candidates + first);
    }
    return COVEY_OK;
}

static covey_status fit_experts(trial *self) {
    const size_t whole = self->folds.count;
    for (size_t kind = 0; kind < VIEW_KINDS; kind++)
        for (size_t f = 0; self->ascents[kind].ladders && f < whole; f++) {
            ladder *own = &self->ascents[kind].ladders[f];
            for (size_t c = 0; c < own->classes; c++) ladder_drop(own, c);
        }
    for (size_t e = 0; e < self->blend->expert_count; e++) {
        expert *each = &self->blend->experts[e];
        ladder *ladders = self->ascents[each->view].ladders;
        POOL_ALLOC(&self->blend->arrays, each->mixtures, self->sample.classes);
        if (!ladders[whole].view) COVEY_TRY(start_ladder(self, each->view, whole));
        for (size_t c = 0; each->rung != RUNG_SHARED && c < self->sample.classes; c++)
            if (owns(self, each->view, whole, c))
                COVEY_TRY(ladder_adopt(&ladders[whole], each->rung, c,
                                       ladder_at(ladders, each->rung, c)));
    }
    return COVEY_OK;
}

static covey_status bring_home(trial *self, const expert *each, size_t c) {
    const view *in = &self->blend->views[each->view];
    const int owner = owner_of(self, each->view, 0, c);
    mixture *made = &each->mixtures[c];
    if (owner == covey_rank(self->crew)) {
        mixture *own =
            ladder_at(&self->ascents[each->view].ladders[self->folds.count], each->rung, c);
        *made = *own;
        *own = (mixture){0};
    }
    if (!owner) return COVEY_OK;
    double head[] = {(double)made->count, made->tail};
    COVEY_TRY(covey_broadcast(self->crew, head, 2, COVEY_F64, owner));
    COVEY_TRY(agree(self->crew,
                    made->values ? COVEY_OK : mixture_alloc(in, (size_t)head[0], head[1], made)));
    COVEY_TRY(covey_broadcast(self->crew, made->values, made->count * component_values(in),
                              COVEY_F64, owner));
    if (covey_rank(self->crew)) mixture_free(made);
    return COVEY_OK;
}

covey_status finish_mixtures(trial *self) {
    COVEY_TRY(agree(self->crew, fit_experts(self)));
    for (size_t e = 0; e < self->blend->expert_count; e++)
        for (size_t c = 0; c < self->sample.classes; c++)
            COVEY_TRY(bring_home(self, &self->blend->experts[e], c));
    return COVEY_OK;
}
