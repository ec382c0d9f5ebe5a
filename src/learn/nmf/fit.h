/* One call of covey_nmf_fit or covey_nmf_transform. */
#ifndef COVEY_NMF_FIT_H
#define COVEY_NMF_FIT_H

#include "learn/nmf/engine.h"

enum { GUESSING_SWEEPS = 3 /* before pivoting */ };

/* A refit drops a component only well below where the iterations left it alone, and a transform,
 * whose units differ, only well below that. */
#define DEAD_IN_REFIT 1e-24
#define DEAD_IN_TRANSFORM 1e-30

typedef struct fit {
    engine engine;
    stopwatch watch;
    const covey_nmf_options *options;
    covey_nmf_result *result; /* holds the finished runs, and the best one's factors */
    bool fixed_h;
    bool loose; /* W was refitted to components so nearly dependent that rounding can sway it */
    double saved_at; /* the time of the last checkpoint */
} fit;

/* Iterates from the engine's factors, which have had run->iterations already, and completes `run`.
 */
covey_status solve(fit *f, covey_nmf_run *run);

/* Makes W the best for H under the options' loss, and gives `run` its passes and how they ended. */
covey_status refit_w(fit *f, covey_nmf_run *run);

/* Gives rank 0 the engine's factors, in arrays that this allocates unless `values` is set already.
 * With `tidy`, each component's scale is shared evenly between W and H where that is free. */
covey_status collect_factors(fit *f, bool tidy, covey_matrix *w, covey_matrix *h);
covey_status alloc_factors(const fit *f, covey_matrix *w, covey_matrix *h);
void free_factors(covey_matrix *w, covey_matrix *h);

/* Whether the values that this rank has of it are finite, and none is negative. */
bool is_sound_factor(const covey_matrix *factor);

/* Saves the finished runs and, if `iterations` is not 0, the one under way. */
covey_status checkpoint_save(fit *f, int iterations);

/* Restores the finished runs. If one was under way, gives its iterations, and on rank 0 its
 * factors. */
covey_status checkpoint_load(fit *f, int *iterations, covey_matrix *w, covey_matrix *h);

/* The solver, penalties and precision of the job that left a checkpoint. */
covey_status checkpoint_settings(const char *path, covey_nmf_options *options,
                                 covey_nmf_input_options *input_options);

/* The contents of nmf.settings. */
void settings_write(FILE *out, const covey_nmf_result *result);

#endif
