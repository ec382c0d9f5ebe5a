/* Before a run on a table: all ranks learn its columns, and the classes if its labels are such. */
#include "data/roster.h"
#include "data/stored_file.h"
#include "learn/agree.h"
#include "learn/linear/category.h"
#include "learn/linear/options.h"
#include "learn/linear/pipeline.h"
#include "learn/linear/run.h"
#include "learn/linear/table_defaults.h"
#include "learn/linear/table_parse.h"
#include "learn/linear/table_survey.h"
#include "learn/linear/table_text.h"

#include <covey/covey.h>

/* Enough rows to see whether numbers that look like ids come to repeat. */
enum { SURVEYED_BYTES = 1 << 20 };

/* L-BFGS waits for a pipe's end anyway, so it can look this far for the classes. */
enum { PIPED_LABEL_BYTES = 64 << 20 };

/* More would be ids, or amounts with a unit. */
enum { MOST_FOUND_CLASSES = 10000 };

typedef struct findings {
    bool table, fresh;
    label_sort labels; /* amounts, unless the classes are to be found */
} findings;

static bool is_declared_table(const covey_linear_data *data) {
    return data->format == COVEY_LINEAR_TABLE ||
           (data->format == COVEY_LINEAR_DETECT &&
            (data->label_column || data->table.separator || data->table.header != COVEY_DETECT));
}

static covey_status survey_first_file(run *self, label_sort *labels) {
    const covey_linear_data *data = self->data;
    covey_linear *model = self->model;
    buffer head;
    COVEY_TRY(source_glance(&self->source, &head));
    if (!head.size || (!is_declared_table(data) && !looks_like_table(head.bytes, head.size)))
        return COVEY_OK;
    if (!is_new(model))
        return source_locate(&self->source,
                             BAD_DATA("it is a table, and the model was learned from "
                                      "other data, so it knows no columns"));
    COVEY_TRY(source_head(&self->source, SURVEYED_BYTES, &head));
    COVEY_TRY(source_locate(&self->source, survey_table(data, &head, &model->columns, labels)));
    const covey_linear_spec *spec = &model->spec;
    if (model->class_names.count ||
        (*labels == LABELS_FEW &&
         (spec->features.classes || !is_loss_open(self->options, &spec->task))))
        *labels = LABELS_AMOUNTS;
    if (*labels == LABELS_AMOUNTS || !table_learns_in_batch(self->options, &spec->task) ||
        !data->path_count || !is_pipe_path(data->paths[self->source.next_file - 1]))
        return COVEY_OK;
    return source_head(&self->source, smaller(PIPED_LABEL_BYTES, memory_room() / 16), &head);
}

static covey_status look_at_data(run *self, findings *found) {
    const covey_linear_data *data = self->data;
    const model_columns *columns = &self->model->columns;
    if (data->matrix || !data->path_count == !data->text) return COVEY_OK;
    if (data->format != COVEY_LINEAR_DETECT && data->format != COVEY_LINEAR_TABLE)
        return columns->count
                   ? BAD_DATA("the model was learned from a table, and reads only tables")
                   : COVEY_OK;
    COVEY_TRY(check_files(data, self->shard));
    found->fresh = !columns->count;
    COVEY_TRY(found->fresh ? survey_first_file(self, &found->labels)
                           : check_further_learning(self->options, self->model));
    found->table = columns->count;
    if (!columns->count) return COVEY_OK;
    COVEY_TRY(check_ignored_columns(self, !found->fresh));
    self->source.columns = columns;
    COVEY_TRY(source_plan(&self->source));
    memcpy(self->result->columns, self->source.plan.account, sizeof self->result->columns);
    return COVEY_OK;
}

/* Gives all ranks rank 0's bytes. */
static covey_status share_buffer(covey_group *group, buffer *bytes) {
    size_t size = bytes->size;
    COVEY_TRY(covey_broadcast(group, &size, sizeof size, COVEY_U8, 0));
    COVEY_TRY(agree(group, buffer_reserve(bytes, size)));
    return covey_broadcast(group, bytes->bytes, bytes->size = size, COVEY_U8, 0);
}

static covey_status share_columns(run *self) {
    model_columns *columns = &self->model->columns;
    const bool root = !covey_rank(self->group);
    buffer copy = {0};
    covey_status status = share_buffer(self->group, root ? &columns->text : &copy);
    if (status == COVEY_OK)
        status =
            agree(self->group, root ? COVEY_OK : model_columns_set(columns, copy.bytes, copy.size));
    buffer_free(&copy);
    self->source.columns = columns;
    return status;
}

/* Labels, each with a NUL, under the first spelling that was met. */
typedef struct label_list {
    const run *owner;
    bool numbers; /* which are told apart by value, and are amounts if there are over two */
    roster plain;
    buffer text;
} label_list;

/* "" for a missing label, and for text among numbers, which is refused with its line later. */
static char *plain_label(const label_list *list, const char *label) {
    if (!list->numbers) return plain_category(label);
    double value;
    char text[32] = "";
    if (label_value(label, &value)) snprintf(text, sizeof text, "%a", value + 0.0);
    return strdup(text);
}

