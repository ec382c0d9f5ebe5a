/* Models as bytes. docs/density.md gives the format. */
#include "data/stream.h"
#include "learn/agree.h"
#include "learn/density/stored.h"

#include <covey/collectives.h>
#include <math.h>

/* Grids are still written as the first version was. */
static const model_kind grid_kind = {"density", 1}, kind = {"density", 2};

enum { LABELLED = 1, PRIORS = 2, NORMALISED = 4, STRETCHED = 8, BLENDED = 16 };

typedef struct stored_head {
    uint32_t features, classes, points, basis, level, flags, file_width, label_column;
    double lambda;
} stored_head;

typedef struct stored_class {
    uint64_t rows, points;
    double weight;
} stored_class;

void put_stored_text(FILE *out, const char *text) {
    uint32_t length = (uint32_t)strlen(text);
    fwrite(&length, sizeof length, 1, out);
    fwrite(text, 1, length, out);
}

static void put_model(FILE *out, const covey_density *model, bool with_sample) {
    const point_set *points = &model->points;
    const size_t dims = points->dims;
    stored_head head = {(uint32_t)dims,
                        (uint32_t)model->class_count,
                        (uint32_t)points->count,
                        model->basis,
                        (uint32_t)model->level,
                        model->labelled * LABELLED | model->priors * PRIORS |
                            model->normalised * NORMALISED | (model->stretches ? STRETCHED : 0) |
                            (model->blend ? BLENDED : 0),
                        (uint32_t)model->file_width,
                        (uint32_t)model->label_column,
                        model->lambda};
    fwrite(&head, sizeof head, 1, out);
    fwrite(model->low, sizeof(double), dims, out);
    fwrite(model->width, sizeof(double), dims, out);
    for (size_t k = 0; model->stretches && k < dims; k++) {
        const stretch *each = &model->stretches[k];
        fwrite(&each->knots, sizeof each->knots, 1, out);
        fwrite(each->from, sizeof(double), each->knots, out);
        fwrite(each->to, sizeof(double), each->knots, out);
    }
    for (size_t k = 0; k <= dims; k++) put_stored_text(out, model->titles[k]);
    if (model->blend) {
        put_blend(out, model, with_sample);
        return;
    }
    const size_t regular = (size_t)regular_count(dims, model->level);
    fwrite(point_at(points, regular), dims * sizeof(uint32_t), points->count - regular, out);
    for (size_t c = 0; c < model->class_count; c++) {
        const density_class *each = &model->classes[c];
        put_stored_text(out, each->label);
        fwrite(&(stored_class){each->rows, each->count, each->weight}, sizeof(stored_class), 1,
               out);
        fwrite(each->ids, sizeof *each->ids, each->count, out);
        fwrite(each->alpha, sizeof *each->alpha, each->count, out);
        fwrite(each->sums, sizeof *each->sums, points->count, out);
    }
}

static bool all_finite(const double *values, size_t count) {
    while (count--)
        if (!isfinite(values[count])) return false;
    return true;
}

/* A count that has wrapped around is less than its weight. */
static bool weight_fits(double weight, uint64_t rows) {
    return weight >= 0 && weight <= 1.001 * (double)rows;
}

static covey_status encode(const covey_density *model, bool with_sample, void **bytes,
                           size_t *size) {
    char *contents = NULL;
    size_t length = 0;
    *bytes = NULL;
    for (size_t c = 0; c < model->class_count; c++) {
        const density_class *each = &model->classes[c];
        if (!all_finite(each->sums, model->points.count) || !all_finite(each->alpha, each->count) ||
            !weight_fits(each->weight, each->rows) || (model->blend && each->rows > INT64_MAX))
            return BAD_DATA("the model's sums have overflowed, so it could not be read back");
    }
    FILE *out = open_memstream(&contents, &length);
    if (!out) return out_of_memory();
    put_model(out, model, with_sample);
    bool failed = ferror(out);
    model_writer writer;
    covey_status status = fclose(out) || failed || !contents
                              ? out_of_memory()
                              : model_begin_in_memory(model->blend ? &kind : &grid_kind, length,
                                                      bytes, size, &writer);
    if (status == COVEY_OK) {
        model_put(&writer, contents, length);
        model_end(&writer);
    }
    free(contents);
    return status;
}

covey_status covey_density_encode(const covey_density *model, void **bytes, size_t *size) {
    return encode(model, model->stores_rows, bytes, size);
}

