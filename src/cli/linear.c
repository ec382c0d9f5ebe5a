#include "cli/linear.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The request, and the flags that only shape it. */
typedef struct typed_options {
    linear_request request;
    linear_list paths;
    bool test, online, bfgs, hybrid, holdout_off, cache, strict, no_stdin, unneeded;
    bool uniform, normal, truncated;
    char cache_path[PATH_MAX];
    char *ignored_columns;
} typed_options;

static bool append(linear_list *list, const char *item) {
    const char **longer = reallocarray(list->items, list->count + 1, sizeof *longer);
    if (!longer) return false;
    list->items = longer;
    longer[list->count++] = item;
    return true;
}

static bool reads_stdin(const typed_options *typed) {
    return !typed->no_stdin && !isatty(STDIN_FILENO);
}

static const char *find_conflict(const typed_options *typed) {
    const linear_request *request = &typed->request;
    const char *cache = request->data.cache;
    if (!typed->paths.count && !request->initial_model && !reads_stdin(typed))
        return "give -d FILE, or examples on standard input";
    if (typed->test && !request->initial_model &&
        (request->outputs[LINEAR_PREDICTIONS] || request->outputs[LINEAR_RAW]))
        return "-t would predict 0 for every example: give -i MODEL";
    if (typed->test && (typed->bfgs || typed->hybrid)) return "-t does not learn, and --bfgs does";
    if (typed->online && (typed->test || typed->bfgs || typed->hybrid))
        return "give one of --online, --bfgs, --hybrid and -t";
    if (typed->test && request->options.passes > 1) return "-t makes one pass";
    if (request->data.skip_bad_lines && typed->strict)
        return "give --strict_parse or --skip_bad_lines, not both";
    if (request->options.free_constant && !typed->bfgs && !typed->hybrid && !typed->test)
        return "--no_bias_regularization is for --bfgs";
    if (typed->uniform + typed->normal + typed->truncated + (request->options.start.weight != 0) >
        1)
        return "give one way to start the weights";
    for (int i = 0; cache && i < LINEAR_OUTPUTS; i++)
        if (request->outputs[i] && !strcmp(request->outputs[i], cache))
            return "an output and the cache name the same file";
    return NULL;
}

static void complete_options(const typed_options *typed, linear_request *request) {
    covey_linear_options *options = &request->options;
    const covey_linear_task *task = &request->flags.task;
    const bool batch = typed->bfgs || typed->hybrid,
               counted = learner_given(&request->learner, &options->passes);
    /* The library sees the other flags of online learning, which differ from its defaults. */
    const bool online = typed->online || counted || task->adaptive;
    options->method = typed->test     ? COVEY_LINEAR_TEST
                      : typed->hybrid ? COVEY_LINEAR_HYBRID
                      : typed->bfgs   ? COVEY_LINEAR_LBFGS
                      : online        ? COVEY_LINEAR_ONLINE
                                      : COVEY_LINEAR_AUTO;
    options->keep_loss = learner_given(&request->learner, &task->loss);
    options->keep_l2 = learner_given(&request->learner, &options->l2);
    if (batch && !counted) options->passes = USUAL_LBFGS_PASSES;
    if (typed->holdout_off || !counted) options->holdout_period = 0;
    if (typed->holdout_off) options->holdout_after = 0;
    options->fit_indices = batch && !request->initial_model &&
                           !learner_given(&request->learner, &request->flags.features.bits);
    options->start.spread = typed->uniform     ? COVEY_LINEAR_UNIFORM
                            : typed->normal    ? COVEY_LINEAR_NORMAL
                            : typed->truncated ? COVEY_LINEAR_TRUNCATED_NORMAL
                                               : COVEY_LINEAR_EVEN;
    options->fold_penalties = request->predict_only;
    options->keep_names = request->outputs[LINEAR_INVERTED];
}

