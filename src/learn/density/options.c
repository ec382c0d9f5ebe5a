#include "learn/density/options.h"

#include <limits.h>

enum { MAX_BATCH = 1 << 24, MAX_FOLDS = 100, LEAST_SAMPLE = 100 };

const option_word covey_density_method_words[] = {WORD("auto", COVEY_DENSITY_AUTO_METHOD),
                                                  WORD("blend", COVEY_DENSITY_BLEND),
                                                  WORD("grid", COVEY_DENSITY_GRID),
                                                  {0}};

const option_word covey_density_basis_words[] = {WORD("auto", COVEY_DENSITY_AUTO_BASIS),
                                                 WORD("hat", COVEY_DENSITY_HAT),
                                                 WORD("modified", COVEY_DENSITY_MODIFIED),
                                                 {0}};

#define ROW(...) OPTION(covey_density_options, __VA_ARGS__)

const option_row covey_density_options_table[] = {
    HEADING("Model:"),
    ROW(method, .flag = "method", .keyword = "method", .value = "NAME",
        .help = "(default: blend, or grid with any option of grids)",
        .words = covey_density_method_words),
    ROW(priors, .flag = "priors", .keyword = "priors", .value = "HOW",
        .help = "of the classes (default: data, but for a grid of over 8 features)",
        WORDS(WORD("auto", COVEY_DETECT), WORD("data", COVEY_YES), WORD("equal", COVEY_NO))),
    ROW(folds, .flag = "folds", .keyword = "cv", .value = "K", .help = "of cross-validation",
        RANGE(2, MAX_FOLDS)),
    ROW(sample, .flag = "sample", .keyword = "sample_size", .value = "ROWS",
        .help = "that a blend learns from at most", RANGE(LEAST_SAMPLE, COVEY_DENSITY_MAX_SAMPLE),
        WORDS(WORD("auto", 0))),
    ROW(keep_sample, .flag = "keep-sample", .keyword = "keep_sample", .value = "yes|no",
        .help = "store those rows in the model, for an exact --from",
        WORDS(WORD_OR("yes", true, "True"), WORD_OR("no", false, "False"))),

    HEADING("Grids:"),
    ROW(level, .flag = "level", .keyword = "level", .value = "L", .help = "of the regular grid",
        RANGE(1, COVEY_DENSITY_MAX_LEVEL), WORDS(WORD_OR("auto", 0, "None"))),
    ROW(basis, .flag = "basis", .keyword = "basis", .value = "NAME",
        .help = "(default: hat, up to 20 features)", .words = covey_density_basis_words),
    ROW(scale, .flag = "scale", .keyword = "scale", .value = "HOW",
        .help = "(default: minmax, or quantile for a skewed feature)",
        WORDS(WORD("auto", COVEY_DENSITY_AUTO_SCALE), WORD("minmax", COVEY_DENSITY_MINMAX),
              WORD("quantile", COVEY_DENSITY_QUANTILE), WORD("none", COVEY_DENSITY_UNSCALED))),
    ROW(normalise, .flag = "normalise", .keyword = "normalise", .value = "yes|no",
        .help = "each density to an integral of 1", .words = covey_choice_words),
    ROW(loss, .flag = "loss", .keyword = "cv_loss", .value = "NAME",
        .help = "that cross-validation lowers",
        WORDS(WORD("error", COVEY_DENSITY_ERROR_RATE), WORD("l2", COVEY_DENSITY_L2))),
    ROW(lambdas, .flag = "lambda", .keyword = "alpha"), /* each interface reads its own list */
    ROW(factor_path, .flag = "factor", .value = "FILE",
        .help = "read the grid's factor, or store it"),
    ROW(cache_bytes, .flag = "cache", .value = "MIB", .help = "of rows, to save reading again",
        RANGE(0, INT_MAX), .unit = 1 << 20),

    HEADING("Refinement of grids:"),
    ROW(refine.steps, .flag = "refine", .keyword = "refine", .value = "STEPS", .help = "steps",
        AT_LEAST(0)),
    ROW(refine.points, .flag = "refine-points", .keyword = "refine_points", .value = "K",
        .help = "per step and class", AT_LEAST(0)),
    ROW(refine.score, .flag = "score", .keyword = "refine_score", .value = "NAME",
        WORDS(WORD("surplus", COVEY_DENSITY_SURPLUS), WORD("data", COVEY_DENSITY_DATA_BASED),
              WORD("zero-crossing", COVEY_DENSITY_ZERO_CROSSING))),
    ROW(refine.level_penalty, .flag = "level-penalty", .keyword = "level_penalty",
        .help = "favour coarse points"),
    ROW(refine.threshold, .flag = "refine-threshold", .keyword = "refine_threshold", .value = "X",
        .help = "least score", AT_LEAST(0), WORDS(WORD("inf", INFINITY))),
    ROW(refine.coarsen, .flag = "coarsen", .keyword = "coarsen", .value = "K",
        .help = "leaves to remove per step", AT_LEAST(0)),
    ROW(refine.coarsen_threshold, .flag = "coarsen-threshold", .keyword = "coarsen_threshold",
        .value = "X", .help = "highest score", AT_LEAST(0), WORDS(WORD("inf", INFINITY))),
    ROW(refine.trigger, .flag = "trigger", .value = "NAME",
        WORDS(WORD("pass", COVEY_DENSITY_AFTER_PASS), WORD("periodic", COVEY_DENSITY_PERIODIC),
              WORD("convergence", COVEY_DENSITY_CONVERGENCE))),
    ROW(refine.period, .flag = "period", .value = "ROWS",
        .help = "between periodic steps (default: evenly through the pass)", AT_LEAST(0)),
    ROW(refine.window, .flag = "window", .value = "BATCHES", .help = "for convergence",
        RANGE(2, MAX_WINDOW)),
    ROW(refine.convergence, .flag = "convergence", .value = "X", .help = "least fall in error",
        AT_LEAST(0), WORDS(WORD("inf", INFINITY))),
    ROW(refine.single_pass, .flag = "single-pass", .help = "new points learn from later rows only"),

    HEADING("Streams:"),
    ROW(batch, .flag = "batch", .keyword = "batch_size", .value = "ROWS", .help = "size",
        RANGE(1, MAX_BATCH)),
    ROW(forgetting, .flag = "forget", .keyword = "forget", .value = "X",
        .help = "share lost with each batch", RANGE(0, 1)),
    {0}};

