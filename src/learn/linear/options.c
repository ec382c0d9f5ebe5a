/* Names, defaults and checks of a spec and of a run's options. */
#include "learn/linear/options.h"

#include "learn/linear/draft.h"
#include "learn/linear/model.h"
#include "learn/linear/start.h"

#define REQUIRE(condition, ...)                                                                    \
    do {                                                                                           \
        if (!(condition)) return covey_set_error(COVEY_ERR_ARGUMENT, __VA_ARGS__);                 \
    } while (0)

static const option_word losses[] = {
    WORD("squared", COVEY_LINEAR_SQUARED),     WORD("logistic", COVEY_LINEAR_LOGISTIC),
    WORD("hinge", COVEY_LINEAR_HINGE),         WORD("quantile", COVEY_LINEAR_QUANTILE),
    WORD("poisson", COVEY_LINEAR_POISSON),     WORD("classic", COVEY_LINEAR_CLASSIC),
    WORD("expectile", COVEY_LINEAR_EXPECTILE), {0}};
static const option_word links[] = {WORD("identity", COVEY_LINEAR_IDENTITY),
                                    WORD("logistic", COVEY_LINEAR_SIGMOID),
                                    WORD("glf1", COVEY_LINEAR_GLF1),
                                    WORD("poisson", COVEY_LINEAR_EXPONENTIAL),
                                    {0}};
static const option_word formats[] = {WORD("auto", COVEY_LINEAR_DETECT),
                                      WORD("vw", COVEY_LINEAR_VW),
                                      WORD("libsvm", COVEY_LINEAR_LIBSVM),
                                      WORD("csv", COVEY_LINEAR_TABLE),
                                      {0}};

const char *covey_linear_loss_name(int loss) { return covey_option_word(losses, loss); }
const char *covey_linear_link_name(int link) { return covey_option_word(links, link); }
const char *covey_linear_format_name(int format) { return covey_option_word(formats, format); }

#define FEATURES(...) OPTION(covey_linear_features, __VA_ARGS__)

const option_row covey_linear_features_table[] = {
    HEADING("Features:"),
    FEATURES(bits, .flag = "bit_precision", .letter = 'b', .value = "BITS",
             .help = "2^BITS weights", RANGE(1, COVEY_LINEAR_MAX_BITS)),
    FEATURES(no_constant, .flag = "noconstant", .help = "no intercept"),
    FEATURES(hash_all, .flag = "hash", .value = "NAME", .help = "which names are hashed",
             WORDS(WORD("strings", 0), WORD("all", 1))),
    FEATURES(hash_seed, .flag = "hash_seed", .value = "N", .help = "of the hashing"),
    HEADING("Task:"),
    FEATURES(classes, .flag = "oaa", .keyword = "classes", .value = "K", .help = "classes",
             RANGE(2, COVEY_LINEAR_MAX_CLASSES), WORDS(WORD("none", 0))),
    {0}};

#define TASK(...) OPTION(covey_linear_task, __VA_ARGS__)
#define A_FLOAT RANGE(-MAX_VALUE, MAX_VALUE)
#define OR_AUTO(value) WORDS(WORD("auto", value))

const option_row covey_linear_task_table[] = {
    HEADING("Task:"),
    TASK(loss, .flag = "loss_function", .keyword = "loss", .value = "NAME", .words = losses),
    TASK(quantile_tau, .flag = "quantile_tau", .keyword = "quantile", .value = "X",
         .help = "of the quantile loss", RANGE(0, 1), .above = true, .below = true),
    TASK(quantile_tau, .flag = "expectile_q", .value = "X", .help = "of the expectile loss",
         RANGE(0, 1), .above = true, .below = true),
    TASK(link, .flag = "link", .value = "NAME", .words = links),
    TASK(binary, .flag = "binary", .help = "predict -1 or 1; report the error rate"),
    TASK(softmax, .flag = "softmax", .keyword = "softmax", .help = "in place of one against all"),
    TASK(min_prediction, .flag = "min_prediction", .value = "X", .help = "the least score", A_FLOAT,
         OR_AUTO(NAN)),
    TASK(max_prediction, .flag = "max_prediction", .value = "X", .help = "the greatest", A_FLOAT,
         OR_AUTO(NAN)),
    HEADING("Learning:"),
    TASK(adaptive, .flag = "adaptive", .keyword = "adaptive", .help = "a rate for each weight"),
    TASK(normalized, .flag = "normalized", .keyword = "normalized",
         .help = "a scale for each feature"),
    TASK(invariant, .flag = "invariant", .keyword = "invariant",
         .help = "steps that never overshoot"),
    TASK(update, WORDS(WORD("gradient", COVEY_LINEAR_GRADIENT), WORD("ftrl", COVEY_LINEAR_FTRL),
                       WORD("pistol", COVEY_LINEAR_PISTOL), WORD("coin", COVEY_LINEAR_COIN))),
    {0}};

