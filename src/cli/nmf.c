#include "cli/nmf.h"

#include <stdlib.h>

enum { MAX_TOP = 10000 };

/* Reads a positive number, and moves past it. Returns 0 if there is none. */
static int read_count(const char **text) {
    if (**text < '0' || **text > '9') return 0;
    char *end;
    long count = strtol(*text, &end, 10);
    *text = end;
    return count <= COVEY_NMF_MAX_K ? (int)count : 0;
}

/* "16", "2-10" or "5,10,20-22"; in rising order, each once. */
static bool read_ks(const char *text, void *into) {
    nmf_request *request = into;
    request->k_count = 0;
    bool wanted[COVEY_NMF_MAX_K + 1] = {0};
    do {
        int first = read_count(&text), last = first;
        if (*text == '-' || *text == ':') {
            text++;
            last = read_count(&text);
        }
        if (!first || last < first || (*text && *text != ',')) return false;
        while (first <= last) wanted[first++] = true;
    } while (*text++);
    for (int k = 1; k <= COVEY_NMF_MAX_K; k++)
        if (wanted[k]) request->ks[request->k_count++] = k;
    return true;
}

_Static_assert(COVEY_NMF_MAX_K == 2048, "the form of -k names the limit");

#define ROW(...) OPTION(nmf_request, __VA_ARGS__)
#define PENALTY(member, name, text)                                                                \
    ROW(both.member, .flag = name, .value = "X", .help = text, AT_LEAST(0))

static const option_row nmf_request_table[] = {
    ROW(ks, .flag = "components", .letter = 'k', .value = "K",
        .help = "how many; or several, as in 2-10 or 5,10,20", .read = read_ks,
        .form = "1 to 2048, or several as in -k 2-10 or -k 5,10,20"),
    ROW(folder, .flag = "output", .letter = 'o', .value = "DIR", .help = "the folder for W and H"),
    ROW(transform, .flag = "transform", .value = "PATH",
        .help = "fit only W, to this H or an earlier DIR's"),
    ROW(top, .flag = "top", .value = "N", .help = "rows and columns to list per component",
        RANGE(0, MAX_TOP)),
    HEADING("Penalties:"),
    PENALTY(l1, "l1", "scikit-learn's alpha * l1_ratio"),
    PENALTY(l2, "l2", "scikit-learn's alpha * (1 - l1_ratio)"),
    PENALTY(squared_l1, "squared-l1", "PLANC's L1"),
    HEADING(""),
    OPTIONS_OF(nmf_request, options, covey_nmf_options),
    HEADING("Starting:"),
    ROW(start_w, .flag = "start-w", .value = "FILE", .help = "start from this W"),
    ROW(start_h, .flag = "start-h", .value = "FILE", .help = "start from this H"),
    OPTIONS_OF(nmf_request, input_options, covey_nmf_input_options),
    OPTIONS_OF(nmf_request, learner, learner),
    {0}};

static void complete_penalty(const nmf_request *request, covey_nmf_penalty *penalty) {
    const learner *common = &request->learner;
    if (!learner_given(common, &penalty->l1)) penalty->l1 = request->both.l1;
    if (!learner_given(common, &penalty->l2)) penalty->l2 = request->both.l2;
    if (!learner_given(common, &penalty->squared_l1))
        penalty->squared_l1 = request->both.squared_l1;
}

static const char *find_conflict(const nmf_request *request) {
    const covey_nmf_options *options = &request->options;
    bool own_start = request->start_w || request->start_h;
    bool named_start = learner_given(&request->learner, &options->start);
    if (!request->input) return "give a matrix to factor";
    if (!request->folder || !*request->folder) return "give -o DIR, the folder for the factors";
    if (!request->k_count && !own_start && !request->transform)
        return "give -k K, the number of components";
    if (request->k_count > 1 && (own_start || request->transform)) return "a given factor fixes k";
    if (own_start && named_start) return "give --start or a start of your own, not both";
    if (request->transform && (named_start || request->start_h || options->symmetric ||
                               options->resume || options->restarts > 1))
        return "--transform excludes --start, --start-h, --symmetric, --restarts and --resume";
    return NULL;
}

static int complete(nmf_request *request) {
    learner *common = &request->learner;
    covey_nmf_options *options = &request->options;
    request->input = common->arguments[0];
    if (request->input && common->arguments[1])
        return cli_usage_error(common->command, "unexpected argument '%s'", common->arguments[1]);
    const char *conflict = find_conflict(request);
    if (conflict) return cli_usage_error(common->command, "%s", conflict);

    request->input_options.table.needs_utf8 = common->report_path;
    options->symmetric |= options->symmetry_weight > 0;
    complete_penalty(request, &options->w_penalty);
    complete_penalty(request, &options->h_penalty);
    covey_nmf_options unsaved = *options; /* the job names each k's checkpoint */
    unsaved.resume = false;
    if (covey_nmf_check_options(&unsaved) != COVEY_OK)
        return cli_usage_error(common->command, "%s", covey_error());
    common->files = (learner_files){.inputs = {request->input, request->transform},
                                    .starts = {request->start_w, request->start_h},
                                    .outputs = {"W.npy", "H.npy", "top.csv", "W.csv", "H.csv",
                                                "errors.csv", "nmf.checkpoint", "nmf.settings"},
                                    .folder = request->folder};
    return CLI_OK;
}

int cli_nmf(int argc, const char **argv) {
    static const char usage[] =
        "INPUT -k K -o DIR [OPTION...]\n"
        "Factors INPUT (npy, npz, Matrix Market, 10x folder, CSV, LIBSVM, UCI or IDX) as W H.\n"
        "Example: covey nmf counts.csv -k 8 -o factors\n";
    nmf_request request = {.options = covey_nmf_defaults(1), .top = 10};
    learner_init(&request.learner, argv[0]);
    int status =
        learner_read_flags(&request.learner, nmf_request_table, &request, usage, argc, argv);
    if (status == CLI_OK) status = complete(&request);
    if (status == CLI_OK) status = learner_run(&request.learner, nmf_job, &request);
    learner_free(&request.learner);
    return status;
}
