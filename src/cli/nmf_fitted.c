/* A transform takes its loss, penalties and precision from the fit that made its H. */
#include "cli/nmf.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

/* The fit's folder, whether that or its H was named. False for an H of the user's own. */
static bool find_folder(const char *path, char folder[PATH_MAX]) {
    struct stat status;
    snprintf(folder, PATH_MAX, "%s", path);
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) return true;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    snprintf(folder, PATH_MAX, "%.*s.", (int)(name - path), path);
    char top[PATH_MAX + 16];
    snprintf(top, sizeof top, "%s/top.csv", folder);
    return (!strcmp(name, "H.npy") || !strcmp(name, "H.csv")) && stat(top, &status) == 0;
}

static int solver_in_summary(const char *path, const covey_matrix *h) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > 1 << 24) return -1;
    json_t *summary = json_load_file(path, 0, NULL), *breakdown;
    json_int_t k, columns;
    const char *name;
    int found = -1;
    if (!json_unpack(summary, "{sI sI ss so}", "k", &k, "columns", &columns, "solver", &name,
                     "breakdown", &breakdown) &&
        (size_t)k == h->rows && (size_t)columns == h->columns)
        for (int solver = 0; covey_nmf_solver_name(solver); solver++)
            if (!strcmp(name, covey_nmf_solver_name(solver))) found = solver;
    json_decref(summary);
    return found;
}

/* The solver that all summaries in the folder, of fits of this shape, agree on; or -1. */
static int solver_in_summaries(const char *folder, const covey_matrix *h) {
    DIR *entries = opendir(folder);
    int found = -1;
    bool agree = true;
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        const char *ending = strrchr(entry->d_name, '.');
        if (!ending || strcmp(ending, ".json") != 0) continue;
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, entry->d_name);
        int solver = solver_in_summary(path, h);
        if (solver < 0) continue;
        agree &= found < 0 || found == solver;
        found = solver;
    }
    if (entries) closedir(entries);
    return agree ? found : -1;
}

static void keep_typed_penalty(const nmf_request *request, nmf_method *method) {
    const learner *common = &request->learner;
    const covey_nmf_penalty *typed = &request->options.w_penalty, *both = &request->both;
    covey_nmf_penalty *penalty = &method->w_penalty;
    if (learner_given(common, &typed->l1) || learner_given(common, &both->l1))
        penalty->l1 = typed->l1;
    if (learner_given(common, &typed->l2) || learner_given(common, &both->l2))
        penalty->l2 = typed->l2;
    if (learner_given(common, &typed->squared_l1) || learner_given(common, &both->squared_l1))
        penalty->squared_l1 = typed->squared_l1;
}

covey_status nmf_find_method(const nmf_request *request, const covey_matrix *h,
                             nmf_method *method) {
    const learner *common = &request->learner;
    covey_nmf_options options = request->options;
    covey_nmf_input_options input = request->input_options;
    const bool names_solver = learner_given(common, &request->options.solver);
    char folder[PATH_MAX];
    bool recorded = true;
    if (find_folder(request->transform, folder))
        COVEY_TRY(covey_nmf_read_settings(folder, &options, &input, &recorded));
    if (!recorded && !names_solver) {
        int solver = solver_in_summaries(folder, h);
        if (solver >= 0) options.solver = (covey_nmf_solver)solver;
        fprintf(stderr, "%s: warning: the fit's %s not recorded; %s\n", common->command,
                solver < 0 ? "loss and penalties are" : "penalties are",
                solver < 0 ? "give its --solver, and its penalties if it had any"
                           : "give them if it had any");
    }
    *method = (nmf_method){options.solver, options.w_penalty, input.double_precision};
    if (names_solver) method->solver = request->options.solver;
    if (learner_given(common, &request->input_options.double_precision))
        method->double_precision = request->input_options.double_precision;
    keep_typed_penalty(request, method);
    return COVEY_OK;
}
