/* Predictions for a file, and a model's grids, as CSV. */
#include "data/formats.h"
#include "learn/density/labels.h"
#include "learn/density/predict.h"

#include <covey/system.h>

/* Puts commas between the cells of a line. */
typedef struct csv_line {
    FILE *out;
    bool started;
} csv_line;

static FILE *next_cell(csv_line *line) {
    if (line->started) putc_unlocked(',', line->out);
    line->started = true;
    return line->out;
}

static void put_text(csv_line *line, const char *text) { write_csv_text(next_cell(line), text); }

static void put_number(csv_line *line, double value) {
    write_csv_number(next_cell(line), value, COVEY_F64);
}

static void put_title(csv_line *line, const char *prefix, const char *name) {
    char title[512];
    snprintf(title, sizeof title, "%s%s%s", prefix, *prefix && *name ? "_" : "", name);
    put_text(line, title);
}

static void end_line(csv_line *line) {
    putc_unlocked('\n', line->out);
    line->started = false;
}

typedef struct file_job {
    const covey_density_rows *given;
    covey_density_table table;
    covey_density_tally tally;
    row_reader *reader;
    column_choice columns;
    label_table labels;
    uint32_t *truths; /* by row of the chunk */
    double *probabilities;
    covey_names names; /* of the chunk's rows */
} file_job;

enum { NO_TRUTH = COVEY_DENSITY_MAX_CLASSES };

static covey_status open_with(file_job *job, const covey_density *model,
                              const covey_table_options *options) {
    rows_close(job->reader);
    COVEY_TRY(rows_open(job->given->path, options, &job->reader));
    return columns_choose(job->reader, job->given, model, &job->columns);
}

/* The model tells how many features there are, which settles whether a first column that runs in
 * order, as that of a mesh does, is one of them. */
static covey_status open_rows(file_job *job, const covey_density *model) {
    covey_table_options options = job->given->table;
    covey_status status = open_with(job, model, &options);
    if (status == COVEY_OK || job->reader || options.labels != COVEY_DETECT) return status;
    char reason[1024];
    snprintf(reason, sizeof reason, "%s", covey_error());
    options.labels = COVEY_NO;
    if (open_with(job, model, &options) == COVEY_OK &&
        (rows_columns(job->reader).titled || rows_columns(job->reader).width == job->columns.count))
        return COVEY_OK;
    return covey_set_error(status, "%s", reason);
}

static covey_status add_names(const file_job *job, names_builder *names,
                              const char *(*text)(const row_reader *, size_t)) {
    for (size_t column = 0; column < rows_columns(job->reader).first_value; column++)
        if (column != job->columns.label) COVEY_TRY(names_add(names, text(job->reader, column)));
    return COVEY_OK;
}

static covey_status read_chunk(file_job *job, const predictor *self, size_t *count) {
    const size_t leading = rows_columns(job->reader).first_value;
    names_free(&job->names);
    job->names.fields = leading - (job->columns.label < leading);
    names_builder names = {.names = &job->names};
    COVEY_TRY(add_names(job, &names, rows_title));
    for (*count = 0; *count < self->room; ++*count) {
        row_label label = {"", 0};
        size_t line;
        COVEY_TRY(rows_next(job->reader, self->rows + *count * job->columns.count, &label, &line));
        if (!line) break;
        bool known = self->model->labelled && !(label.text && !*label.text);
        job->truths[*count] = known ? labels_find(&job->labels, label) : NO_TRUTH;
        COVEY_TRY(add_names(job, &names, rows_cell));
    }
    return COVEY_OK;
}

static void write_header(const file_job *job, const covey_density *model, csv_line *line) {
    for (size_t field = 0; field < job->names.fields; field++)
        put_text(line, covey_names_title(&job->names, field));
    if (model->labelled) put_text(line, "prediction");
    for (size_t c = 0; job->table.probabilities && c < model->class_count; c++)
        put_title(line, "probability", model->classes[c].label);
    for (size_t c = 0; job->table.densities && c < model->class_count; c++)
        put_title(line, "density", model->classes[c].label);
    end_line(line);
}

static void answer_chunk(file_job *job, const predictor *self, size_t count, csv_line *line) {
    const covey_density *model = self->model;
    const size_t classes = model->class_count;
    const double volume = model_volume(model);
    for (size_t row = 0; row < count; row++) {
        const double *values = self->values + row * (classes + 1);
        const size_t chosen = model_choose(model, values);
        job->tally.labelled += job->truths[row] != NO_TRUTH;
        job->tally.unknown += job->truths[row] == UINT32_MAX;
        job->tally.correct += job->truths[row] == chosen;
        if (!line->out) continue;
        for (size_t field = 0; field < job->names.fields; field++)
            put_text(line, covey_name(&job->names, row, field));
        if (model->labelled) put_text(line, model->classes[chosen].label);
        if (job->table.probabilities) class_probabilities(model, values, job->probabilities);
        for (size_t c = 0; job->table.probabilities && c < classes; c++)
            put_number(line, job->probabilities[c]);
        for (size_t c = 0; job->table.densities && c < classes; c++)
            put_number(line, class_density(model, values, c, volume));
        end_line(line);
    }
    job->tally.rows += count;
}

