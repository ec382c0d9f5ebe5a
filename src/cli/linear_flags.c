/* From vw's flags to a model's spec. */
#include "cli/linear.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_GROUPS = 256 };

/* As in vw, \xHH stands for a byte; \x20 is the default namespace. */
static void decode_groups(const char *text, char groups[MOST_GROUPS + 1]) {
    size_t count = 0;
    for (; *text && count < MOST_GROUPS; text++) {
        bool escaped = text[0] == '\\' && text[1] == 'x' && isxdigit((unsigned char)text[2]) &&
                       isxdigit((unsigned char)text[3]);
        groups[count++] = (char)(escaped ? strtol((char[]){text[2], text[3], 0}, NULL, 16) : *text);
        text += escaped ? 3 : 0;
    }
    groups[count] = 0;
}

/* An `order` of 0 is any. */
static covey_status add_interactions(covey_linear_spec *spec, linear_list list, const char *flag,
                                     size_t order) {
    for (size_t i = 0; i < list.count; i++) {
        char groups[MOST_GROUPS + 1];
        decode_groups(list.items[i], groups);
        if (order && strlen(groups) != order)
            return covey_set_error(COVEY_ERR_ARGUMENT,
                                   "%s takes the first letters of %zu namespaces, not '%s'", flag,
                                   order, list.items[i]);
        COVEY_TRY(covey_linear_add_interaction(spec, groups));
    }
    return COVEY_OK;
}

static void mark_groups(linear_list list, uint8_t marks[256], uint8_t mark) {
    for (size_t i = 0; i < list.count; i++) {
        char groups[MOST_GROUPS + 1];
        decode_groups(list.items[i], groups);
        for (const char *group = groups; *group; group++) marks[(uint8_t)*group] = mark;
    }
}

/* "2" is for all groups, and "a2" for one. */
static covey_status read_by_group(linear_list list, const char *flag, uint8_t numbers[256]) {
    if (list.count) memset(numbers, 0, 256);
    for (size_t i = 0; i < list.count; i++) {
        char text[MOST_GROUPS + 1], *end;
        decode_groups(list.items[i], text);
        bool all = !*text || isdigit((unsigned char)*text);
        long number = strtol(text + !all, &end, 10);
        if (*end || end == text + !all || number < 0 || number > COVEY_LINEAR_MAX_NGRAM)
            return covey_set_error(COVEY_ERR_ARGUMENT,
                                   "%s is a number up to %d, or a namespace's first letter and "
                                   "such a number; not '%s'",
                                   flag, COVEY_LINEAR_MAX_NGRAM, list.items[i]);
        memset(numbers + (all ? 0 : (uint8_t)*text), (int)number, all ? 256 : 1);
    }
    return COVEY_OK;
}

/* Copies the members whose flags were typed. */
static void overlay(const learner *typed, const option_row *row, const void *from, void *to) {
    for (; row->type; row++) {
        const char *member = (const char *)from + row->offset;
        size_t size = row->type == OPTION_BOOL     ? sizeof(bool)
                      : row->type == OPTION_DOUBLE ? sizeof(double)
                                                   : sizeof(unsigned);
        if (row->flag && learner_given(typed, member))
            memcpy((char *)to + row->offset, member, size);
    }
}

static covey_status apply_task(const learner *typed, const linear_flags *flags,
                               covey_linear_task *task) {
    const covey_linear_task *given = &flags->task;
    /* A link that is asked for now outranks the signs that a model was trained to write. */
    if (learner_given(typed, &given->link)) task->binary = false;
    overlay(typed, covey_linear_task_table, given, task);
    if (given->softmax && !learner_given(typed, &given->loss)) task->loss = COVEY_LINEAR_LOGISTIC;
    bool gradient = flags->sgd || given->adaptive || given->normalized || given->invariant;
    if (gradient + flags->ftrl + flags->pistol + flags->coin > 1)
        return covey_set_error(
            COVEY_ERR_ARGUMENT,
            "give one update: --ftrl, --pistol, --coin, or --sgd and its variants");
    task->update = flags->ftrl     ? COVEY_LINEAR_FTRL
                   : flags->pistol ? COVEY_LINEAR_PISTOL
                   : flags->coin   ? COVEY_LINEAR_COIN
                   : gradient      ? COVEY_LINEAR_GRADIENT
                                   : task->update;
    if (gradient) {
        task->adaptive = given->adaptive;
        task->normalized = given->normalized;
        task->invariant = given->invariant;
    }
    if (task->min_prediction == task->max_prediction)
        return covey_set_error(COVEY_ERR_ARGUMENT,
                               "--min_prediction must be below --max_prediction");
    return COVEY_OK;
}