covey_status model_copy(const covey_density *from, covey_density **made) {
    void *bytes;
    size_t size = 0;
    COVEY_TRY(encode(from, false, &bytes, &size));
    covey_status status = covey_density_decode(bytes, size, made);
    free(bytes);
    return status;
}

covey_status covey_density_write(const covey_density *model, FILE *out) {
    void *bytes;
    size_t size = 0;
    COVEY_TRY(covey_density_encode(model, &bytes, &size));
    size_t written = fwrite(bytes, 1, size, out);
    free(bytes);
    return written == size || ferror(out) ? COVEY_OK : out_of_memory();
}

/* Allocates an array, with a spare zeroed element, and fills it. */
static covey_status take_array(model_reader *in, void *array, size_t count, size_t size) {
    COVEY_TRY(model_take(in, NULL, count, size));
    void *taken = calloc(count + 1, size);
    if (!taken) return out_of_memory();
    memcpy(array, &taken, sizeof taken);
    return model_take(in, taken, count, size);
}

covey_status take_stored_text(model_reader *in, char **text) {
    uint32_t length = 0;
    COVEY_TRY(model_take(in, &length, 1, sizeof length));
    COVEY_TRY(take_array(in, text, length, 1));
    return strlen(*text) == length ? COVEY_OK : model_damaged();
}

covey_status take_finite(model_reader *in, double *values, size_t count) {
    COVEY_TRY(model_take(in, values, count, sizeof *values));
    return all_finite(values, count) ? COVEY_OK : model_damaged();
}

static covey_status take_knots(model_reader *in, double *knots, size_t count) {
    COVEY_TRY(model_take(in, knots, count, sizeof *knots));
    for (size_t i = 1; i < count; i++)
        if (!(knots[i] > knots[i - 1] && isfinite(knots[i] - knots[0]))) return model_damaged();
    return COVEY_OK;
}

static covey_status take_stretches(model_reader *in, covey_density *model) {
    const size_t dims = model->points.dims;
    if (!(model->stretches = calloc(dims, sizeof *model->stretches))) return out_of_memory();
    for (stretch *each = model->stretches; each < model->stretches + dims; each++) {
        COVEY_TRY(model_take(in, &each->knots, 1, sizeof each->knots));
        if (each->knots == 1 || each->knots > MAX_KNOTS) return model_damaged();
        COVEY_TRY(take_knots(in, each->from, each->knots));
        COVEY_TRY(take_knots(in, each->to, each->knots));
    }
    return COVEY_OK;
}

/* Each point is new, and comes after its parents. */
static covey_status take_points(model_reader *in, point_set *set, size_t count) {
    while (set->count < count) {
        uint32_t point[MAX_DIMS], id;
        COVEY_TRY(model_take(in, point, set->dims, sizeof *point));
        for (size_t k = 0; k < set->dims; k++) {
            uint32_t node = point[k];
            if (!node || node_level(node) > COVEY_DENSITY_MAX_LEVEL) return model_damaged();
            point[k] = node / 2;
            if (node > 1 && points_find(set, point) == NO_POINT) return model_damaged();
            point[k] = node;
        }
        if (points_find(set, point) != NO_POINT) return model_damaged();
        COVEY_TRY(points_add(set, point, &id));
    }
    return COVEY_OK;
}

static covey_status take_class(model_reader *in, size_t points, density_class *made) {
    stored_class head = {0};
    COVEY_TRY(take_stored_text(in, &made->label));
    COVEY_TRY(model_take(in, &head, 1, sizeof head));
    if (!head.points || head.points > points || !weight_fits(head.weight, head.rows))
        return model_damaged();
    made->rows = head.rows;
    made->count = head.points;
    made->weight = head.weight;
    COVEY_TRY(take_array(in, &made->ids, made->count, sizeof *made->ids));
    COVEY_TRY(take_array(in, &made->alpha, made->count, sizeof *made->alpha));
    COVEY_TRY(take_array(in, &made->sums, points, sizeof *made->sums));
    bool *seen;
    COVEY_TRY(array_alloc(&seen, points, sizeof *seen));
    bool sound =
        !made->ids[0] && all_finite(made->alpha, made->count) && all_finite(made->sums, points);
    for (size_t i = 0; sound && i < made->count; i++)
        if ((sound = made->ids[i] < points && !seen[made->ids[i]])) seen[made->ids[i]] = true;
    array_free(seen);
    return sound ? COVEY_OK : model_damaged();
}

