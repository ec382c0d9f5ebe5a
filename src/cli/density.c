#include "cli/density.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool read_lambdas(const char *text, void *into) {
    density_request *request = into;
    int *count = &request->options.lambda_count;
    request->options.lambdas = request->lambdas;
    *count = 0;
    if (!strcmp(text, "auto")) return true;
    for (char *end; *count < COVEY_DENSITY_MAX_LAMBDAS; text = end + 1) {
        request->lambdas[(*count)++] = strtod(text, &end);
        if (end == text || *end != ',') return end != text && !*end;
    }
    return false;
}

#define ROW(...) OPTION(density_request, __VA_ARGS__)
#define OUTPUT                                                                                     \
    ROW(output, .flag = "output", .letter = 'o', .value = "FILE", .help = "the file to write")

static const option_row fit_table[] = {
    OUTPUT,
    OPTIONS_OF(density_request, rows, covey_density_rows),
    HEADING("Model:"),
    ROW(model, .flag = "from", .value = "MODEL", .help = "go on from this model"),
    HEADING("Grids:"),
    ROW(lambdas, .flag = "lambda", .value = "X",
        .help = "or a list to cross-validate (default: auto)", .read = read_lambdas,
        .form = "auto, a number, or a list as in 0.01,0.001"),
    OPTIONS_OF(density_request, options, covey_density_options),
    OPTIONS_OF(density_request, learner, learner),
    {0}};

static const option_row predict_table[] = {
    OUTPUT,
    ROW(probabilities, .flag = "probabilities", .help = "add each class's probability"),
    ROW(densities, .flag = "densities", .help = "add each class's density"),
    OPTIONS_OF(density_request, rows, covey_density_rows),
    OPTIONS_OF(density_request, learner, learner),
    {0}};

static const option_row export_table[] = {OUTPUT, {0}};

static int complete_fit(density_request *request) {
    const learner *common = &request->learner;
    const char *command = common->command;
    covey_density_options *options = &request->options;
    if (!request->output) return cli_usage_error(command, "give -o MODEL, the file to write");
    const void *fixed[] = {&options->level, &options->basis, &options->scale, &options->priors,
                           &options->normalise};
    for (size_t i = 0; request->model && i < sizeof fixed / sizeof *fixed; i++)
        if (learner_given(common, fixed[i]))
            return cli_usage_error(command,
                                   "with --from, the model fixes --level, --basis, --scale, "
                                   "--priors and --normalise");
    if (options->refine.period && !learner_given(common, &options->refine.trigger))
        options->refine.trigger = COVEY_DENSITY_PERIODIC;
    if (covey_density_check_options(options) == COVEY_OK) return CLI_OK;
    return cli_usage_error(command, "%s", covey_error());
}

typedef struct action {
    const char *name, *summary, *usage;
    bool takes_model, takes_rows;
    const option_row *options;
    covey_rank_fn *job;
} action;

static const action actions[] = {
    {"fit", "learn a classifier or a density",
     "TRAIN -o MODEL [OPTION...]\nLearns from TRAIN (CSV, ARFF or npy), whose last column has the "
     "labels.\nExample: covey density fit train.csv -o model\n",
     false, true, fit_table, density_fit_job},
    {"predict", "classify rows, or give their densities",
     "MODEL DATA [-o FILE] [OPTION...]\nPredicts each row of DATA, and gives the accuracy if it "
     "has "
     "labels.\nExample: covey density predict model test.csv -o predictions.csv\n",
     true, true, predict_table, density_predict_job},
    {"export", "write a model's grid points, coefficients and densities",
     "MODEL [-o FILE]\nWrites the model's grids as CSV.\n"
     "Example: covey density export model -o grid.csv\n",
     true, false, export_table, density_export_job}};
enum { FIT, ACTION_COUNT = sizeof actions / sizeof *actions };

static int complete(const action *what, density_request *request) {
    learner *common = &request->learner;
    const char **next = common->arguments, *from = request->model;
    const char *factor = request->options.factor_path, *label = request->rows.label_column;
    if (what->takes_model && !(request->model = *next++))
        return cli_usage_error(common->command, "give a model");
    if (what->takes_rows && !(request->rows.path = *next++))
        return cli_usage_error(common->command, "give a file of rows");
    if (*next) return cli_usage_error(common->command, "unexpected argument '%s'", *next);
    const bool has_factor = factor && !access(factor, F_OK);
    common->files = (learner_files){
        .inputs = {request->rows.path, from ? NULL : request->model, has_factor ? factor : NULL},
        .starts = {from},
        .outputs = {request->output ? request->output : "-", has_factor ? NULL : factor}};
    request->rows.unlabelled = label && !strcmp(label, "none");
    request->rows.table.needs_utf8 = common->summary_path || common->report_path;
    if (!what->takes_rows) common->ranks = 1;
    return what == &actions[FIT] ? complete_fit(request) : CLI_OK;
}

static int run_action(const action *what, int argc, const char **argv) {
    density_request request = {.options = covey_density_defaults()};
    learner_init(&request.learner, argv[0]);
    int status =
        learner_read_flags(&request.learner, what->options, &request, what->usage, argc, argv);
    if (status == CLI_OK) status = complete(what, &request);
    if (status == CLI_OK) status = learner_run(&request.learner, what->job, &request);
    learner_free(&request.learner);
    return status;
}

int cli_density(int argc, const char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
    for (const action *what = actions; what < actions + ACTION_COUNT; what++) {
        if (strcmp(name, what->name) != 0) continue;
        static char full_name[32];
        snprintf(full_name, sizeof full_name, "covey density %s", what->name);
        argv[1] = full_name;
        return run_action(what, argc - 1, argv + 1);
    }
    if (strcmp(name, "--help") != 0 && strcmp(name, "-h") != 0) {
        cli_guess guess = {.typed = name};
        for (size_t i = 0; i < ACTION_COUNT; i++) cli_consider(&guess, actions[i].name);
        return cli_usage_error(argv[0], "give fit, predict or export%s", guess.hint);
    }
    printf("Usage: %s ACTION [OPTION...]\n\n", argv[0]);
    for (size_t i = 0; i < ACTION_COUNT; i++)
        printf("  %-9s %s\n", actions[i].name, actions[i].summary);
    printf("\nExample: covey density fit train.csv -o model\n"
           "'covey density ACTION --help' lists an action's options.\n");
    return CLI_OK;
}