static bool has_amounts(const label_list *list) { return list->numbers && list->plain.count > 2; }

static covey_status add_label(label_list *list, const char *label, size_t length) {
    const size_t start = list->text.size, known = list->plain.count;
    if (has_amounts(list)) return COVEY_OK;
    if (memchr(label, '\n', length)) return COVEY_OK; /* refused with its line, later */
    COVEY_TRY(buffer_append(&list->text, label, length));
    COVEY_TRY(buffer_append(&list->text, "", 1));
    char *plain = plain_label(list, list->text.bytes + start);
    uint32_t number;
    const covey_status status = !plain   ? out_of_memory()
                                : *plain ? roster_add(&list->plain, plain, strlen(plain), &number)
                                         : COVEY_OK;
    free(plain);
    if (list->plain.count == known) list->text.size = start;
    if (status != COVEY_OK || list->plain.count <= MOST_FOUND_CLASSES) return status;
    return BAD_DATA("the labels are text, of over %d kinds; is %s right?", MOST_FOUND_CLASSES,
                    NAMED(covey_linear_data, label_column));
}

static covey_status take_labels(batch *examples, void *context) {
    label_list *list = context;
    COVEY_TRY(check_interrupt(list->owner->options));
    const record *each = first_record(examples);
    for (uint32_t i = 0; i < examples->examples; i++, each = next_record(each))
        COVEY_TRY(add_label(list, record_tag(each), each->tag_bytes));
    return COVEY_OK;
}

/* All that is known of a pipe, which cannot be read twice. */
static covey_status take_first_labels(run *self, parser *lines, label_list *list) {
    buffer head = {0}, parsed = {0};
    covey_status status = source_copy_labels(&self->source, &head);
    if (status == COVEY_OK) status = parse_table(&lines->draft, &head, &parsed);
    if (status == COVEY_OK) status = take_labels(batch_in(&parsed), list);
    buffer_free(&head);
    buffer_free(&parsed);
    return status;
}