static bool is_sound(const stored_head *head, uint32_t version) {
    if (!head->features || head->features > MAX_DIMS || !head->classes ||
        head->classes > (head->flags & LABELLED ? COVEY_DENSITY_MAX_CLASSES : 1) ||
        !isfinite(head->lambda) || head->lambda < 0)
        return false;
    if (head->flags >= BLENDED)
        return version > 1 && head->flags < (BLENDED | STRETCHED) && !head->basis && !head->level &&
               !head->points;
    return head->basis <= COVEY_DENSITY_MODIFIED && head->level &&
           head->level <= COVEY_DENSITY_MAX_LEVEL && head->points <= MAX_POINTS &&
           regular_count(head->features, (int)head->level) <= head->points;
}

static covey_status take_grids(model_reader *in, const stored_head *head, covey_density *model) {
    COVEY_TRY(points_add_regular(&model->points, model->level));
    COVEY_TRY(take_points(in, &model->points, head->points));
    while (model->class_count < head->classes)
        COVEY_TRY(take_class(in, head->points, &model->classes[model->class_count++]));
    return model_prepare(model);
}

static covey_status take_model(model_reader *in, covey_density *model) {
    stored_head head = {0};
    COVEY_TRY(model_take(in, &head, 1, sizeof head));
    if (!is_sound(&head, in->version)) return model_damaged();
    COVEY_TRY(model_take(in, NULL, (size_t)head.points * head.classes, sizeof(double)));
    const size_t dims = model->points.dims = head.features;
    model->basis = (covey_density_basis)head.basis;
    model->level = (int)head.level;
    model->labelled = head.flags & LABELLED;
    model->priors = head.flags & PRIORS;
    model->normalised = head.flags & NORMALISED;
    model->lambda = head.lambda;
    model->file_width = head.file_width;
    model->label_column = head.label_column;
    COVEY_TRY(model_take(in, model->low, dims, sizeof(double)));
    COVEY_TRY(model_take(in, model->width, dims, sizeof(double)));
    for (size_t k = 0; k < dims; k++)
        if (!isfinite(model->low[k]) || !isfinite(model->width[k]) || model->width[k] <= 0)
            return model_damaged();
    if (head.flags & STRETCHED) COVEY_TRY(take_stretches(in, model));
    for (size_t k = 0; k <= dims; k++) COVEY_TRY(take_stored_text(in, &model->titles[k]));
    if (!(model->classes = calloc(head.classes, sizeof *model->classes))) return out_of_memory();
    COVEY_TRY(head.flags & BLENDED ? take_blend(in, head.classes, model)
                                   : take_grids(in, &head, model));
    /* Learning further would give such a density a second class. */
    const char *label = model->classes[0].label;
    return !model->labelled && label && *label ? model_damaged() : COVEY_OK;
}

static covey_status read_and_close(model_reader *in, covey_density **model) {
    covey_density *made = calloc(1, sizeof *made);
    covey_status status = model_close(in, made ? take_model(in, made) : out_of_memory());
    if (status == COVEY_OK)
        *model = made;
    else
        covey_density_free(made);
    return status;
}

covey_status covey_density_decode(const void *bytes, size_t size, covey_density **model) {
    model_reader in;
    *model = NULL;
    COVEY_TRY(model_open_memory(bytes, size, &kind, &in));
    return read_and_close(&in, model);
}

covey_status covey_density_load(const char *path, covey_density **model) {
    model_reader in;
    *model = NULL;
    COVEY_TRY(in_file(path, model_open_file(path, &kind, &in)));
    return in_file(path, read_and_close(&in, model));
}

covey_status covey_density_share(covey_group *group, covey_density **model) {
    if (covey_size(group) == 1) return COVEY_OK;
    const bool has_it = covey_rank(group) == 0;
    void *bytes = NULL;
    size_t size = 0;
    covey_status status = has_it ? encode(*model, false, &bytes, &size) : COVEY_OK;
    covey_status told = covey_broadcast(group, &size, sizeof size, COVEY_U8, 0);
    if (!has_it && !(bytes = malloc(size + 1))) status = out_of_memory();
    status = told == COVEY_OK ? agree(group, status) : told;
    if (status == COVEY_OK) status = covey_broadcast(group, bytes, size, COVEY_U8, 0);
    if (status == COVEY_OK)
        status = agree(group, has_it ? COVEY_OK : covey_density_decode(bytes, size, model));
    free(bytes);
    return status;
}