static uint32_t count_items(const char *text) {
    uint32_t count = 1;
    while ((text = strchr(text, ','))) text++, count++;
    return count;
}

covey_status linear_apply_flags(const learner *typed, const linear_flags *flags,
                                covey_linear_spec *spec) {
    covey_linear_features *features = &spec->features;
    COVEY_TRY(apply_task(typed, flags, &spec->task));
    if (flags->skips.count && !flags->ngram.count)
        return covey_set_error(COVEY_ERR_ARGUMENT, "--skips needs --ngram");
    if (flags->class_names) features->classes = count_items(flags->class_names);
    overlay(typed, covey_linear_features_table, &flags->features, features);
    if (flags->class_names &&
        (features->classes < 2 || features->classes != count_items(flags->class_names)))
        return covey_set_error(
            COVEY_ERR_ARGUMENT,
            "--named_labels takes two or more names, one for each class of --oaa");

    if (flags->ignore.count || flags->keep.count)
        memset(features->ignored, flags->keep.count != 0, sizeof features->ignored);
    mark_groups(flags->ignore, features->ignored, 1);
    mark_groups(flags->keep, features->ignored, 0);
    mark_groups(flags->ignore_linear, features->ignored_linear, 1);
    COVEY_TRY(read_by_group(flags->ngram, "--ngram", features->ngram));
    COVEY_TRY(read_by_group(flags->skips, "--skips", features->skips));

    if (flags->quadratic.count || flags->cubic.count || flags->interactions.count) {
        features->interaction_count = 0;
        memset(features->interactions, 0, sizeof features->interactions);
    }
    COVEY_TRY(add_interactions(spec, flags->quadratic, "-q", 2));
    COVEY_TRY(add_interactions(spec, flags->cubic, "--cubic", 3));
    return add_interactions(spec, flags->interactions, "--interactions", 0);
}

covey_status linear_name_classes(const linear_flags *flags, covey_linear *model) {
    if (!flags->class_names) return COVEY_OK;
    size_t count = count_items(flags->class_names);
    char *text = strdup(flags->class_names), *rest = text;
    const char **names = calloc(count, sizeof *names);
    covey_status status =
        text && names ? COVEY_OK : covey_set_error(COVEY_ERR_MEMORY, "out of memory");
    for (size_t i = 0; text && names && i < count && status == COVEY_OK; i++) {
        const char *name = names[i] = strsep(&rest, ","),
                   *known = covey_linear_class_name(model, i);
        if (known && strcmp(name, known) != 0)
            status = covey_set_error(
                COVEY_ERR_ARGUMENT,
                "the model's class %zu is '%.60s'; leave --named_labels out, as it has them", i + 1,
                known);
    }
    if (status == COVEY_OK) status = covey_linear_name_classes(model, names);
    free(names);
    free(text);
    return status;
}

char *linear_join(linear_list list) {
    size_t size = 1;
    for (size_t i = 0; i < list.count; i++) size += strlen(list.items[i]) + 1;
    char *text = calloc(size, 1), *end = text;
    for (size_t i = 0; text && i < list.count; i++)
        end = stpcpy(stpcpy(end, i ? "," : ""), list.items[i]);
    return text;
}

covey_status linear_class_weights(const linear_flags *flags, char **names,
                                  covey_linear_class_weight **weights, size_t *count) {
    if (!flags->class_weights.count) return COVEY_OK;
    char *rest = *names = linear_join(flags->class_weights);
    if (!rest || !(*weights = calloc(count_items(rest), sizeof **weights)))
        return covey_set_error(COVEY_ERR_MEMORY, "out of memory");
    for (char *item; (item = strsep(&rest, ","));) {
        char *colon = strrchr(item, ':'), *past = NULL;
        const double factor = colon ? strtod(colon + 1, &past) : 0;
        if (!colon || *past || past == colon + 1)
            return covey_set_error(COVEY_ERR_ARGUMENT,
                                   "--classweight takes CLASS:FACTOR, and not '%s'", item);
        *colon = 0;
        (*weights)[(*count)++] = (covey_linear_class_weight){strtod(item, NULL), factor, item};
    }
    return COVEY_OK;
}