static int complete(typed_options *typed) {
    linear_request *request = &typed->request;
    covey_linear_data *data = &request->data;
    for (const char **argument = request->learner.arguments; *argument; argument++)
        if (!append(&typed->paths, *argument)) return CLI_FAILED;
    const char *conflict = find_conflict(typed);
    if (conflict) return cli_usage_error(request->learner.command, "%s", conflict);
    request->cache_without_text = data->cache && !typed->paths.count;
    if (!typed->paths.count && !append(&typed->paths, reads_stdin(typed) ? "-" : "/dev/null"))
        return CLI_FAILED;
    data->paths = typed->paths.items;
    data->path_count = typed->paths.count;
    snprintf(typed->cache_path, sizeof typed->cache_path, "%s.covey-cache", data->paths[0]);
    if (!data->cache && typed->cache) data->cache = typed->cache_path;
    /* Whether these are columns or namespaces shows only in the data. A table refuses --keep. */
    if (request->flags.ignore.count && !request->flags.keep.count &&
        !(data->ignored_columns = typed->ignored_columns = linear_join(request->flags.ignore)))
        return CLI_FAILED;

    learner_files *files = &request->learner.files;
    *files = (learner_files){
        .shards = data->paths, .shard_count = data->path_count, .starts = {request->initial_model}};
    for (int i = 0; i < LINEAR_OUTPUTS; i++) {
        const char *path = request->outputs[i];
        files->outputs[i] = path && linear_is_stdout(path) ? "-" : path;
    }
    request->learner.prints_results_on_stderr = true;
    complete_options(typed, request);
    return CLI_OK;
}

/* An unknown flag may well be one of vw's. */
static const char *explain_unknown(const char *flag) {
    char word[32];
    snprintf(word, sizeof word, " %s ", flag);
    return strstr(" --span_server --span_server_port --total --node --unique_id ", word)
               ? " is not supported; start covey linear with mpiexec, and give all the shards"
               : " is not supported";
}

/* As in vw, a whole number is a step, and one with a point is a factor; up to 1, a growth. */
static bool read_progress(const char *text, void *into) {
    covey_linear_options *options = &((typed_options *)into)->request.options;
    char *end;
    double number = strtod(text, &end);
    bool is_factor = strchr(text, '.');
    options->progress_step = is_factor ? 0 : number;
    options->progress_factor = is_factor ? number + (number <= 1) : 0;
    return !*end && number > 0 && isfinite(number);
}

#define EACH_LIST(X)                                                                               \
    X(quadratic)                                                                                   \
    X(cubic) X(interactions) X(ignore) X(ignore_linear) X(keep) X(ngram) X(skips) X(class_weights)
#define ADDER(name)                                                                                \
    static bool add_##name(const char *text, void *into) {                                         \
        return append(&((typed_options *)into)->request.flags.name, text);                         \
    }
EACH_LIST(ADDER)

static bool add_path(const char *text, void *into) {
    return append(&((typed_options *)into)->paths, text);
}

#define ROW(...) OPTION(typed_options, __VA_ARGS__)
#define LIST(name, ...) ROW(request.flags.name, .read = add_##name, __VA_ARGS__)
#define OUTPUT(which, ...) ROW(request.outputs[LINEAR_##which], __VA_ARGS__)

