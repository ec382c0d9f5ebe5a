#include "cli/nmf.h"

#include "cli/option_rows.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_TOP = 10000 };

/* Options as they were typed. A penalty for one factor is NAN unless given. */
typedef struct typed_options {
    char *k, *folder, *solver, *precision, *start, *start_w, *start_h, *transform, *grid;
    long long seed;
    int symmetric, resume;
    covey_nmf_penalty both;
} typed_options;

static const char *precision_name(int index) {
    return index == 0 ? "f32" : index == 1 ? "f64" : NULL;
}

/* Reads a positive number, and moves past it. Returns 0 if there is none. */
static int read_count(const char **text, int most) {
    if (**text < '0' || **text > '9') return 0;
    char *end;
    long count = strtol(*text, &end, 10);
    *text = end;
    return count <= most ? (int)count : 0;
}

/* "16", "2-10" or "5,10,20-22"; in rising order, each once. */
static bool read_ks(const char *text, nmf_request *request) {
    bool wanted[COVEY_NMF_MAX_K + 1] = {0};
    do {
        int first = read_count(&text, COVEY_NMF_MAX_K), last = first;
        if (*text == '-' || *text == ':') {
            text++;
            last = read_count(&text, COVEY_NMF_MAX_K);
        }
        if (!first || last < first || (*text && *text != ',')) return false;
        while (first <= last) wanted[first++] = true;
    } while (*text++);
    for (int k = 1; k <= COVEY_NMF_MAX_K; k++)
        if (wanted[k]) request->ks[request->k_count++] = k;
    return true;
}

static bool read_grid(const char *text, covey_nmf_input_options *options) {
    options->grid_rows = read_count(&text, INT32_MAX);
    if (*text++ != 'x') return false;
    options->grid_columns = read_count(&text, INT32_MAX);
    return !*text && options->grid_rows && options->grid_columns;
}

static void complete_penalty(covey_nmf_penalty *penalty, const covey_nmf_penalty *both) {
    if (isnan(penalty->l1)) penalty->l1 = both->l1;
    if (isnan(penalty->l2)) penalty->l2 = both->l2;
    if (isnan(penalty->squared_l1)) penalty->squared_l1 = both->squared_l1;
}

static const char *find_conflict(const typed_options *typed, const nmf_request *request) {
    bool own_start = typed->start_w || typed->start_h;
    if (!request->input) return "give a matrix to factor";
    if (!typed->folder || !*typed->folder) return "give -o DIR, the folder for the factors";
    if (!typed->k && !own_start && !typed->transform) return "give -k K, the number of components";
    if (request->k_count > 1 && (own_start || typed->transform)) return "a given factor fixes k";
    if (own_start && typed->start) return "give --start or a start of your own, not both";
    if (typed->transform && (typed->start || typed->start_h || typed->symmetric || typed->resume ||
                             request->options.restarts > 1))
        return "--transform excludes --start, --start-h, --symmetric, --restarts and --resume";
    return NULL;
}

static int complete(const typed_options *typed, nmf_request *request) {
    const learner *common = &request->learner;
    const char *command = common->command;
    covey_nmf_options *options = &request->options;
    if (typed->k && !read_ks(typed->k, request))
        return cli_usage_error(command, "-k is 1 to %d, or several as in 2-10 or 5,10,20; not '%s'",
                               COVEY_NMF_MAX_K, typed->k);
    const char *conflict = find_conflict(typed, request);
    if (conflict) return cli_usage_error(command, "%s", conflict);
    if (typed->grid && !read_grid(typed->grid, &request->input_options))
        return cli_usage_error(command, "--grid is ROWSxCOLUMNS, as in 4x2; not '%s'", typed->grid);
    if (request->top < 0 || request->top > MAX_TOP)
        return cli_usage_error(command, "--top is 0 to %d", MAX_TOP);
    int solver = learner_choose(common, "--solver", typed->solver, covey_nmf_solver_name, 0);
    int start = learner_choose(common, "--start", typed->start, covey_nmf_start_name, 0);
    int precision = learner_choose(common, "--precision", typed->precision, precision_name, 0);
    if (solver < 0 || start < 0 || precision < 0) return CLI_BAD_USAGE;

    request->folder = typed->folder;
    request->start_w = typed->start_w;
    request->start_h = typed->start_h;
    request->transform = typed->transform;
    request->input_options.double_precision = precision;
    options->solver = (covey_nmf_solver)solver;
    options->start = (covey_nmf_start)start;
    options->seed = (uint64_t)typed->seed;
    options->symmetric = typed->symmetric || options->symmetry_weight;
    complete_penalty(&options->w_penalty, &typed->both);
    complete_penalty(&options->h_penalty, &typed->both);
    if (covey_nmf_check_options(options) != COVEY_OK)
        return cli_usage_error(command, "%s", covey_error());
    options->resume = typed->resume;
    request->learner.files = (learner_files){
        .inputs = {request->input, typed->transform},
        .starts = {typed->start_w, typed->start_h},
        .outputs = {"W.npy", "H.npy", "top.csv", "W.csv", "H.csv", "errors.csv", "nmf.checkpoint"},
        .folder = typed->folder};
    return learner_check(common, &request->input_options.table);
}

