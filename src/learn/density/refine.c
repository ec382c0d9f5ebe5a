#include "learn/density/refine.h"

#include <math.h>

typedef struct candidate {
    double score;
    uint32_t place; /* in the class's grid, which settles ties */
} candidate;

typedef struct refiner {
    covey_density *model;
    const covey_density_refinement *how;
    size_t before;  /* points when the step began, which have: */
    double *values; /* from model_evaluate_points */
    candidate *candidates;

    /* The class in hand. */
    density_class *own;
    size_t index;
    bool *members; /* by id */
    size_t member_count;
} refiner;

static double value_at(const refiner *self, uint32_t id, size_t c) {
    const double *row = self->values + id * (self->model->class_count + 1);
    return row[c] * row[self->model->class_count];
}

static double weighted_at(const refiner *self, uint32_t id, size_t c) {
    return value_at(self, id, c) * self->model->classes[c].gain * self->model->classes[c].prior;
}

/* The id of the point with `node` in dimension k, if the class has it. */
static uint32_t find_along(const refiner *self, uint32_t id, size_t k, uint32_t node) {
    uint32_t point[MAX_DIMS];
    point_copy(&self->model->points, id, point);
    point[k] = node;
    uint32_t found = points_find(&self->model->points, point);
    return found < self->member_count && self->members[found] ? found : NO_POINT;
}

/* Whether the class has a child of the point; or, without `present`, lacks one that it may add. */
static bool has_child(const refiner *self, uint32_t id, bool present) {
    for (size_t k = 0; k < self->model->points.dims; k++) {
        uint32_t node = point_at(&self->model->points, id)[k];
        for (uint32_t side = 0; side < 2 && node_level(node) < COVEY_DENSITY_MAX_LEVEL; side++)
            if ((find_along(self, id, k, 2 * node + side) != NO_POINT) == present) return true;
    }
    return false;
}

/* The points of a line form a binary tree, and this is the next in order on one side. */
static uint32_t neighbour(const refiner *self, uint32_t id, size_t k, uint32_t side) {
    uint32_t node = point_at(&self->model->points, id)[k], nearest = NO_POINT;
    for (uint32_t below = 2 * node + side, found;
         (found = find_along(self, id, k, below)) != NO_POINT; below = 2 * below + !side)
        nearest = found;
    if (nearest != NO_POINT) return nearest;
    while (node > 1 && (node & 1) == side) node /= 2;
    return node > 1 ? find_along(self, id, k, node / 2) : NO_POINT;
}

static double zero_crossing_score(const refiner *self, uint32_t id) {
    const size_t c = self->index;
    double score = 0;
    for (size_t way = 0; way < 2 * self->model->points.dims; way++) {
        uint32_t next = neighbour(self, id, way / 2, way % 2);
        for (size_t other = 0; next != NO_POINT && other < self->model->class_count; other++) {
            double own = weighted_at(self, id, c), theirs = weighted_at(self, id, other);
            double here = own - theirs;
            double there = weighted_at(self, next, c) - weighted_at(self, next, other);
            if ((here < 0) != (there < 0))
                score = fmax(score, sqrt(fabs(here * there)) * fabs(own * theirs));
        }
    }
    return score;
}

static double surplus_score(const refiner *self, size_t place) {
    return fabs(self->own->alpha[place] * value_at(self, self->own->ids[place], self->index));
}

static double score_of(const refiner *self, size_t place, const double *overlaps) {
    const uint32_t id = self->own->ids[place];
    double score = self->how->score == COVEY_DENSITY_SURPLUS ? surplus_score(self, place)
                   : self->how->score == COVEY_DENSITY_ZERO_CROSSING
                       ? zero_crossing_score(self, id)
                       : overlaps[self->index * (1 + self->before) + 1 + id];
    for (size_t k = 0; self->how->level_penalty && k < self->model->points.dims; k++)
        score *= node_width(point_at(&self->model->points, id)[k]);
    return score;
}

static int best_first(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    if (a->score != b->score) return a->score > b->score ? -1 : 1;
    return a->place < b->place ? -1 : 1;
}

/* Adds the point to the class, after any ancestors that it lacks. */
static covey_status add_point(refiner *self, uint32_t *point) {
    point_set *points = &self->model->points;
    uint32_t id = points_find(points, point);
    if (id < self->member_count && self->members[id]) return COVEY_OK;
    for (size_t k = 0; k < points->dims; k++) {
        const uint32_t node = point[k];
        point[k] = node / 2;
        if (node > 1) COVEY_TRY(add_point(self, point));
        point[k] = node;
    }
    COVEY_TRY(points_add(points, point, &id));
    density_class *own = self->own;
    COVEY_TRY(array_resize(&self->members, points->count, sizeof *self->members));
    COVEY_TRY(array_resize(&own->ids, own->count + 1, sizeof *own->ids));
    COVEY_TRY(array_resize(&own->alpha, own->count + 1, sizeof *own->alpha));
    self->member_count = points->count;
    self->members[id] = true;
    own->ids[own->count] = id;
    own->alpha[own->count++] = 0;
    return COVEY_OK;
}

