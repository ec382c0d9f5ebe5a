/* The one parallel loop that every solver, and the SVD behind NNDSVD, runs on. The scaled matrix
 * is about U V', where U is the factor along its long axis and V the one along its short axis. */
#ifndef COVEY_NMF_ENGINE_H
#define COVEY_NMF_ENGINE_H

#include "learn/nmf/walk.h"

#include <stdatomic.h>

typedef enum stage {
    STAGE_NONE,
    STAGE_ALLGATHER,
    STAGE_ALLREDUCE,
    STAGE_REDUCE_SCATTER,
    STAGE_GRAM,
    STAGE_MULTIPLY,
    STAGE_NNLS,
    STAGE_ERROR_COMPUTE,
    STAGE_ERROR_COMMUNICATION,
    STAGE_COUNT
} stage;

typedef struct stopwatch {
    covey_group *group;
    stage now;
    double since, seconds[STAGE_COUNT];
    covey_status status; /* of the group's phase timer */
} stopwatch;

/* Ends the present stage and starts the next, here and as a phase of the group. A NULL stopwatch
 * times nothing. */
void stopwatch_switch(stopwatch *watch, stage next);
covey_status stopwatch_gather(const stopwatch *watch, double total, covey_nmf_breakdown *breakdown);

typedef enum rule {
    RULE_KEEP, /* the factor is fixed */
    RULE_COPY, /* it becomes its right-hand side */

    RULE_HALS,
    RULE_PIVOTING, /* or only its first sweeps, on many nearly dependent components */
    RULE_EXACT,    /* pivoting in any case */
    RULE_MULTIPLICATIVE,
    RULE_KL,
    RULE_KL_MOMENTUM, /* for a factor that is updated alone */
    RULE_ADMM
} rule;

/* One factor. The ranks that hold the same share of its axis each own a part of those lines. */
typedef struct side {
    const axis *axis;
    double unit;               /* the user's factor times this is ours */
    covey_nmf_penalty penalty; /* in our units */
    rule rule;
    int repeats;

    size_t first, own;
    size_t *counts;  /* of reals that each rank of the axis's group owns */
    void *panels;    /* the own lines: the factor itself */
    void *previous;  /* the last update before extrapolation, or ADMM's dual variable */
    double *moments; /* the Gram matrix (k by k) and then the column sums, over all ranks */
    /* For all held lines: the factor, and the matrix times the other factor. U needs neither when
     * it has one owner, for then each strip is multiplied, updated and multiplied back at once. */
    void *lines, *sums;
    /* Owners that are threads keep one copy of the lines, which spares the cache and an allgather.
     * This counts them, so that a rank that fails frees nothing under the others; else NULL. */
    atomic_size_t *line_users;
    bool stale;  /* the panels are newer than the moments and the own lines */
    bool shared; /* the other owners' lines are up to date */
} side;

typedef struct engine {
    const covey_nmf_input *input;
    const nmf_kernels *kernels;
    stopwatch *watch;
    size_t k, width;
    side u, v;
    double symmetry_weight;
    double dead; /* the Gram entry below which a component says nothing about the other factor's */
    bool need_column_sums;
    walk walk;
    rule_args rule;
    void *strip_sums, *strip_lines, *panel, *partial_gram;
    double *square; /* 2k + 1 rows of k, for the rules */
    size_t rank;
    double least_pivot; /* both of the Gram matrix that was last prepared for pivoting */
    bool only_swept;    /* RULE_PIVOTING has met many nearly dependent components */
    size_t restless;    /* lines that RULE_KL_MOMENTUM has moved */
} engine;

covey_status engine_create(engine *e, const covey_nmf_input *input, size_t k);

/* Collective. Counts the factors' memory, before they are used. An engine that only projects needs
 * less than one that `solves`. */
covey_status engine_claim(engine *e, bool solves);
/* Frees what only further steps would need, to make room for the result. */
void engine_keep_only_factors(engine *e);
void engine_free(engine *e);