#define DATA(...) OPTION(covey_linear_data, __VA_ARGS__)

const option_row covey_linear_data_table[] = {
    HEADING("Input:"),
    DATA(format, .flag = "format", .value = "NAME", .words = formats),
    DATA(skip_bad_lines, .flag = "skip_bad_lines", .help = "count bad lines and go on"),
    DATA(cache, .flag = "cache_file", .value = "FILE", .help = "keep the parsed data in this file"),
    DATA(rebuild_cache, .flag = "kill_cache", .letter = 'k', .help = "make the cache anew"),
    HEADING("Columns of a table, by title or number:"),
    DATA(label_column, .flag = "label", .value = "COLUMN", .help = "what to predict"),
    DATA(weight_column, .flag = "weight", .value = "COLUMN", .help = "each row's importance"),
    DATA(category_columns, .flag = "category-columns", .value = "LIST", .adds = true,
         .help = "categories, even if they are numbers; as in zip,4-6"),
    OPTIONS_OF(covey_linear_data, table, covey_table_options),
    {0}};

#define ROW(...) OPTION(covey_linear_options, __VA_ARGS__)

const option_row covey_linear_options_table[] = {
    HEADING("Input:"),
    ROW(memory_bytes, .flag = "memory", .value = "MIB", .help = "for parsed data, before the disk",
        RANGE(0, 1e9), .unit = 1 << 20, OR_AUTO(0)),
    HEADING("Task:"),
    ROW(probabilities, .flag = "probabilities", .help = "predict each class's probability"),
    ROW(class_scores, .flag = "scores", .help = "predict each class's score"),
    HEADING("Learning:"),
    ROW(method, WORDS(WORD("online", COVEY_LINEAR_ONLINE), WORD("lbfgs", COVEY_LINEAR_LBFGS),
                      WORD("hybrid", COVEY_LINEAR_HYBRID), WORD("test", COVEY_LINEAR_TEST),
                      WORD("auto", COVEY_LINEAR_AUTO))),
    ROW(learning_rate, .flag = "learning_rate", .letter = 'l', .keyword = "learning_rate",
        .value = "X", .help = "default: 0.5; with --sgd, 10", AT_LEAST(0), .above = true,
        OR_AUTO(0)),
    ROW(power_t, .flag = "power_t", .keyword = "power_t", .value = "X",
        .help = "how fast the rate falls", RANGE(0, 1)),
    ROW(decay, .flag = "decay_learning_rate", .value = "X", .help = "its factor after a pass",
        AT_LEAST(0)),
    ROW(l1, .flag = "l1", .keyword = "l1", .value = "X", .help = "penalty, per example",
        AT_LEAST(0)),
    ROW(l2, .flag = "l2", .keyword = "l2", .value = "X",
        .help = "penalty; with --bfgs, on the summed loss", AT_LEAST(0)),
    ROW(ftrl_alpha, .flag = "ftrl_alpha", .value = "X",
        .help = "default: 0.5; --pistol 1; --coin 4", RANGE(0, MAX_VALUE), .above = true,
        OR_AUTO(NAN)),
    ROW(ftrl_beta, .flag = "ftrl_beta", .value = "X", .help = "default: 1; --pistol 0.5",
        RANGE(0, MAX_VALUE), OR_AUTO(NAN)),
    ROW(free_constant, .flag = "no_bias_regularization",
        .help = "--bfgs leaves the intercept unpenalised"),
    ROW(history, .flag = "mem", .value = "N", .help = "steps that L-BFGS remembers",
        RANGE(1, COVEY_LINEAR_MAX_HISTORY)),
    ROW(termination, .flag = "termination", .keyword = "tol", .value = "X",
        .help = "its least relative gain", AT_LEAST(0)),
    ROW(average, .flag = "average", .value = "NAME",
        .help = "learn on shards (auto: between hosts)", .words = covey_choice_words),
    HEADING("Starting:"),
    ROW(start.examples, .flag = "initial_t", .value = "X", .help = "examples taken as seen",
        RANGE(0, MAX_VALUE)),
    ROW(start.weight, .flag = "initial_weight", .value = "X", .help = "every weight", A_FLOAT),
    ROW(start.constant, .flag = "constant", .letter = 'C', .value = "X", .help = "the intercept",
        A_FLOAT),
    ROW(start.seed, .flag = "random_seed", .value = "N", .help = "of --random_weights"),
    ROW(start.spread, RANGE(0, COVEY_LINEAR_TRUNCATED_NORMAL)),
    HEADING("Passes:"),
    ROW(passes, .flag = "passes", .keyword = "max_iter", .value = "N",
        .help = "more than 1 turns the holdout on", AT_LEAST(1)),
    ROW(holdout_period, .flag = "holdout_period", .keyword = "holdout_period", .value = "N",
        .help = "hold out every Nth"),
    ROW(holdout_after, .flag = "holdout_after", .value = "N", .help = "or all after the first N"),
    ROW(early_terminate, .flag = "early_terminate", .keyword = "n_iter_no_change", .value = "N",
        .help = "passes without a gain", AT_LEAST(0)),
    ROW(progress_step, AT_LEAST(0)),
    ROW(progress_factor, AT_LEAST(0)),
    {0}};

