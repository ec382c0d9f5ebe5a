#include "cli/rate.h"

#include <limits.h>

#define ROW(...) OPTION(rate_request, __VA_ARGS__)

static const option_row rate_request_table[] = {
    ROW(ratings, .flag = "output", .letter = 'o', .value = "FILE",
        .help = "write the current ratings"),
    ROW(curves, .flag = "curves", .value = "FILE",
        .help = "write each player's skill through time"),
    ROW(fixtures, .flag = "fixtures", .value = "FILE",
        .help = "games to predict, and to score if played"),
    ROW(predictions, .flag = "predictions", .value = "FILE", .help = "write their chances"),
    ROW(save, .flag = "save", .value = "STATE",
        .help = "write all that an update or a forecast needs"),
    ROW(from, .flag = "from", .value = "STATE", .help = "go on from there, with new games or none"),
    ROW(top, .flag = "top", .value = "N", .help = "players and fixtures to print",
        RANGE(0, INT_MAX)),
    OPTIONS_OF(rate_request, options, covey_rate_options),
    HEADING("Model:"),
    ROW(no_home, .flag = "no-home", .help = "rate without a home advantage"),
    ROW(priors, .flag = "priors", .value = "FILE", .help = "a table of player, mean and sigma"),
    OPTIONS_OF(rate_request, format, covey_rate_format),
    OPTIONS_OF(rate_request, learner, learner),
    {0}};

static const char *find_conflict(const rate_request *request) {
    if (!request->input && !request->from) return "give a table of games, or --from and a state";
    if (request->predictions && !request->fixtures) return "--predictions needs --fixtures";
    const covey_table_options *table = &request->format.table;
    if (table->labels || table->name_columns || table->value_columns || table->totals)
        return "--label-columns, --name-columns, --value-columns and --totals do not apply";
    return NULL;
}

static int complete(rate_request *request) {
    learner *common = &request->learner;
    request->input = common->arguments[0];
    while (common->arguments[request->input_count]) request->input_count++;
    const char *conflict = find_conflict(request);
    if (conflict) return cli_usage_error(common->command, "%s", conflict);
    request->format.table.needs_utf8 = common->report_path;
    request->format.may_be_empty = request->from;
    common->files = (learner_files){
        .inputs = {request->fixtures},
        .shards = common->arguments,
        .shard_count = request->input_count,
        .starts = {request->priors, request->from},
        .outputs = {request->ratings, request->save, request->curves, request->predictions}};

    covey_rate_options *options = &request->options;
    if (request->no_home) options->model.home_mean = options->model.home_sigma = 0;
    options->curves = request->curves || common->report_path;
    if (covey_rate_check_options(options) == COVEY_OK) return CLI_OK;
    return cli_usage_error(common->command, "%s", covey_error());
}

int cli_rate(int argc, const char **argv) {
    static const char usage[] = "GAMES.csv... [-o RATINGS.csv] [OPTION...]\n"
                                "Rates players or teams through time from their results.\n"
                                "Example: covey rate results.csv -o ratings.csv --save state\n";
    rate_request request = {.options = covey_rate_defaults(), .top = 10};
    learner_init(&request.learner, argv[0]);
    int status =
        learner_read_flags(&request.learner, rate_request_table, &request, usage, argc, argv);
    if (status == CLI_OK) status = complete(&request);
    if (status == CLI_OK) status = learner_run(&request.learner, rate_job, &request);
    learner_free(&request.learner);
    return status;
}
