#include "learn/linear/table_defaults.h"

#include "data/stream.h"
#include "learn/linear/options.h"

#include <float.h>

static bool asks_for_online(const covey_linear_options *options, const covey_linear_task *task) {
    const covey_linear_options usual = covey_linear_defaults();
    return !is_smooth(task->loss) || task->update != COVEY_LINEAR_GRADIENT ||
           !(task->adaptive && task->normalized && task->invariant) ||
           options->passes != usual.passes || options->learning_rate != usual.learning_rate ||
           options->power_t != usual.power_t || options->decay != usual.decay || options->l1 != 0 ||
           options->start.examples != 0 || options->undoable;
}

bool table_learns_in_batch(const covey_linear_options *options, const covey_linear_task *task) {
    return options->method == COVEY_LINEAR_AUTO ? !asks_for_online(options, task)
                                                : is_batch_method(options);
}

/* Online steps at a fresh rate would leave the optimum, and L-BFGS would forget the earlier rows.
 */
covey_status check_further_learning(const covey_linear_options *options,
                                    const covey_linear *model) {
    const bool at_optimum = model->state.most_label == FLT_MAX;
    if (options->method != COVEY_LINEAR_AUTO || !at_optimum ||
        asks_for_online(options, &model->spec.task))
        return COVEY_OK;
    return FAILURE(
        COVEY_ERR_ARGUMENT,
        "the model was fitted by L-BFGS; give %s to predict, %s to fit it to these rows "
        "alone, or %s to adjust it row by row",
        covey_option_name(&(option_row){.flag = "testonly", .field = "COVEY_LINEAR_TEST"}).text,
        covey_option_name(&(option_row){.flag = "bfgs", .field = "COVEY_LINEAR_LBFGS"}).text,
        covey_option_name(&(option_row){.flag = "online", .field = "COVEY_LINEAR_ONLINE"}).text);
}

/* Squared loss is for amounts, so classes get a model of their chances. */
void choose_class_task(const covey_linear_options *options, bool found, covey_linear_task *task) {
    const bool open = is_loss_open(options, task);
    if (open) task->loss = COVEY_LINEAR_LOGISTIC;
    if (open || found)
        task->softmax =
            task->loss == COVEY_LINEAR_LOGISTIC && task->update == COVEY_LINEAR_GRADIENT;
}

/* That of scikit-learn's LogisticRegression and LinearRegression. A softmax of two classes has each
 * weight twice, at half its size. */
static double usual_l2(const covey_linear_spec *spec) {
    if (!spec->features.classes && spec->task.loss != COVEY_LINEAR_LOGISTIC) return 0;
    return spec->task.softmax && spec->features.classes == 2 ? 2 : 1;
}

void choose_table_method(covey_linear_options *options, const covey_linear_spec *spec, bool fresh) {
    if (options->method == COVEY_LINEAR_AUTO) {
        options->method = COVEY_LINEAR_ONLINE;
        if (!fresh || asks_for_online(options, &spec->task)) return;
        options->method = COVEY_LINEAR_LBFGS;
        options->passes = USUAL_LBFGS_PASSES;
        options->holdout_period = 0;
    }
    if (!is_batch_method(options)) return;
    options->free_constant = true;
    if (options->l2 == 0 && !options->keep_l2) options->l2 = usual_l2(spec);
}
