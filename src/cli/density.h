/* covey density: density.c reads the options, and density_job.c does the work. */
#ifndef COVEY_CLI_DENSITY_H
#define COVEY_CLI_DENSITY_H

#include "cli/learner.h"
#include "learn/density/options.h"

typedef struct density_request {
    learner learner;
    const char *model; /* to read; for a fit, the one to go on from */
    const char *output;
    covey_density_rows rows;
    covey_density_options options;
    double lambdas[COVEY_DENSITY_MAX_LAMBDAS];
    bool probabilities, densities;
} density_request;

covey_status density_draw(FILE *out, const covey_density *model);

covey_status density_fit_job(covey_group *group, void *request);
covey_status density_predict_job(covey_group *group, void *request);
covey_status density_export_job(covey_group *group, void *request);

#endif