int cli_nmf(int argc, const char **argv) {
    typed_options typed = {0};
    nmf_request request = {.options = covey_nmf_defaults(1), .top = 10};
    covey_nmf_options *fit = &request.options;
    fit->w_penalty = fit->h_penalty = (covey_nmf_penalty){NAN, NAN, NAN};
    learner_init(&request.learner, argv[0]);

    struct poptOption method[] = {
        TEXT("solver", typed.solver, "hals (default), hals-plain, mu, mu-kl, bpp or admm", "NAME"),
        TEXT("precision", typed.precision, "of the arithmetic (default: f32)", "f32|f64"),
        FLAG("symmetric", typed.symmetric, "make H the transpose of W"),
        REAL("symmetry-weight", fit->symmetry_weight, "how hard to pull them together"),
        TEXT("grid", typed.grid, "of ranks (default: fewest words moved)", "RxC"),
        POPT_TABLEEND};
    struct poptOption starting[] = {
        TEXT("start", typed.start, "auto, random, nndsvd, nndsvda or nndsvdar", "NAME"),
        TEXT("start-w", typed.start_w, "start from this W", "FILE"),
        TEXT("start-h", typed.start_h, "start from this H", "FILE"),
        SHOWN("seed", POPT_ARG_LONGLONG, typed.seed, "of the start", "S"),
        SHOWN("restarts", POPT_ARG_INT, fit->restarts, "runs, of which the best is kept", "N"),
        FLAG("resume", typed.resume, "go on from the checkpoint in DIR"),
        POPT_TABLEEND};
    struct poptOption stopping[] = {
        SHOWN("tol", POPT_ARG_DOUBLE, fit->tolerance, "least relative gain in 10 iterations", "T"),
        {"target-error", 0, POPT_ARG_DOUBLE, &fit->target_error, 0, "relative error to stop at",
         "E"},
        SHOWN("max-iter", POPT_ARG_INT, fit->max_iterations, "iteration limit", "N"),
        SHOWN("checkpoint", POPT_ARG_DOUBLE, fit->checkpoint_seconds,
              "time between checkpoints; 0: none", "SECONDS"),
        POPT_TABLEEND};
    struct poptOption penalties[] = {
        REAL("l1", typed.both.l1, "scikit-learn's alpha * l1_ratio"),
        REAL("l2", typed.both.l2, "scikit-learn's alpha * (1 - l1_ratio)"),
        REAL("squared-l1", typed.both.squared_l1, "PLANC's L1"),
        REAL("l1-w", fit->w_penalty.l1, "the same, on W alone"),
        REAL("l2-w", fit->w_penalty.l2, NULL),
        REAL("squared-l1-w", fit->w_penalty.squared_l1, NULL),
        REAL("l1-h", fit->h_penalty.l1, "the same, on H alone"),
        REAL("l2-h", fit->h_penalty.l2, NULL),
        REAL("squared-l1-h", fit->h_penalty.squared_l1, NULL),
        POPT_TABLEEND};
    const struct poptOption options[] = {
        {"components", 'k', POPT_ARG_STRING, &typed.k, 0,
         "how many; or several, as in 2-10 or 5,10,20", "K"},
        {"output", 'o', POPT_ARG_STRING, &typed.folder, 0, "the folder for W and H", "DIR"},
        TEXT("transform", typed.transform, "fit only W, to this H or an earlier DIR's", "PATH"),
        SHOWN("top", POPT_ARG_INT, request.top, "rows and columns to list per component", "N"),
        SECTION(method, "Method:"),
        SECTION(starting, "Starting:"),
        SECTION(stopping, "Stopping:"),
        SECTION(penalties, "Penalties:"),
        SECTION(request.learner.table_options, "Text tables (default: tell from the file):"),
        SECTION(request.learner.common_options, "Running:"),
        POPT_AUTOHELP POPT_TABLEEND};

    poptContext context = poptGetContext(NULL, argc, argv, options, 0);
    poptSetOtherOptionHelp(
        context, "INPUT -k K -o DIR [OPTION...]\n"
                 "Factors INPUT (npy, npz, Matrix Market, 10x folder, CSV, UCI or IDX) as W H.\n"
                 "Example: covey nmf counts.csv -k 8 -o factors\n");
    int status = cli_read_options(context, argv[0]);
    request.input = poptGetArg(context);
    if (status == CLI_OK && poptPeekArg(context))
        status = cli_usage_error(argv[0], "unexpected argument '%s'", poptPeekArg(context));
    if (status == CLI_OK) status = complete(&typed, &request);
    if (status == CLI_OK) status = learner_run(&request.learner, nmf_job, &request);

    char *texts[] = {typed.k,       typed.folder,  typed.solver,    typed.precision, typed.start,
                     typed.start_w, typed.start_h, typed.transform, typed.grid};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) free(texts[i]);
    learner_free(&request.learner);
    poptFreeContext(context);
    return status;
}
