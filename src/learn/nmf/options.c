#include "learn/nmf/options.h"

#include <limits.h>
#include <stdlib.h>

static const option_word solvers[] = {WORD("hals", COVEY_NMF_HALS),
                                      WORD_OR("hals-plain", COVEY_NMF_HALS_PLAIN, "'cd'"),
                                      WORD("mu", COVEY_NMF_MU),
                                      WORD("mu-kl", COVEY_NMF_MU_KL),
                                      WORD("bpp", COVEY_NMF_BPP),
                                      WORD("admm", COVEY_NMF_ADMM),
                                      {0}};

static const option_word starts[] = {
    WORD("auto", COVEY_NMF_START_AUTO),         WORD("random", COVEY_NMF_START_RANDOM),
    WORD("nndsvd", COVEY_NMF_START_NNDSVD),     WORD("nndsvda", COVEY_NMF_START_NNDSVDA),
    WORD("nndsvdar", COVEY_NMF_START_NNDSVDAR), {0}};

const char *covey_nmf_solver_name(int solver) { return covey_option_word(solvers, solver); }
const char *covey_nmf_start_name(int start) { return covey_option_word(starts, start); }

const char *covey_nmf_stop_name(int stop) {
    static const char *const names[] = {"tolerance", "target-error", "max-iter", "interrupted"};
    return (size_t)stop < sizeof names / sizeof *names ? names[stop] : NULL;
}

static bool read_grid(const char *text, void *options) {
    covey_nmf_input_options *input = options;
    char *end;
    long rows = strtol(text, &end, 10), columns = *end == 'x' ? strtol(end + 1, &end, 10) : 0;
    input->grid_rows = (int)rows;
    input->grid_columns = (int)columns;
    return !*end && rows > 0 && rows <= INT_MAX && columns > 0 && columns <= INT_MAX;
}

#define INPUT(...) OPTION(covey_nmf_input_options, __VA_ARGS__)

const option_row covey_nmf_input_options_table[] = {
    HEADING("Method:"),
    INPUT(double_precision, .flag = "precision", .keyword = "precision", .value = "NAME",
          .help = "of the arithmetic", WORDS(WORD("f32", false), WORD("f64", true))),
    INPUT(grid_rows, .flag = "grid", .value = "RxC",
          .help = "of ranks (default: fewest words moved)", .read = read_grid,
          .form = "ROWSxCOLUMNS, as in 4x2"),
    OPTIONS_OF(covey_nmf_input_options, table, covey_table_options),
    OPTIONS_OF(covey_nmf_input_options, table, covey_matrix_table_options),
    {0}};

#define ROW(...) OPTION(covey_nmf_options, __VA_ARGS__)
#define PENALTY(member, name, ...) ROW(member, .flag = name, .value = "X", AT_LEAST(0), __VA_ARGS__)

const option_row covey_nmf_options_table[] = {
    ROW(k, .flag = "components", .keyword = "n_components", RANGE(1, COVEY_NMF_MAX_K)),

    HEADING("Method:"),
    ROW(solver, .flag = "solver", .keyword = "solver", .value = "NAME", .words = solvers),
    ROW(symmetric, .flag = "symmetric", .keyword = "symmetric",
        .help = "make H the transpose of W"),
    ROW(symmetry_weight, .flag = "symmetry-weight", .value = "X",
        .help = "how hard to pull them together", AT_LEAST(0)),

    HEADING("Starting:"),
    ROW(start, .flag = "start", .keyword = "init", .value = "NAME", .words = starts),
    ROW(seed, .flag = "seed", .keyword = "random_state", .value = "S",
        .help = "of the start (default: 0)", AT_LEAST(-0x1p63)),
    ROW(restarts, .flag = "restarts", .keyword = "n_init", .value = "N",
        .help = "runs, of which the best is kept", RANGE(1, COVEY_NMF_MAX_RESTARTS)),
    ROW(resume, .flag = "resume", .help = "go on from the checkpoint in DIR"),

    HEADING("Stopping:"),
    ROW(tolerance, .flag = "tol", .keyword = "tol", .value = "T",
        .help = "least relative gain in 10 iterations", AT_LEAST(0)),
    ROW(target_error, .flag = "target-error", .keyword = "target_error", .value = "E",
        .help = "relative error to stop at", AT_LEAST(0)),
    ROW(max_iterations, .flag = "max-iter", .keyword = "max_iter", .value = "N",
        .help = "iteration limit", AT_LEAST(1)),
    ROW(refit, .flag = "refit", .keyword = "refit", .value = "yes|no",
        .help = "end with the best W for H (default: unless --tol is 0)",
        .words = covey_choice_words),
    ROW(checkpoint_seconds, .flag = "checkpoint", .value = "SECONDS",
        .help = "time between checkpoints; 0: none", AT_LEAST(0)),

    HEADING("Penalties:"),
    PENALTY(w_penalty.l1, "l1-w", .keyword = "l1_W", .help = "the same, on W alone"),
    PENALTY(w_penalty.l2, "l2-w", .keyword = "l2_W"),
    PENALTY(w_penalty.squared_l1, "squared-l1-w", .help = NULL),
    PENALTY(h_penalty.l1, "l1-h", .keyword = "l1_H", .help = "the same, on H alone"),
    PENALTY(h_penalty.l2, "l2-h", .keyword = "l2_H"),
    PENALTY(h_penalty.squared_l1, "squared-l1-h", .help = NULL),
    {0}};

covey_nmf_options covey_nmf_defaults(int k) {
    return (covey_nmf_options){
        .k = k, .restarts = 1, .max_iterations = 500, .tolerance = 1e-4, .checkpoint_seconds = 60};
}

covey_status covey_nmf_check_options(const covey_nmf_options *options) {
    COVEY_TRY(covey_options_check(covey_nmf_options_table, options));
    if (options->symmetric && options->solver == COVEY_NMF_MU_KL)
        return covey_set_error(COVEY_ERR_ARGUMENT, "symmetric NMF has no Kullback-Leibler form");
    if (options->resume && !options->checkpoint)
        return covey_set_error(COVEY_ERR_ARGUMENT, "resuming needs a checkpoint file");
    return COVEY_OK;
}