static covey_status read_labels(run *self, parser *lines, label_list *list) {
    covey_group *group = self->group;
    const bool root = !covey_rank(group);
    COVEY_TRY(agree(group, root ? take_first_labels(self, lines, list) : COVEY_OK));
    bool complete = has_amounts(list) ||
                    (list->plain.count && list->plain.count == self->model->spec.features.classes);
    COVEY_TRY(covey_broadcast(group, &complete, sizeof complete, COVEY_U8, 0));
    if (complete) return COVEY_OK;
    source again = {.data = self->data,
                    .shard = self->shard,
                    .columns = &self->model->columns,
                    .learning = self->source.learning,
                    .labels_only = true};
    const covey_status status =
        pipeline_run(self->sharded ? NULL : group, lines, &again, take_labels, list);
    source_release(&again);
    return agree(group, status);
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static covey_status make_classes(const run *self, size_t count) {
    covey_linear *model = self->model;
    covey_linear_spec spec = model->spec;
    covey_linear_task *task = &spec.task;
    if (count < 2) return BAD_DATA("the labels are text, and fewer than two classes occur");
    if (spec.features.classes == count) return COVEY_OK;
    if (spec.features.classes)
        return BAD_DATA("the labels have %zu classes, and %s is %u", count, FEATURE_OPTION(classes),
                        spec.features.classes);
    if (task->link != COVEY_LINEAR_IDENTITY)
        return FAILURE(COVEY_ERR_ARGUMENT, "the labels are classes; in place of %s give %s",
                       TASK_OPTION(link), RUN_OPTION(probabilities));
    spec.features.classes = (uint32_t)count;
    choose_class_task(self->options, true, task);
    task->binary = model->spec.task.binary = false;
    COVEY_TRY(replace_table(model, &spec.features));
    return covey_linear_set_task(model, task);
}

/* In the order of their bytes, which does not depend on the order of the rows. */
static covey_status name_classes(const run *self, const label_list *list) {
    const char **names, *next = list->text.bytes;
    const size_t count = list->plain.count;
    if (list->numbers && count == 1)
        return BAD_DATA("every label that was seen is %.30s; list the classes with %s, or learn "
                        "amounts with %s",
                        next, covey_option_name(CLASS_LIST_OPTION).text,
                        SETTING_OF(covey_linear_task, loss, "squared"));
    if (list->numbers && count != 2) return COVEY_OK;
    COVEY_TRY(make_classes(self, count));
    COVEY_TRY(array_alloc(&names, count, sizeof *names));
    for (size_t i = 0; i < count; i++, next += strlen(next) + 1) names[i] = next;
    qsort((void *)names, count, sizeof *names, by_text);
    const covey_status status = covey_linear_name_classes(self->model, names);
    array_free((void *)names);
    return status;
}

static covey_status add_labels(label_list *list, const char *labels, size_t bytes) {
    for (size_t at = 0; at < bytes; at += strlen(labels + at) + 1)
        COVEY_TRY(add_label(list, labels + at, strlen(labels + at)));
    return COVEY_OK;
}

static void label_list_free(label_list *list) {
    roster_free(&list->plain);
    buffer_free(&list->text);
}

/* Stops at one label too many, which all ranks then refuse together. */
static covey_status merge_labels(covey_value *left, const void *right, size_t bytes, void *own) {
    label_list united = {.numbers = ((const label_list *)own)->numbers};
    covey_status status = add_labels(&united, left->data, left->bytes);
    if (status == COVEY_OK) status = add_labels(&united, right, bytes);
    void *text =
        status == COVEY_OK || status == COVEY_ERR_DATA ? malloc(united.text.size + 1) : NULL;
    if (text) {
        free(left->data);
        *left = (covey_value){text, united.text.size};
        if (left->bytes) memcpy(text, united.text.bytes, left->bytes);
    }
    label_list_free(&united);
    return text ? COVEY_OK : out_of_memory();
}

static covey_status name_all_classes(run *self, label_list *own) {
    covey_value all;
    COVEY_TRY(
        covey_allmerge(self->group, own->text.bytes, own->text.size, merge_labels, own, &all));
    label_list united = {.numbers = own->numbers};
    covey_status status = add_labels(&united, all.data, all.bytes);
    if (status == COVEY_OK) status = name_classes(self, &united);
    label_list_free(&united);
    free(all.data);
    return status;
}

static covey_status find_classes(run *self, label_sort labels) {
    covey_group *group = self->group;
    label_list list = {.owner = self, .numbers = labels == LABELS_FEW};
    parser lines;
    parser_init(&lines, self->model, (draft_rules){0});
    covey_status status = read_labels(self, &lines, &list);
    parser_free(&lines);
    if (status == COVEY_OK) status = agree(group, name_all_classes(self, &list));
    label_list_free(&list);
    return status;
}

static bool is_table_group(int group) { return group == NUMBER_GROUP || group == CATEGORY_GROUP; }

/* A column's title, taken for the letters of namespaces, would silently do something else. */
static covey_status check_groups(const covey_linear_features *features) {
    bool foreign = false;
    for (int group = 0; group < 256; group++) {
        if (features->ignored[group])
            return FAILURE(COVEY_ERR_ARGUMENT,
                           "a table has columns in place of namespaces; leave some out with %s",
                           covey_option_name(IGNORE_OPTION).text);
        foreign |= features->ignored_linear[group] && !is_table_group(group);
    }
    for (size_t i = 0; i < features->interaction_count; i++)
        for (const char *group = features->interactions[i]; *group; group++)
            foreign |= *group != ':' && !is_table_group(*group);
    return foreign ? FAILURE(COVEY_ERR_ARGUMENT, "a table's only namespaces are n, for its "
                                                 "numbers, and c, for its categories")
                   : COVEY_OK;
}

static covey_status shape_new_model(const run *self) {
    covey_linear_spec *spec = &self->model->spec;
    if (self->data->ignored_columns)
        memset(spec->features.ignored, 0, sizeof spec->features.ignored);
    if (spec->features.classes) choose_class_task(self->options, false, &spec->task);
    return check_groups(&spec->features);
}

static covey_status check_room(const covey_linear *model) {
    const covey_linear_features *features = &model->spec.features;
    const size_t numbers = model->columns.numbers;
    if (numbers < last_place_of(features)) return COVEY_OK;
    return FAILURE(COVEY_ERR_ARGUMENT, "%zu columns of numbers need %s or more", numbers,
                   SETTING_OF(covey_linear_features, bits, "%u",
                              covey_linear_bits_for(numbers + 1, features->classes)));
}

covey_status settle_columns(run *self) {
    covey_group *group = self->group;
    const covey_linear_options *options = self->options;
    self->source =
        (source){.data = self->data,
                 .shard = self->shard,
                 .answered = options->predictions || options->raw_predictions || options->audit,
                 .learning = options->method != COVEY_LINEAR_TEST};
    findings found = {0};
    COVEY_TRY(agree(group, covey_rank(group) ? COVEY_OK : look_at_data(self, &found)));
    COVEY_TRY(covey_broadcast(group, &found, sizeof found, COVEY_U8, 0));
    if (!found.table && options->method == COVEY_LINEAR_AUTO)
        self->settled.method = COVEY_LINEAR_ONLINE;
    if (!found.table) return COVEY_OK;
    if (found.fresh) COVEY_TRY(agree(group, shape_new_model(self)));
    COVEY_TRY(share_columns(self));
    COVEY_TRY(
        covey_broadcast(group, self->result->columns, sizeof self->result->columns, COVEY_U8, 0));
    if (found.labels != LABELS_AMOUNTS) COVEY_TRY(find_classes(self, found.labels));
    choose_table_method(&self->settled, &self->model->spec, found.fresh);
    char *account = self->result->columns;
    if (self->model->class_names.count)
        snprintf(account + strlen(account), COVEY_COLUMNS_TEXT_BYTES - strlen(account),
                 "; classes: %zu", self->model->class_names.count);
    return agree(group, check_room(self->model));
}
