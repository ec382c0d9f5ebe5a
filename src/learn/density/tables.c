/* Predictions for a file, as CSV. */
#include "learn/density/columns.h"
#include "learn/density/csv_line.h"
#include "learn/density/predict.h"

#include <covey/system.h>

/* Nine digits, which take a fraction of the time of seventeen. */
static void put_probability(csv_line *line, double value) {
    write_csv_number(next_cell(line), value, COVEY_F32);
}

/* What a chunk's rows bring besides their features. */
typedef struct row_notes {
    uint32_t *truths;
    covey_names names;
} row_notes;

typedef struct file_job {
    const covey_density *model;
    const covey_density_rows *given;
    covey_density_table table;
    covey_density_tally tally;
    row_reader *reader;
    column_choice columns;
    size_t *name_columns, name_count;
    label_table labels;
    size_t room;
    bool ended;
    row_notes notes[2];
    double *probabilities;
} file_job;

enum { NO_TRUTH = COVEY_DENSITY_MAX_CLASSES };

static covey_status open_rows(file_job *job, const covey_density *model) {
    COVEY_TRY(rows_open(job->given->path, &job->given->table, &job->reader));
    return columns_choose(job->reader, job->given, model, model->blend, &job->columns);
}

static covey_status find_names(file_job *job) {
    const size_t width = rows_columns(job->reader).width;
    COVEY_TRY(array_alloc(&job->name_columns, width, sizeof *job->name_columns));
    for (size_t column = 0; column < width; column++)
        if (columns_is_name(job->reader, &job->columns, column))
            job->name_columns[job->name_count++] = column;
    return COVEY_OK;
}

static covey_status begin_file(void *context, size_t room) {
    file_job *job = context;
    const covey_density *model = job->model;
    if (!job->given || !job->given->path)
        return covey_set_error(COVEY_ERR_ARGUMENT, "rank 0 needs a file's path");
    const char *path = job->given->path;
    const double start = covey_seconds();
    job->room = room;
    if (!model->labelled) job->table = (covey_density_table){job->table.out, false, true};
    COVEY_TRY(labels_add_model(&job->labels, model));
    for (int slot = 0; slot < 2; slot++)
        COVEY_TRY(array_alloc(&job->notes[slot].truths, room, sizeof(uint32_t)));
    COVEY_TRY(array_alloc(&job->probabilities, model->class_count, sizeof *job->probabilities));
    COVEY_TRY(in_file(path, open_rows(job, model)));
    job->tally.titles_differ =
        !job->columns.by_title && *model->titles[0] && rows_columns(job->reader).titled;
    COVEY_TRY(find_names(job));
    COVEY_TRY(columns_report(job->reader, &job->columns, model, job->tally.columns_taken));
    job->tally.read_seconds = covey_seconds() - start;
    return in_file(path, columns_start(job->reader, &job->columns, model_categories(model)));
}

static covey_status add_names(const file_job *job, names_builder *names,
                              const char *(*text)(const row_reader *, size_t)) {
    for (size_t i = 0; i < job->name_count; i++)
        COVEY_TRY(names_add(names, text(job->reader, job->name_columns[i])));
    return COVEY_OK;
}

static uint32_t truth_of(const file_job *job, row_label label) {
    if (!job->model->labelled || (label.text && !*label.text)) return NO_TRUTH;
    const char *cell = rows_cell(job->reader, job->columns.label);
    const uint32_t id = labels_find(&job->labels, labels_reading(&job->labels, label, cell));
    return id == NO_LABEL && label_means_missing(label) ? NO_TRUTH : id;
}

static covey_status read_rows(file_job *job, row_notes *notes, double *rows, size_t *count) {
    names_free(&notes->names);
    notes->names.fields = job->name_count;
    names_builder names = {.names = &notes->names};
    COVEY_TRY(add_names(job, &names, rows_title));
    for (size_t row = 0; row < job->room; *count = ++row) {
        row_label label = {"", 0};
        size_t line;
        COVEY_TRY(rows_next(job->reader, rows + row * job->columns.count, &label, &line));
        if (!line) break;
        COVEY_TRY(categories_number(&job->model->categories, NULL, job->reader, job->columns.count,
                                    rows + row * job->columns.count));
        notes->truths[row] = truth_of(job, label);
        COVEY_TRY(add_names(job, &names, rows_cell));
    }
    job->ended = *count < job->room;
    job->tally.rows += *count;
    return job->tally.rows ? COVEY_OK : BAD_DATA("there are no rows");
}

static void write_header(const file_job *job) {
    const covey_density *model = job->model;
    csv_line line = {job->table.out, false};
    for (size_t i = 0; i < job->name_count; i++)
        put_text(&line, rows_title(job->reader, job->name_columns[i]));
    if (model->labelled) put_text(&line, "prediction");
    for (size_t c = 0; job->table.probabilities && c < model->class_count; c++)
        put_title(&line, "probability", model->classes[c].label);
    for (size_t c = 0; job->table.densities && c < model->class_count; c++)
        put_title(&line, "density", model->classes[c].label);
    end_line(&line);
}

static covey_status read_chunk(void *context, int slot, double *rows, size_t *count) {
    file_job *job = context;
    *count = 0;
    if (job->ended) return COVEY_OK;
    const double start = covey_seconds();
    COVEY_TRY(in_file(job->given->path, read_rows(job, &job->notes[slot], rows, count)));
    job->tally.read_seconds += covey_seconds() - start;
    if (job->tally.rows == *count && job->table.out) write_header(job);
    return COVEY_OK;
}

static void answer_chunk(void *context, int slot, const double *values, size_t count) {
    file_job *job = context;
    const row_notes *notes = &job->notes[slot];
    const covey_density *model = job->model;
    const size_t classes = model->class_count;
    const double volume = model_volume(model);
    csv_line line = {job->table.out, false};
    for (size_t row = 0; row < count; row++, values += classes + 1) {
        const size_t chosen = model_choose(model, values);
        job->tally.labelled += notes->truths[row] != NO_TRUTH;
        job->tally.unknown += notes->truths[row] == NO_LABEL;
        job->tally.correct += notes->truths[row] == chosen;
        if (!line.out) continue;
        for (size_t field = 0; field < job->name_count; field++)
            put_text(&line, covey_name(&notes->names, row, field));
        if (model->labelled) put_text(&line, model->classes[chosen].label);
        if (job->table.probabilities) class_probabilities(model, values, job->probabilities);
        for (size_t c = 0; job->table.probabilities && c < classes; c++)
            put_probability(&line, job->probabilities[c]);
        for (size_t c = 0; job->table.densities && c < classes; c++)
            put_number(&line, class_density(model, values, c, volume));
        end_line(&line);
    }
}

covey_status covey_density_predict_file(covey_group *group, const covey_density *model,
                                        const covey_density_rows *rows,
                                        const covey_density_table *table,
                                        covey_density_tally *tally) {
    file_job job = {
        .model = model, .given = rows, .table = table ? *table : (covey_density_table){0}};
    chunk_source source = {begin_file,
                           read_chunk,
                           answer_chunk,
                           &job,
                           job.table.densities || (model && !model->labelled),
                           0};
    covey_status status = predict_chunks(group, model, &source);
    job.tally.predict_seconds = source.seconds;
    if (tally) *tally = job.tally;
    rows_close(job.reader);
    labels_free(&job.labels);
    for (int slot = 0; slot < 2; slot++) {
        names_free(&job.notes[slot].names);
        array_free(job.notes[slot].truths);
    }
    array_free(job.name_columns);
    array_free(job.probabilities);
    return status;
}