static const option_row typed_options_table[] = {
    HEADING("Input:"),
    ROW(paths, .flag = "data", .letter = 'd', .value = "FILE", .help = "examples; may be repeated",
        .read = add_path),
    ROW(no_stdin, .flag = "no_stdin", .help = "do not read standard input"),
    ROW(cache, .flag = "cache", .letter = 'c', .help = "keep the parsed data for later runs"),
    OPTIONS_OF(typed_options, request.data, covey_linear_data),
    OPTIONS_OF(typed_options, request.flags.features, covey_linear_features),
    HEADING("Features:"),
    LIST(quadratic, .flag = "quadratic", .letter = 'q', .value = "AB",
         .help = "pair two namespaces; : is any"),
    LIST(cubic, .flag = "cubic", .value = "ABC", .help = "three"),
    LIST(interactions, .flag = "interactions", .value = "AB...", .help = "two to seven"),
    LIST(ignore, .flag = "ignore", .value = "LIST",
         .help = "drop these columns of a table, as in notes,7; or namespaces, as in ab"),
    LIST(ignore_linear, .flag = "ignore_linear", .value = "AB...",
         .help = "use them only in interactions"),
    LIST(keep, .flag = "keep", .value = "AB...", .help = "drop all others"),
    LIST(ngram, .flag = "ngram", .value = "[A]N", .help = "add n-grams, to all or to one"),
    LIST(skips, .flag = "skips", .value = "[A]N", .help = "with up to N features left out"),
    HEADING("Task:"),
    ROW(request.flags.class_names, .flag = "named_labels", .value = "A,B,...",
        .help = "the classes' names"),
    LIST(class_weights, .flag = "classweight", .value = "CLASS:X,...",
         .help = "factors for their importance"),
    HEADING("Learning:"),
    ROW(online, .flag = "online", .help = "learn row by row; the default for vw and LIBSVM text"),
    ROW(bfgs, .flag = "bfgs", .help = "find the optimum by L-BFGS; the default for a table"),
    ROW(hybrid, .flag = "hybrid", .help = "one online pass, then L-BFGS"),
    ROW(request.flags.ftrl, .flag = "ftrl", .help = "FTRL-Proximal"),
    ROW(request.flags.pistol, .flag = "pistol", .help = "PiSTOL, which needs no rate"),
    ROW(request.flags.coin, .flag = "coin", .help = "coin betting, which needs none either"),
    ROW(request.flags.sgd, .flag = "sgd", .help = "plain SGD, with only those named of:"),
    OPTIONS_OF(typed_options, request.flags.task, covey_linear_task),
    OPTIONS_OF(typed_options, request.options, covey_linear_options),
    HEADING("Starting:"),
    ROW(uniform, .flag = "random_weights", .help = "from -0.5 to 0.5"),
    ROW(normal, .flag = "normal_weights", .help = "standard normal"),
    ROW(truncated, .flag = "truncated_normal_weights", .help = "the same, within 2"),
    HEADING("Passes:"),
    ROW(holdout_off, .flag = "holdout_off", .help = "learn from every example"),
    HEADING("Models and predictions:"),
    ROW(request.initial_model, .flag = "initial_regressor", .letter = 'i', .value = "MODEL",
        .help = "start from it"),
    OUTPUT(MODEL, .flag = "final_regressor", .letter = 'f', .value = "MODEL",
           .help = "save the model"),
    ROW(test, .flag = "testonly", .letter = 't', .help = "predict, and do not learn"),
    OUTPUT(PREDICTIONS, .flag = "predictions", .letter = 'p', .value = "FILE",
           .help = "one a line"),
    OUTPUT(RAW, .flag = "raw_predictions", .letter = 'r', .value = "FILE", .help = "the scores"),
    OUTPUT(READABLE, .flag = "readable_model", .value = "FILE", .help = "weights as text"),
    OUTPUT(INVERTED, .flag = "invert_hash", .value = "FILE", .help = "with their names"),
    ROW(request.audit, .flag = "audit", .letter = 'a', .help = "print each example's features"),
    ROW(request.predict_only, .flag = "predict_only_model", .help = "save the weights alone"),
    ROW(request.options.progress_step, .flag = "progress", .letter = 'P', .value = "N",
        .help = "a line every N examples; 2.0 is a factor", .read = read_progress,
        .form = "a step such as 1000, or a factor such as 1.5"),
    ROW(request.no_best_constant, .flag = "dont_output_best_constant", .help = "in the summary"),
    HEADING("Taken for vw's sake, and without effect:"),
    ROW(strict, .flag = "strict_parse", .help = "a bad line stops the run"),
    ROW(unneeded, .flag = "compressed", .help = "compressed files are read"),
    ROW(unneeded, .flag = "save_resume", .help = "the rates are saved too"),
    ROW(unneeded, .flag = "sparse_weights", .help = "the table is always dense"),
    ROW(unneeded, .flag = "onethread", .help = "threads never change an online result"),
    OPTIONS_OF(typed_options, request.learner, learner),
    {0}};

int cli_linear(int argc, const char **argv) {
    static const char usage[] =
        "[FILE...] [OPTION...]\n"
        "Learns a linear model from CSV, vw or LIBSVM text, with vw's flags.\n"
        "Example: covey linear -d train.vw --loss_function logistic -f model\n"
        "         covey linear -d test.vw -t -i model -p predictions.txt\n";
    covey_linear_spec usual;
    covey_linear_default_spec(&usual);
    usual.task.adaptive = usual.task.normalized = usual.task.invariant = false;
    typed_options typed = {.request = {.options = covey_linear_defaults(),
                                       .flags = {.features = usual.features, .task = usual.task}}};
    learner *common = &typed.request.learner;
    learner_init(common, argv[0]);
    common->explain_unknown = explain_unknown;
    int status = learner_read_flags(common, typed_options_table, &typed, usage, argc, argv);
    if (status == CLI_OK) status = complete(&typed);
    if (status == CLI_OK) status = learner_run(common, linear_job, &typed.request);
#define RELEASE(name) free(typed.request.flags.name.items);
    EACH_LIST(RELEASE)
    free(typed.ignored_columns);
    free(typed.paths.items);
    learner_free(common);
    return status;
}