static inline side *engine_w(engine *e) { return e->u.axis->is_rows ? &e->u : &e->v; }
static inline side *engine_h(engine *e) { return e->u.axis->is_rows ? &e->v : &e->u; }

static inline bool is_for_divergence(const side *s) {
    return s->rule == RULE_KL || s->rule == RULE_KL_MOMENTUM;
}

static inline size_t side_panels(const side *s) { return divide_up(s->own, PANEL); }

/* The panel that starts at this own line. */
static inline void *panel_at(const engine *e, const void *panels, size_t line) {
    return real_at(e->kernels, panels, line * e->k);
}

static inline size_t side_bytes(const engine *e, const side *s) {
    return side_panels(s) * PANEL * e->k * e->kernels->size;
}

/* side.c. Those that return a status are collective. */

covey_status side_create(engine *e, side *s, const axis *along);
covey_status side_claim(const engine *e, side *s, bool solves);
covey_status side_pool_lines(engine *e, side *s);
void side_keep_only_factor(side *s);
void side_free(side *s);
void panels_to_lines(const engine *e, const void *panels, size_t count, void *lines);

/* Adds lines to the side's moments, and then completes them over all ranks. */
void side_add_moments(engine *e, side *s, const void *lines, size_t count);
covey_status side_reduce_moments(engine *e, side *s);

/* Brings the moments, and then the held lines too, up to date with the panels. */
covey_status side_refresh(engine *e, side *s);
covey_status side_share(engine *e, side *s);

/* The Gram matrix with every product formed in double. */
covey_status side_precise_gram(engine *e, const side *s, double *gram);

/* To and from the user's units and orientation, on rank 0. Each component is also multiplied by
 * its entry in `scales`, if that is not NULL. */
covey_status side_collect(engine *e, const side *s, const double *scales, void *values);
covey_status side_distribute(engine *e, side *s, const covey_matrix *matrix);

/* rules.c */

/* Sets up the rule that updates `s` against the other factor's moments. */
void rule_prepare(engine *e, const side *s, const side *other);
/* Updates `count` own lines from line `first`, which starts a panel, given their right-hand sides.
 */
void rule_apply(engine *e, side *s, size_t first, size_t count, const void *sums, void *lines);

/* step.c */

/* U's lines for the walk's present strip. */
const void *engine_strip_of_u(engine *e);

/* Updates U and then V. */
covey_status engine_step(engine *e);
/* Updates one of them. */
covey_status engine_update(engine *e, side *s);

/* Multiplies V by the matrix, to give what is asked for and no more. */
typedef enum projection {
    PROJECT_BACK, /* V becomes A'A V */
    PROJECT_GRAM, /* U's moments become those of A V */
    PROJECT_KEEP  /* U becomes A V */
} projection;

covey_status engine_project(engine *e, projection wanted);

/* error.c */

/* This rank's part of <A, U V'>, straight after a step. */
double engine_cross_term(engine *e);
/* ||A - U V'||^2 from the whole of that term. It includes the symmetry penalty. */
double engine_estimate(const engine *e, double cross_term);
/* Twice the factors' penalties. */
double engine_penalty(const engine *e);

/* Collective. Each makes a pass over the matrix. */
covey_status engine_squared_error(engine *e, double *error);
covey_status engine_divergence(engine *e, double *divergence);

/* start.c and nndsvd.c. Collective. */

/* Uniform in (low, high); a line's values depend on the seed and its global index alone. */
void random_panel(const engine *e, const side *s, size_t line, uint64_t seed, double low,
                  double high, void *panel);
void side_randomise(engine *e, side *s, uint64_t seed, double low, double high);
/* With `complete`, a factor that the options leave out is fitted to the one that they give. */
covey_status start_factors(engine *e, const covey_nmf_options *options, uint64_t seed,
                           bool complete);
covey_status start_nndsvd(engine *e, covey_nmf_start variant, uint64_t seed);

#endif