#define COLUMN(...) OPTION(covey_density_rows, __VA_ARGS__)

const option_row covey_density_rows_table[] = {
    COLUMN(label_column, .flag = "label", .value = "COLUMN",
           .help = "its title or number, or none (default: last)"),
    COLUMN(ignored_columns, .flag = "ignore", .value = "COLUMNS", .adds = true,
           .help = "columns that are no features, as in notes,7"),
    COLUMN(category_columns, .flag = "category-columns", .keyword = "categorical_features",
           .value = "COLUMNS", .adds = true,
           .help = "columns whose numbers are categories, as words are"),
    COLUMN(exact_labels, .flag = "exact-labels",
           .help = "take labels as spelt: Yes is not yes, 01 is not 1, and NA is a class"),
    OPTIONS_OF(covey_density_rows, table, covey_table_options),
    {0}};

covey_density_options covey_density_defaults(void) {
    return (covey_density_options){
        .basis = COVEY_DENSITY_AUTO_BASIS,
        .scale = COVEY_DENSITY_AUTO_SCALE,
        .folds = 5,
        .refine = {.points = 10, .coarsen_threshold = 1, .window = 10, .convergence = 1e-3},
        .batch = 4096,
        .cache_bytes = (size_t)512 << 20};
}

#define ROW_OF(member)                                                                             \
    covey_option_at(covey_density_options_table, offsetof(covey_density_options, member))

const option_row *find_grid_option(const covey_density_options *options) {
    if (options->level) return ROW_OF(level);
    if (options->basis != COVEY_DENSITY_AUTO_BASIS) return ROW_OF(basis);
    if (options->scale != COVEY_DENSITY_AUTO_SCALE) return ROW_OF(scale);
    if (options->normalise != COVEY_DETECT) return ROW_OF(normalise);
    if (options->loss != COVEY_DENSITY_ERROR_RATE) return ROW_OF(loss);
    if (options->lambda_count) return ROW_OF(lambdas);
    return options->refine.steps ? ROW_OF(refine.steps) : NULL;
}

#define OWN(member) NAMED(covey_density_options, member)
#define REQUIRE(condition, ...)                                                                    \
    if (!(condition)) return covey_set_error(COVEY_ERR_ARGUMENT, __VA_ARGS__)

covey_status covey_density_check_options(const covey_density_options *options) {
    const covey_density_refinement *how = &options->refine;
    COVEY_TRY(covey_options_check(covey_density_options_table, options));
    REQUIRE((unsigned)options->lambda_count <= COVEY_DENSITY_MAX_LAMBDAS &&
                (options->lambdas || !options->lambda_count),
            "give up to %d values of %s", COVEY_DENSITY_MAX_LAMBDAS, OWN(lambdas));
    for (int i = 0; i < options->lambda_count; i++)
        REQUIRE(isfinite(options->lambdas[i]) && options->lambdas[i] >= 0,
                "%s is 0 or more, not %g", OWN(lambdas), options->lambdas[i]);
    REQUIRE(!options->factor_path || options->lambda_count == 1,
            "a stored factor is for one lambda; give it");
    REQUIRE(!how->single_pass || how->trigger != COVEY_DENSITY_AFTER_PASS,
            "a single pass needs the periodic or the convergence trigger");
    REQUIRE(!how->coarsen || how->steps, "coarsening happens in steps of refinement; ask for some");
    const option_row *of_grids = find_grid_option(options);
    REQUIRE(!of_grids || options->method != COVEY_DENSITY_BLEND,
            "%s is an option of grids, and not of a blend", covey_option_name(of_grids).text);
    return COVEY_OK;
}
