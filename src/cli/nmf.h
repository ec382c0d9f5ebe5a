/* covey nmf: nmf.c reads the options, nmf_job.c does the work, and nmf_report.c presents it. */
#ifndef COVEY_CLI_NMF_H
#define COVEY_CLI_NMF_H

#include "cli/learner.h"
#include "learn/nmf/options.h"

typedef struct nmf_request {
    learner learner;
    const char *input, *folder;
    const char *start_w, *start_h, *transform;
    covey_nmf_input_options input_options;
    covey_nmf_options options;
    covey_nmf_penalty both;           /* for each factor that has none of its own */
    int ks[COVEY_NMF_MAX_K], k_count; /* none where a given factor implies k */
    int top;
} nmf_request;

covey_status nmf_job(covey_group *group, void *request);

typedef struct nmf_method {
    covey_nmf_solver solver;
    covey_nmf_penalty w_penalty;
    bool double_precision;
} nmf_method;

/* For rank 0 of a transform: what was typed, and otherwise what the fit of `h` used. */
covey_status nmf_find_method(const nmf_request *request, const covey_matrix *h, nmf_method *method);

/* What rank 0 keeps of the fits so far. Start from {0}. */
typedef struct nmf_report {
    json_t *runs;
    json_t *last_kept; /* one of `runs` */
    covey_nmf_breakdown seconds;
} nmf_report;

void nmf_report_input(const nmf_request *request, const covey_nmf_input *input, int ranks);
void nmf_report_fit(nmf_report *report, const nmf_request *request, const covey_nmf_input *input,
                    const covey_nmf_result *result);
void nmf_report_breakdown(const nmf_report *report, const nmf_request *request);
covey_status nmf_draw(FILE *out, const covey_nmf_input *input, const covey_nmf_result *result);
/* Whether this job has a table of runs, or must replace an earlier job's at `path`. */
bool nmf_needs_errors(const nmf_request *request, const char *path);
void nmf_write_errors(const nmf_report *report, FILE *out);
json_t *nmf_summary(const nmf_report *report, const nmf_request *request,
                    const covey_nmf_input *input);

#endif