static covey_status predict_rows(predictor *self, void *context) {
    file_job *job = context;
    const covey_density *model = self->model;
    if (!job->given || !job->given->path)
        return covey_set_error(COVEY_ERR_ARGUMENT, "rank 0 needs a file's path");
    const char *path = job->given->path;
    double start = covey_seconds();
    COVEY_TRY(labels_add_model(&job->labels, model));
    COVEY_TRY(array_alloc(&job->truths, self->room, sizeof *job->truths));
    COVEY_TRY(array_alloc(&job->probabilities, model->class_count, sizeof *job->probabilities));
    COVEY_TRY(in_file(path, open_rows(job, model)));
    COVEY_TRY(in_file(path, rows_start(job->reader, job->columns.features, job->columns.count,
                                       job->columns.label)));
    if (!model->labelled) job->table = (covey_density_table){job->table.out, false, true};
    csv_line line = {job->table.out, false};
    for (size_t count = self->room; count == self->room; start = covey_seconds()) {
        COVEY_TRY(in_file(path, read_chunk(job, self, &count)));
        if (!job->tally.rows && line.out) write_header(job, model, &line);
        double read = covey_seconds();
        COVEY_TRY(predictor_evaluate(self, count));
        job->tally.read_seconds += read - start;
        job->tally.predict_seconds += covey_seconds() - read;
        answer_chunk(job, self, count, &line);
    }
    return job->tally.rows ? COVEY_OK : in_file(path, BAD_DATA("there are no rows"));
}

covey_status covey_density_predict_file(covey_group *group, const covey_density *model,
                                        const covey_density_rows *rows,
                                        const covey_density_table *table,
                                        covey_density_tally *tally) {
    file_job job = {.given = rows, .table = table ? *table : (covey_density_table){0}};
    covey_status status = predictor_run(group, model, predict_rows, &job);
    if (tally) *tally = job.tally;
    rows_close(job.reader);
    labels_free(&job.labels);
    names_free(&job.names);
    array_free(job.truths);
    array_free(job.probabilities);
    return status;
}

static void write_export_header(const covey_density *model, csv_line *line) {
    static const char *const prefixes[] = {"level", "index", ""};
    if (model->labelled) put_text(line, "class");
    for (size_t part = 0; part < 3; part++)
        for (size_t k = 0; k < model->points.dims; k++) {
            char numbered[32];
            snprintf(numbered, sizeof numbered, "x%zu", k + 1);
            put_title(line, prefixes[part], *model->titles[k] ? model->titles[k] : numbered);
        }
    put_text(line, "coefficient");
    put_text(line, "density");
    end_line(line);
}

static void write_points(const covey_density *model, size_t c, const double *values,
                         csv_line *line) {
    const density_class *own = &model->classes[c];
    const size_t dims = model->points.dims;
    const double volume = model_volume(model);
    for (size_t i = 0; i < own->count; i++, values += model->class_count + 1) {
        const uint32_t *point = point_at(&model->points, own->ids[i]);
        if (model->labelled) put_text(line, own->label);
        for (size_t k = 0; k < dims; k++) fprintf(next_cell(line), "%d", node_level(point[k]));
        for (size_t k = 0; k < dims; k++)
            fprintf(next_cell(line), "%u", 2 * node_cell(point[k]) + 1);
        for (size_t k = 0; k < dims; k++)
            put_number(line, model->low[k] + node_position(point[k]) * model->width[k]);
        put_number(line, own->alpha[i]);
        put_number(line, class_density(model, values, c, volume));
        end_line(line);
    }
}

covey_status covey_density_export(const covey_density *model, FILE *out) {
    double *values;
    COVEY_TRY(array_alloc(&values, model->points.count * (model->class_count + 1), sizeof *values));
    csv_line line = {out, false};
    write_export_header(model, &line);
    covey_status status = COVEY_OK;
    for (size_t c = 0; c < model->class_count && status == COVEY_OK; c++) {
        const density_class *own = &model->classes[c];
        if (!c || own->count != own[-1].count ||
            memcmp(own->ids, own[-1].ids, own->count * sizeof *own->ids) != 0)
            status = model_evaluate_points(model, own->ids, own->count, values);
        if (status == COVEY_OK) write_points(model, c, values, &line);
    }
    array_free(values);
    return status;
}
