#include "cli/linear.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LBFGS_PASSES = 1000 };

/* The other options, as they were typed. */
typedef struct typed_options {
    char **data;
    char *loss, *link, *hash, *format, *average, *cache_file;
    int test, bfgs, hybrid, probabilities, holdout_off, cache, kill_cache, skip, strict, no_stdin;
    int passes, unneeded;
    long long holdout_period, holdout_after;
    double rate, memory;
    const char **paths;
    char cache_path[PATH_MAX];
} typed_options;

static const char *hash_name(int index) {
    return index == 0 ? "strings" : index == 1 ? "all" : NULL;
}

static const char *choice_name(int index) {
    return (const char *[]){"auto", "yes", "no", NULL}[index];
}

static size_t count_of(const char *const *list) {
    size_t count = 0;
    while (list && list[count]) count++;
    return count;
}

static bool reads_stdin(const typed_options *typed) {
    return !typed->no_stdin && !isatty(STDIN_FILENO);
}

static bool list_paths(typed_options *typed, const char **arguments, covey_linear_data *data) {
    size_t flagged = count_of((const char *const *)typed->data), bare = count_of(arguments);
    if (!(data->paths = typed->paths = calloc(flagged + bare + 1, sizeof *typed->paths)))
        return false;
    for (size_t i = 0; i < flagged + bare; i++)
        typed->paths[data->path_count++] = i < flagged ? typed->data[i] : arguments[i - flagged];
    if (!data->path_count)
        typed->paths[data->path_count++] = reads_stdin(typed) ? "-" : "/dev/null";
    return true;
}

static const char *find_conflict(const typed_options *typed, const linear_request *request,
                                 bool has_paths) {
    if (!has_paths && !request->initial_model && !reads_stdin(typed))
        return "give -d FILE, or examples on standard input";
    if (typed->test && !request->initial_model &&
        (request->outputs[LINEAR_PREDICTIONS] || request->outputs[LINEAR_RAW]))
        return "-t would predict 0 for every example: give -i MODEL";
    if (typed->test && (typed->bfgs || typed->hybrid)) return "-t does not learn, and --bfgs does";
    if (typed->test && typed->passes > 1) return "-t makes one pass";
    if (typed->skip && typed->strict) return "give --strict_parse or --skip_bad_lines, not both";
    if (typed->rate <= 0) return "the learning rate must be above 0";
    if (typed->holdout_period < 0 || typed->holdout_after < 0)
        return "a holdout cannot be negative";
    if (!(typed->memory >= 0 && typed->memory < 1e9)) return "--memory is a number of MiB";
    for (int i = 0; typed->cache_file && i < LINEAR_OUTPUTS; i++)
        if (request->outputs[i] && !strcmp(request->outputs[i], typed->cache_file))
            return "an output and the cache name the same file";
    return NULL;
}

static int choose_names(const typed_options *typed, linear_request *request) {
    const learner *common = &request->learner;
    linear_flags *flags = &request->flags;
    flags->loss = learner_choose(common, "--loss_function", typed->loss, covey_linear_loss_name,
                                 LINEAR_NOT_GIVEN);
    flags->link =
        learner_choose(common, "--link", typed->link, covey_linear_link_name, LINEAR_NOT_GIVEN);
    flags->hash = learner_choose(common, "--hash", typed->hash, hash_name, LINEAR_NOT_GIVEN);
    int format = learner_choose(common, "--format", typed->format, covey_linear_format_name, 0);
    int average = learner_choose(common, "--average", typed->average, choice_name, 0);
    if ((typed->loss && flags->loss < 0) || (typed->link && flags->link < 0) ||
        (typed->hash && flags->hash < 0) || format < 0 || average < 0)
        return CLI_BAD_USAGE;
    request->data.format = (covey_linear_format)format;
    request->options.average = (covey_choice)average;
    return CLI_OK;
}

