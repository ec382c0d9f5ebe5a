/* covey rate: rate.c reads the options, rate_job.c does the work, and rate_report.c presents it. */
#ifndef COVEY_CLI_RATE_H
#define COVEY_CLI_RATE_H

#include "cli/learner.h"
#include "learn/rate/options.h"

typedef struct rate_request {
    learner learner;
    const char *input; /* the first of the learner's arguments */
    size_t input_count;
    const char *ratings, *curves, *priors, *fixtures, *predictions, *save, *from;
    covey_rate_format format;
    covey_rate_options options;
    int top;
    bool no_home;
} rate_request;

covey_status rate_job(covey_group *group, void *request);

/* What rank 0 has read and worked out. */
typedef struct rate_findings {
    covey_rate_games *games, *fixtures; /* either may be NULL */
    covey_rate_result earlier, result;
    covey_rate_forecast *forecasts;
    covey_rate_side_forecast *sides; /* instead, if any fixture is a race */
    covey_rate_score score;
} rate_findings;

/* Of the games that were read; all zeros without a file. */
covey_rate_games_info rate_new_games(const rate_findings *found);

void rate_write_predictions(const rate_findings *found, FILE *out);
void rate_report(const rate_request *request, const rate_findings *found);
covey_status rate_draw(FILE *out, const covey_rate_result *result);
json_t *rate_summary(const rate_request *request, const rate_findings *found);

#endif
