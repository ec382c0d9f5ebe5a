/* The data-based score, which needs the rows. */
#include "learn/density/refine.h"

#include <math.h>

#define HIGH 1.2 /* times the prior times the mean density, as in SG++ */

/* The mean of a class's density over all classes' rows follows from their sums. */
static void find_thresholds(const covey_density *model, double *all_sums, double *thresholds) {
    double weight = 0;
    for (size_t c = 0; c < model->class_count; c++) {
        weight += model->classes[c].weight;
        for (size_t id = 0; id < model->points.count; id++)
            all_sums[id] += model->classes[c].sums[id];
    }
    for (size_t c = 0; c < model->class_count; c++) {
        const density_class *own = &model->classes[c];
        for (size_t i = 0; i < own->count; i++)
            thresholds[c] += own->alpha[i] * all_sums[own->ids[i]];
        thresholds[c] *= HIGH * own->prior / weight;
    }
}

/* Boxes are closed, so a row on the edge between two lies in both, and a sweep would find one. */
static bool lies_on_edge(const covey_density *model, const double *row, double *unit) {
    bool on_edge = false;
    for (size_t k = 0; k < model->points.dims; k++) {
        unit[k] = (row[k] - model->low[k]) / model->width[k];
        double at = unit[k] * (1 << (model->layout.levels[k] - 1));
        on_edge |= at == floor(at) && unit[k] > 0 && unit[k] < 1;
    }
    return on_edge;
}

static void add_to_boxes(const point_set *points, const double *unit, double times,
                         double *counts) {
    for (size_t id = 0; id < points->count; id++) {
        const uint32_t *point = point_at(points, id);
        size_t k = 0;
        while (k < points->dims && fabs(unit[k] - node_position(point[k])) <= node_width(point[k]))
            k++;
        if (k == points->dims) counts[id] += times;
    }
}

typedef struct overlaps {
    double *values; /* per row: whether each class is high, and how many are */
    double *all_sums, *thresholds;
    uint32_t *order;
    size_t room;
} overlaps;

static covey_status count_class(summer *sums, const covey_density *model, const batch *rows,
                                overlaps *work, size_t c, double *counts) {
    const size_t dims = model->points.dims, classes = model->class_count;
    double unit[MAX_DIMS];
    size_t listed = 0;
    for (int edges = 0; edges < 2; edges++) {
        for (uint32_t i = 0; i < rows->count; i++) {
            const double *high = work->values + i * (classes + 1);
            size_t times = high[c] ? (size_t)high[classes] - 1 : 0;
            if (!times || lies_on_edge(model, rows->rows + i * dims, unit) != edges) continue;
            if (edges) {
                add_to_boxes(&model->points, unit, (double)times, counts);
                continue;
            }
            COVEY_TRY(grow_array(&work->order, &work->room, listed + times, sizeof *work->order));
            while (times--) work->order[listed++] = i;
        }
        if (!edges) summer_sum(sums, model, SHAPE_BOX, rows->rows, work->order, listed, counts);
    }
    return COVEY_OK;
}

static covey_status count_all(summer *sums, const covey_density *model, const batch *rows,
                              overlaps *work, double *out) {
    const size_t classes = model->class_count, stride = 1 + model->points.count;
    COVEY_TRY(summer_prepare(sums, model, 0));
    COVEY_TRY(array_alloc(&work->values, rows->count * (classes + 1), sizeof(double)));
    COVEY_TRY(array_alloc(&work->all_sums, model->points.count, sizeof(double)));
    COVEY_TRY(array_alloc(&work->thresholds, classes, sizeof(double)));
    find_thresholds(model, work->all_sums, work->thresholds);
    COVEY_TRY(model_evaluate(model, rows->rows, rows->count, false, work->values));
    for (size_t i = 0; i < rows->count; i++) {
        double *row = work->values + i * (classes + 1), high = 0;
        for (size_t c = 0; c < classes; c++)
            high += row[c] = row[c] * row[classes] > work->thresholds[c];
        row[classes] = high;
    }
    for (size_t c = 0; c < classes; c++) {
        out[c * stride] = (double)rows->count;
        COVEY_TRY(count_class(sums, model, rows, work, c, out + c * stride + 1));
    }
    return COVEY_OK;
}

covey_status count_overlaps(summer *sums, const covey_density *model, const batch *rows,
                            double *out) {
    overlaps work = {0};
    covey_status status = count_all(sums, model, rows, &work, out);
    array_free(work.values);
    array_free(work.all_sums);
    array_free(work.thresholds);
    free(work.order);
    return status;
}