static covey_status refine_class(refiner *self, const double *overlaps) {
    const density_class *own = self->own;
    size_t count = 0;
    for (uint32_t place = 0; place < own->count; place++) {
        double score = score_of(self, place, overlaps);
        if (score >= self->how->threshold && has_child(self, own->ids[place], false))
            self->candidates[count++] = (candidate){score, place};
    }
    qsort(self->candidates, count, sizeof *self->candidates, best_first);
    for (size_t i = 0; i < smaller(count, (size_t)self->how->points); i++) {
        uint32_t point[MAX_DIMS];
        point_copy(&self->model->points, own->ids[self->candidates[i].place], point);
        for (size_t k = 0; k < self->model->points.dims; k++) {
            const uint32_t node = point[k];
            for (uint32_t side = 0; side < 2 && node_level(node) < COVEY_DENSITY_MAX_LEVEL;
                 side++) {
                point[k] = 2 * node + side;
                COVEY_TRY(add_point(self, point));
            }
            point[k] = node;
        }
    }
    return COVEY_OK;
}

/* Removes leaves among the first `old` points, but never the root. Returns how many. */
static size_t coarsen_class(refiner *self, size_t old) {
    density_class *own = self->own;
    size_t count = 0, kept = 0;
    for (uint32_t place = 1; place < old; place++) {
        double score = surplus_score(self, place);
        if (score <= self->how->coarsen_threshold && !has_child(self, own->ids[place], true))
            self->candidates[count++] = (candidate){-score, place};
    }
    qsort(self->candidates, count, sizeof *self->candidates, best_first);
    count = smaller(count, (size_t)self->how->coarsen);
    for (size_t i = 0; i < count; i++) self->members[own->ids[self->candidates[i].place]] = false;
    for (size_t place = 0; place < own->count; place++) {
        if (!self->members[own->ids[place]]) continue;
        own->ids[kept] = own->ids[place];
        own->alpha[kept++] = own->alpha[place];
    }
    own->count = kept;
    return count;
}

static covey_status evaluate_all(refiner *self) {
    uint32_t *ids;
    COVEY_TRY(array_alloc(&self->values, self->before * (self->model->class_count + 1),
                          sizeof *self->values));
    COVEY_TRY(array_alloc(&ids, self->before, sizeof *ids));
    for (uint32_t id = 0; id < self->before; id++) ids[id] = id;
    covey_status status = model_evaluate_points(self->model, ids, self->before, self->values);
    array_free(ids);
    return status;
}

static covey_status change_classes(refiner *self, const double *overlaps, bool *changed) {
    covey_density *model = self->model;
    COVEY_TRY(evaluate_all(self));
    COVEY_TRY(array_alloc(&self->candidates, self->before, sizeof *self->candidates));
    for (; self->index < model->class_count; self->index++) {
        const density_class *own = self->own = &model->classes[self->index];
        const size_t old = own->count;
        self->member_count = model->points.count;
        COVEY_TRY(array_resize(&self->members, self->member_count, sizeof *self->members));
        memset(self->members, 0, self->member_count * sizeof *self->members);
        for (size_t place = 0; place < old; place++) self->members[own->ids[place]] = true;
        COVEY_TRY(refine_class(self, overlaps));
        *changed |= own->count > old;
        if (self->how->coarsen && coarsen_class(self, old)) *changed = true;
    }
    for (size_t c = 0; c < model->class_count; c++)
        COVEY_TRY(array_resize(&model->classes[c].sums, model->points.count, sizeof(double)));
    return COVEY_OK;
}

covey_status refine_step(covey_density *model, const covey_density_refinement *how,
                         const double *overlaps, bool *changed) {
    refiner self = {.model = model, .how = how, .before = model->points.count};
    *changed = false;
    covey_status status = change_classes(&self, overlaps, changed);
    array_free(self.values);
    array_free(self.candidates);
    free(self.members);
    return status;
}

covey_status impute_sums(const covey_density *model, const density_class *from, size_t first,
                         double *sums) {
    const point_set *points = &model->points;
    memset(sums + first, 0, (points->count - first) * sizeof *sums);
    if (!from) return COVEY_OK;
    double *column;
    COVEY_TRY(array_alloc(&column, from->count, sizeof *column));
    for (uint32_t id = (uint32_t)first; id < points->count; id++) {
        gram_column(model->basis, points, id, from->ids, from->count, false, column);
        sums[id] = from->weight * dot(column, from->alpha, from->count);
    }
    array_free(column);
    return COVEY_OK;
}
