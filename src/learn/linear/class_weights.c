/* A table's classes are known only once the run has begun, so names are looked up here. */
#include "data/stream.h"
#include "learn/linear/category.h"
#include "learn/linear/options.h"
#include "learn/linear/run.h"

static covey_status find_label(const covey_linear *model, const char *name, double *label) {
    const class_names *names = &model->class_names;
    const class_name *found = names->count ? class_names_find(names, name, strlen(name)) : NULL;
    /* A table's classes may be named 0 and 1, so there a number is no place in their list. */
    const bool by_value = names->count && model->columns.count;
    if (!found && by_value) found = class_of_value(names, name);
    if (found) *label = (double)found->index + 1;
    if (found) return COVEY_OK;
    const uint32_t classes = model->spec.features.classes;
    if (!by_value && label_value(name, label) && fabs(*label) <= MAX_VALUE &&
        (!classes || (*label >= 0 && *label <= classes && *label == floor(*label))))
        return COVEY_OK;
    return FAILURE(
        COVEY_ERR_ARGUMENT, "%s takes a class of the model, and not '%.60s'",
        covey_option_name(&(option_row){.flag = "classweight", .field = "class_weights"}).text,
        name);
}

covey_status settle_class_weights(run *self) {
    covey_linear_options *options = &self->settled;
    COVEY_TRY(buffer_append(&self->class_weights, options->class_weights,
                            options->class_weight_count * sizeof *options->class_weights));
    covey_linear_class_weight *weights = (void *)self->class_weights.bytes;
    options->class_weights = weights;
    for (size_t i = 0; i < options->class_weight_count; i++)
        if (weights[i].name) COVEY_TRY(find_label(self->model, weights[i].name, &weights[i].label));
    return COVEY_OK;
}