static int complete(typed_options *typed, const char **arguments, linear_request *request) {
    const char *command = request->learner.command;
    covey_linear_options *options = &request->options;
    covey_linear_data *data = &request->data;
    if (!list_paths(typed, arguments, data)) return CLI_FAILED;
    const char *conflict = find_conflict(typed, request, typed->data || arguments);
    if (conflict) return cli_usage_error(command, "%s", conflict);
    if (choose_names(typed, request) != CLI_OK) return CLI_BAD_USAGE;
    learner_files *files = &request->learner.files;
    *files = (learner_files){
        .shards = data->paths, .shard_count = data->path_count, .starts = {request->initial_model}};
    for (int i = 0; i < LINEAR_OUTPUTS; i++) {
        const char *path = request->outputs[i];
        files->outputs[i] = path && linear_is_stdout(path) ? "-" : path;
    }
    request->learner.prints_results_on_stderr = true;

    options->method = typed->test     ? COVEY_LINEAR_TEST
                      : typed->hybrid ? COVEY_LINEAR_HYBRID
                      : typed->bfgs   ? COVEY_LINEAR_LBFGS
                                      : COVEY_LINEAR_ONLINE;
    bool counted = typed->passes != LINEAR_NOT_GIVEN;
    options->passes = counted ? typed->passes : typed->bfgs || typed->hybrid ? LBFGS_PASSES : 1;
    bool holding_out = counted && !typed->holdout_off;
    options->holdout_period = holding_out ? (uint64_t)typed->holdout_period : 0;
    options->holdout_after = typed->holdout_off ? 0 : (uint64_t)typed->holdout_after;
    options->learning_rate = isnan(typed->rate) ? 0 : typed->rate;
    options->memory_bytes = (size_t)ceil(typed->memory * (1 << 20));
    options->probabilities = typed->probabilities;
    options->fold_penalties = request->predict_only;
    options->keep_names = request->outputs[LINEAR_INVERTED];

    snprintf(typed->cache_path, sizeof typed->cache_path, "%s.covey-cache", data->paths[0]);
    data->cache = typed->cache_file ? typed->cache_file : typed->cache ? typed->cache_path : NULL;
    request->cache_without_text = typed->cache_file && !typed->data && !arguments;
    data->rebuild_cache = typed->kill_cache;
    data->skip_bad_lines = typed->skip;
    covey_table_options no_tables;
    return learner_check(&request->learner, &no_tables);
}

/* An unknown flag may well be one of vw's. */
static const char *explain_unknown(const char *flag) {
    char word[32];
    snprintf(word, sizeof word, " %s ", flag);
    return strstr(" --span_server --span_server_port --total --node --unique_id ", word)
               ? " is not supported; start covey linear with mpiexec, and give all the shards"
               : " is not supported";
}

static void release(typed_options *typed, linear_request *request) {
    const linear_flags *flags = &request->flags;
    char **lists[] = {typed->data,   flags->quadratic, flags->cubic, flags->interactions,
                      flags->ignore, flags->keep,      flags->ngram, flags->skips};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        for (char **item = lists[i]; item && *item; item++) free(*item);
        free(lists[i]);
    }
    char *texts[] = {typed->loss,    typed->link,       typed->hash,           typed->format,
                     typed->average, typed->cache_file, request->initial_model};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) free(texts[i]);
    for (int i = 0; i < LINEAR_OUTPUTS; i++) free(request->outputs[i]);
    free(typed->paths);
    learner_free(&request->learner);
}

