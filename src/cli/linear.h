/* covey linear: its flags, its job on each rank, and what it prints. */
#ifndef COVEY_CLI_LINEAR_H
#define COVEY_CLI_LINEAR_H

#include "cli/learner.h"
#include "learn/linear/options.h"

#include <limits.h>

/* The values of a flag that may be repeated. */
typedef struct linear_list {
    const char **items;
    size_t count;
} linear_list;

/* The flags that shape a model, as they were typed. */
typedef struct linear_flags {
    covey_linear_features features; /* of these two, only what learner_given names counts */
    covey_linear_task task;
    bool sgd, ftrl, pistol, coin;
    linear_list quadratic, cubic, interactions, ignore, ignore_linear, keep, ngram, skips;
    const char *class_names;
    linear_list class_weights;
} linear_flags;

/* Changes what the flags name, and leaves the rest. */
covey_status linear_apply_flags(const learner *typed, const linear_flags *flags,
                                covey_linear_spec *spec);

/* Names a new model's classes, or checks the names against those that a saved one has. */
covey_status linear_name_classes(const linear_flags *flags, covey_linear *model);

/* With commas between the items. The caller frees it; NULL without memory. */
char *linear_join(linear_list list);

/* Reads --classweight. The caller frees the list and its names' text, also after a failure. */
covey_status linear_class_weights(const linear_flags *flags, char **names,
                                  covey_linear_class_weight **weights, size_t *count);

typedef enum linear_output {
    LINEAR_MODEL,
    LINEAR_READABLE,
    LINEAR_INVERTED,
    LINEAR_PREDICTIONS,
    LINEAR_RAW,
    LINEAR_OUTPUTS
} linear_output;

typedef struct linear_request {
    learner learner;
    linear_flags flags;
    covey_linear_data data;
    covey_linear_options options;
    const char *initial_model, *outputs[LINEAR_OUTPUTS];
    bool audit, predict_only, no_best_constant;
    bool cache_without_text; /* --cache_file without -d, which vw would read in the text's place */
} linear_request;

bool linear_is_stdout(const char *path);
covey_status linear_job(covey_group *group, void *request);

void linear_print_progress(const covey_linear_progress *progress, const covey_linear *model,
                           bool *has_heading);
void linear_print_result(const linear_request *request, const covey_linear_spec *spec,
                         const covey_linear_result *result);
covey_status linear_draw(FILE *out, const covey_linear *model, bool with_names);
json_t *linear_summary(const covey_linear_result *result, bool sharded);

#endif