void covey_linear_default_spec(covey_linear_spec *spec) {
    memset(spec, 0, sizeof *spec);
    spec->features.bits = 18;
    spec->task.quantile_tau = 0.5;
    spec->task.min_prediction = spec->task.max_prediction = NAN;
    spec->task.adaptive = spec->task.normalized = spec->task.invariant = true;
}

covey_status covey_linear_add_interaction(covey_linear_spec *spec, const char *groups) {
    covey_linear_features *features = &spec->features;
    size_t order = strlen(groups);
    REQUIRE(order >= 2 && order <= COVEY_LINEAR_MAX_ORDER,
            "an interaction has 2 to %d groups, and '%s' has %zu", COVEY_LINEAR_MAX_ORDER, groups,
            order);
    REQUIRE(features->interaction_count < COVEY_LINEAR_MAX_INTERACTIONS,
            "there are more than %d interactions", COVEY_LINEAR_MAX_INTERACTIONS);
    memcpy(features->interactions[features->interaction_count++], groups, order + 1);
    return COVEY_OK;
}

#define LOGISTIC_LOSS SETTING_OF(covey_linear_task, loss, "logistic")

covey_status check_spec(const covey_linear_spec *spec) {
    const covey_linear_features *features = &spec->features;
    const covey_linear_task *task = &spec->task;
    COVEY_TRY(covey_options_check(covey_linear_features_table, features));
    COVEY_TRY(covey_options_check(covey_linear_task_table, task));
    REQUIRE(features->classes <= 1U << features->bits, "%u classes need more than %u bits",
            features->classes, features->bits);
    REQUIRE(features->interaction_count <= COVEY_LINEAR_MAX_INTERACTIONS,
            "there are more than %d interactions", COVEY_LINEAR_MAX_INTERACTIONS);
    for (size_t i = 0; i < features->interaction_count; i++) {
        size_t order = strnlen(features->interactions[i], COVEY_LINEAR_MAX_ORDER + 1);
        REQUIRE(order >= 2 && order <= COVEY_LINEAR_MAX_ORDER, "an interaction has 2 to %d groups",
                COVEY_LINEAR_MAX_ORDER);
    }
    for (size_t group = 0; group < 256; group++)
        REQUIRE(features->ngram[group] <= COVEY_LINEAR_MAX_NGRAM &&
                    features->skips[group] <= COVEY_LINEAR_MAX_NGRAM,
                "n-grams and skips go up to %d", COVEY_LINEAR_MAX_NGRAM);
    REQUIRE(!features->classes || !task->binary, "%s and %s exclude each other",
            TASK_OPTION(binary), FEATURE_OPTION(classes));
    REQUIRE(!features->classes || task->loss != COVEY_LINEAR_POISSON,
            "the Poisson loss is for counts, not for %s", FEATURE_OPTION(classes));
    REQUIRE(!task->softmax || (features->classes && task->loss == COVEY_LINEAR_LOGISTIC),
            "%s needs %s and %s", TASK_OPTION(softmax), FEATURE_OPTION(classes), LOGISTIC_LOSS);
    REQUIRE(!task->softmax || task->update == COVEY_LINEAR_GRADIENT,
            "%s learns by gradient descent or L-BFGS", TASK_OPTION(softmax));
    REQUIRE(!(task->min_prediction > task->max_prediction), "%s is above %s",
            TASK_OPTION(min_prediction), TASK_OPTION(max_prediction));
    return COVEY_OK;
}