#undef OPTION
#define OPTION(name, letter, type, variable, help, value)                                          \
    { name, letter, POPT_ARG_##type, &(variable), 0, help, value }
#define SWITCH(name, letter, variable, help) OPTION(name, letter, NONE, variable, help, NULL)
#define USUAL(name, type, variable, help, value)                                                   \
    OPTION(name, 0, type | POPT_ARGFLAG_SHOW_DEFAULT, variable, help, value)
#define GROUP(table, title)                                                                        \
    { NULL, 0, POPT_ARG_INCLUDE_TABLE, table, 0, title, NULL }

int cli_linear(int argc, const char **argv) {
    linear_request request = {.options = covey_linear_defaults(),
                              .flags = {.bits = LINEAR_NOT_GIVEN,
                                        .classes = LINEAR_NOT_GIVEN,
                                        .hash_seed = LINEAR_NOT_GIVEN,
                                        .quantile_tau = NAN}};
    linear_flags *flags = &request.flags;
    covey_linear_options *fit = &request.options;
    char **outputs = request.outputs;
    typed_options typed = {
        .passes = LINEAR_NOT_GIVEN, .holdout_period = (long long)fit->holdout_period, .rate = NAN};
    learner_init(&request.learner, argv[0]);

    struct poptOption input[] = {
        OPTION("data", 'd', ARGV, typed.data, "examples; may be repeated", "FILE"),
        OPTION("format", 0, STRING, typed.format, "default: tell from each file", "vw|libsvm"),
        SWITCH("skip_bad_lines", 0, typed.skip, "count bad lines and go on"),
        SWITCH("strict_parse", 0, typed.strict, "stop at a bad line (the default)"),
        SWITCH("compressed", 0, typed.unneeded, "read gzip (the default)"),
        SWITCH("no_stdin", 0, typed.no_stdin, "do not read standard input"),
        SWITCH("cache", 'c', typed.cache, "keep the parsed data for later runs"),
        OPTION("cache_file", 0, STRING, typed.cache_file, "the same, in this file", "FILE"),
        SWITCH("kill_cache", 'k', typed.kill_cache, "make the cache anew"),
        OPTION("memory", 0, DOUBLE, typed.memory, "for parsed data, before the disk", "MIB"),
        POPT_TABLEEND};
    struct poptOption features[] = {
        OPTION("bit_precision", 'b', INT, flags->bits, "2^BITS weights (default: 18)", "BITS"),
        OPTION("quadratic", 'q', ARGV, flags->quadratic, "pair two namespaces; : is any", "AB"),
        OPTION("cubic", 0, ARGV, flags->cubic, "three", "ABC"),
        OPTION("interactions", 0, ARGV, flags->interactions, "two to seven", "AB..."),
        OPTION("ignore", 0, ARGV, flags->ignore, "drop these namespaces", "AB..."),
        OPTION("keep", 0, ARGV, flags->keep, "drop all others", "AB..."),
        OPTION("ngram", 0, ARGV, flags->ngram, "add n-grams, to all or to one", "[A]N"),
        OPTION("skips", 0, ARGV, flags->skips, "with up to N features left out", "[A]N"),
        SWITCH("noconstant", 0, flags->no_constant, "no intercept"),
        OPTION("hash", 0, STRING, typed.hash, "all: hash numbers too", "strings|all"),
        OPTION("hash_seed", 0, LONGLONG, flags->hash_seed, "default: 0", "N"),
        POPT_TABLEEND};
    struct poptOption task[] = {
        OPTION("loss_function", 0, STRING, typed.loss,
               "squared (default), logistic, hinge or quantile", "NAME"),
        OPTION("quantile_tau", 0, DOUBLE, flags->quantile_tau, "default: 0.5", "X"),
        OPTION("link", 0, STRING, typed.link, "identity (default), logistic or glf1", "NAME"),
        SWITCH("binary", 0, flags->binary, "predict -1 or 1; report the error rate"),
        OPTION("oaa", 0, INT, flags->classes, "classes, one against all", "K"),
        SWITCH("probabilities", 0, typed.probabilities, "predict each class's probability"),
        POPT_TABLEEND};
    struct poptOption learning[] = {
        OPTION("learning_rate", 'l', DOUBLE, typed.rate, "default: 0.5; with --sgd, 10", "X"),
        USUAL("power_t", DOUBLE, fit->power_t, "how fast the rate falls", "X"),
        USUAL("decay_learning_rate", DOUBLE, fit->decay, "its factor after a pass", "X"),
        OPTION("l1", 0, DOUBLE, fit->l1, "penalty, per example", "X"),
        OPTION("l2", 0, DOUBLE, fit->l2, "penalty; with --bfgs, on the summed loss", "X"),
        SWITCH("sgd", 0, flags->sgd, "plain SGD, with only those named of:"),
        SWITCH("adaptive", 0, flags->adaptive, "a rate for each weight"),
        SWITCH("normalized", 0, flags->normalized, "a scale for each feature"),
        SWITCH("invariant", 0, flags->invariant, "steps that never overshoot"),
        SWITCH("bfgs", 0, typed.bfgs, "find the optimum by L-BFGS"),
        SWITCH("hybrid", 0, typed.hybrid, "one online pass, then L-BFGS"),
        USUAL("mem", INT, fit->history, "steps that L-BFGS remembers", "N"),
        USUAL("termination", DOUBLE, fit->termination, "its least relative gain", "X"),
        OPTION("average", 0, STRING, typed.average,
               "learn on shards and average (default: between hosts)", "yes|no"),
        POPT_TABLEEND};
    struct poptOption passes[] = {
        OPTION("passes", 0, INT, typed.passes, "more than 1 turns the holdout on", "N"),
        SWITCH("holdout_off", 0, typed.holdout_off, "learn from every example"),
        USUAL("holdout_period", LONGLONG, typed.holdout_period, "hold out every Nth", "N"),
        OPTION("holdout_after", 0, LONGLONG, typed.holdout_after, "or all after the first N", "N"),
        USUAL("early_terminate", INT, fit->early_terminate, "passes without a gain", "N"),
        POPT_TABLEEND};
    struct poptOption files[] = {
        OPTION("initial_regressor", 'i', STRING, request.initial_model, "start from it", "MODEL"),
        OPTION("final_regressor", 'f', STRING, outputs[LINEAR_MODEL], "save the model", "MODEL"),
        SWITCH("testonly", 't', typed.test, "predict, and do not learn"),
        OPTION("predictions", 'p', STRING, outputs[LINEAR_PREDICTIONS], "one a line", "FILE"),
        OPTION("raw_predictions", 'r', STRING, outputs[LINEAR_RAW], "the scores", "FILE"),
        OPTION("readable_model", 0, STRING, outputs[LINEAR_READABLE], "weights as text", "FILE"),
        OPTION("invert_hash", 0, STRING, outputs[LINEAR_INVERTED], "with their names", "FILE"),
        SWITCH("audit", 'a', request.audit, "print each example's features"),
        SWITCH("predict_only_model", 0, request.predict_only, "save the weights alone"),
        SWITCH("save_resume", 0, typed.unneeded, "save the rates too (the default)"),
        POPT_TABLEEND};
    const struct poptOption options[] = {GROUP(input, "Input:"),
                                         GROUP(features, "Features:"),
                                         GROUP(task, "Task:"),
                                         GROUP(learning, "Learning:"),
                                         GROUP(passes, "Passes:"),
                                         GROUP(files, "Models and predictions:"),
                                         GROUP(request.learner.common_options, "Running:"),
                                         POPT_AUTOHELP POPT_TABLEEND};

    poptContext context = poptGetContext(NULL, argc, argv, options, 0);
    poptSetOtherOptionHelp(context,
                           "[FILE...] [OPTION...]\n"
                           "Learns a linear model from vw or LIBSVM text, with vw's flags.\n"
                           "Example: covey linear -d train.vw --loss_function logistic -f model\n"
                           "         covey linear -d test.vw -t -i model -p predictions.txt");
    int status = cli_read_options_explaining(context, argv[0], explain_unknown);
    if (status == CLI_OK) status = complete(&typed, poptGetArgs(context), &request);
    if (status == CLI_OK) status = learner_run(&request.learner, linear_job, &request);
    release(&typed, &request);
    poptFreeContext(context);
    return status;
}