covey_linear_options covey_linear_defaults(void) {
    return (covey_linear_options){.method = COVEY_LINEAR_AUTO,
                                  .passes = 1,
                                  .power_t = 0.5,
                                  .decay = 1,
                                  .holdout_period = 10,
                                  .early_terminate = 3,
                                  .history = 15,
                                  .termination = 1e-8,
                                  .ftrl_alpha = NAN,
                                  .ftrl_beta = NAN};
}

static covey_status check_class_weights(const covey_linear_options *options) {
    for (size_t i = 0; i < options->class_weight_count; i++) {
        covey_linear_class_weight weight = options->class_weights[i];
        REQUIRE((weight.name || fabs(weight.label) <= MAX_VALUE) && weight.factor >= 0 &&
                    weight.factor <= MAX_VALUE,
                "a class's weight is 0 to 1e19, and that of %g is %g", weight.label, weight.factor);
    }
    return COVEY_OK;
}

covey_status covey_linear_check(const covey_linear_spec *spec,
                                const covey_linear_options *options) {
    COVEY_TRY(check_spec(spec));
    COVEY_TRY(covey_options_check(covey_linear_options_table, options));
    COVEY_TRY(check_class_weights(options));
    covey_linear_loss loss = spec->task.loss;
    REQUIRE(options->holdout_period != 1, "a holdout period of 1 leaves nothing to learn from");
    REQUIRE(!options->probabilities || loss == COVEY_LINEAR_LOGISTIC || spec->features.classes,
            "%s needs a model that is trained on classes (%s or %s) with %s",
            RUN_OPTION(probabilities), FEATURE_OPTION(classes),
            covey_option_name(CLASS_LIST_OPTION).text, LOGISTIC_LOSS);
    REQUIRE(!options->probabilities || loss == COVEY_LINEAR_LOGISTIC,
            "%s needs a model that is trained with %s", RUN_OPTION(probabilities), LOGISTIC_LOSS);
    REQUIRE(!options->probabilities || spec->features.classes,
            "%s needs %s; for this model of one score use %s", RUN_OPTION(probabilities),
            FEATURE_OPTION(classes), SETTING_OF(covey_linear_task, link, "logistic"));
    REQUIRE(!options->class_scores || spec->features.classes, "%s needs %s",
            RUN_OPTION(class_scores), FEATURE_OPTION(classes));
    REQUIRE(!options->undoable ||
                (!is_batch_method(options) && options->method != COVEY_LINEAR_TEST &&
                 options->passes == 1 && !options->fold_penalties && options->average == COVEY_NO &&
                 spec->task.update == COVEY_LINEAR_GRADIENT && !has_start(options)),
            "only one pass of gradient descent, without a start, averaging or folded penalties, "
            "can be undone");
    if (!is_batch_method(options)) return COVEY_OK;
    REQUIRE(is_smooth(loss), "L-BFGS needs a smooth loss, such as squared or logistic");
    REQUIRE(options->l1 == 0, "L-BFGS cannot apply %s", RUN_OPTION(l1));
    REQUIRE(options->passes >= 2, "L-BFGS needs 2 passes or more");
    return COVEY_OK;
}

bool covey_linear_is_sharded(const covey_group *group, const covey_linear_options *options) {
    if (options->method == COVEY_LINEAR_TEST || covey_size(group) == 1) return false;
    return options->average == COVEY_DETECT ? covey_host_count(group) > 1
                                            : options->average == COVEY_YES;
}
