/* Nonnegative matrix factorisation: A (rows by columns) is about W (rows by k) times H (k by
 * columns). Link with libcovey-learn; docs/nmf.md has the methods.
 *
 * In a collective call every rank gives the same options. When one rank meets bad data, all return
 * its status and message. Factors go in and out on rank 0. */
#ifndef COVEY_NMF_H
#define COVEY_NMF_H

#include <covey/data.h>
#include <covey/timing.h>
#include <signal.h>

enum { COVEY_NMF_MAX_K = 2048, COVEY_NMF_MAX_RESTARTS = 10000 };

/* One rank's block of a checked matrix. It serves any number of fits. */
typedef struct covey_nmf_input covey_nmf_input;

/* All zeros, or NULL, gives the defaults. */
typedef struct covey_nmf_input_options {
    bool double_precision;       /* compute in f64; otherwise in f32 */
    int grid_rows, grid_columns; /* of ranks; 0 picks the grid that moves the fewest words */
    covey_table_options table;
    /* On rank 0, the columns of an earlier matrix, or NULL. LIBSVM and long tables leave empty
     * columns out, and are then read with these. */
    const covey_names *columns;
} covey_nmf_input_options;

/* Collective. Each rank keeps only its own block of the file. */
COVEY_API covey_status covey_nmf_read(covey_group *group, const char *path,
                                      const covey_nmf_input_options *options,
                                      covey_nmf_input **input);

/* Collective. Each rank gives the whole matrix. A dense one is used in place, and must outlive the
 * input. */
COVEY_API covey_status covey_nmf_wrap(covey_group *group, const covey_matrix *matrix,
                                      const covey_nmf_input_options *options,
                                      covey_nmf_input **input);

/* Each rank frees its own, before its group. NULL is allowed. */
COVEY_API void covey_nmf_input_free(covey_nmf_input *input);

typedef struct covey_nmf_input_info {
    size_t rows, columns, entries; /* entries: those stored */
    double norm;                   /* ||A||, the root of the sum of squares */
    bool sparse;
    int grid_rows, grid_columns;
    const covey_names *row_names, *column_names; /* empty except on rank 0 */
    const char *columns_taken; /* of a table: which were names and which values; otherwise "" */
} covey_nmf_input_info;

/* The names belong to the input. */
COVEY_API covey_nmf_input_info covey_nmf_describe(const covey_nmf_input *input);

typedef enum covey_nmf_solver {
    COVEY_NMF_HALS,       /* with inner sweeps and extrapolation */
    COVEY_NMF_HALS_PLAIN, /* one sweep and no extrapolation */
    COVEY_NMF_MU,         /* multiplicative updates */
    COVEY_NMF_MU_KL,      /* the same, for the Kullback-Leibler divergence */
    COVEY_NMF_BPP,        /* exact alternating least squares, by block principal pivoting */
    COVEY_NMF_ADMM
} covey_nmf_solver;

typedef enum covey_nmf_start {
    COVEY_NMF_START_AUTO,
    COVEY_NMF_START_RANDOM,
    COVEY_NMF_START_NNDSVD,
    COVEY_NMF_START_NNDSVDA, /* NNDSVD with its zeros set to mean(A) / sqrt(max(A)) */
    COVEY_NMF_START_NNDSVDAR /* NNDSVD with its zeros set to small random values */
} covey_nmf_start;

typedef enum covey_nmf_stop {
    COVEY_NMF_STOP_TOLERANCE,
    COVEY_NMF_STOP_TARGET,
    COVEY_NMF_STOP_ITERATIONS,
    COVEY_NMF_STOP_INTERRUPTED
} covey_nmf_stop;

/* Names as the command spells them; NULL for a value past the last. */
COVEY_API const char *covey_nmf_solver_name(int solver);
COVEY_API const char *covey_nmf_start_name(int start);
COVEY_API const char *covey_nmf_stop_name(int stop);

/* The objective is ||A - WH||^2 / 2 plus, for W,
 *     columns * (l1 * sum(W) + l2 * ||W||^2 / 2) + squared_l1 * (sum of squared row sums) / 2
 * and the same for H with rows and columns exchanged. */
typedef struct covey_nmf_penalty {
    double l1, l2;     /* scikit-learn's alpha * l1_ratio and alpha * (1 - l1_ratio) */
    double squared_l1; /* what PLANC calls L1 */
} covey_nmf_penalty;

typedef struct covey_nmf_progress {
    int restart, iteration;
    double relative_error;
} covey_nmf_progress;

typedef struct covey_nmf_options {
    int k;
    covey_nmf_solver solver;
    covey_nmf_penalty w_penalty, h_penalty;
    bool symmetric;         /* H is W's transpose; A must be symmetric */
    double symmetry_weight; /* of ||W - H'||^2 / 2; 0 picks one from the matrix */

    covey_nmf_start start;
    uint64_t seed;
    int restarts; /* runs to make; run r > 0 starts at random from seed + r */
    /* The caller's own start, dense, read on rank 0. Either may be NULL. */
    const covey_matrix *start_w, *start_h;

    int max_iterations;
    double tolerance; /* stop when 10 iterations lower the objective's root by under this share */
    double target_error; /* stop at this relative error. 0 turns either test off. */

    const char *checkpoint; /* a file that rank 0 keeps the run's state in, or NULL */
    double checkpoint_seconds;
    bool resume;           /* from that file, if it exists */
    bool final_checkpoint; /* also save the result, so that resuming gives it at once */

    /* Once it is nonzero on any rank, the fit ends with the best factors so far. */
    const volatile sig_atomic_t *interrupt;
    /* Called on rank 0 whenever the error is known. */
    void (*progress)(const covey_nmf_progress *progress, void *context);
    void *context;

    /* Whether a run ends with the W that covey_nmf_transform gives for its H. COVEY_DETECT means
     * yes unless `tolerance` is 0. A symmetric or interrupted run never does. */
    covey_choice refit;
} covey_nmf_options;

/* The command's defaults, without a checkpoint file. */
COVEY_API covey_nmf_options covey_nmf_defaults(int k);

/* Refuses what no matrix could be fitted with. Not collective. */
COVEY_API covey_status covey_nmf_check_options(const covey_nmf_options *options);

/* Seconds, over ranks. No two of the last eight overlap; `compute` is gram + multiply + nnls, and
 * `communication` is allgather + allreduce + reduce_scatter. */
typedef struct covey_nmf_breakdown {
    covey_spread total, compute, communication;
    covey_spread allgather, allreduce, reduce_scatter;
    covey_spread gram, multiply, nnls;
    covey_spread error_compute, error_communication;
} covey_nmf_breakdown;

typedef struct covey_nmf_run {
    double relative_error; /* ||A - WH|| / ||A||, computed from the factors; 0 if A is zero */
    double objective;      /* what the solver lowers, penalties included */
    int iterations;
    covey_nmf_stop stop;
} covey_nmf_run;

typedef struct covey_nmf_result {
    covey_matrix w, h; /* packed COVEY_DENSE_ROWS; `values` is NULL except on rank 0 */
    covey_nmf_run *runs;
    int run_count;
    int best; /* the run with the lowest objective, whose factors these are */
    covey_nmf_breakdown seconds;
    covey_nmf_solver solver; /* these three as in the options, for covey_nmf_write */
    covey_nmf_penalty w_penalty, h_penalty;
} covey_nmf_result;

/* Collective on the input's group. An interrupted fit returns COVEY_OK, and its run says so. */
COVEY_API covey_status covey_nmf_fit(covey_nmf_input *input, const covey_nmf_options *options,
                                     covey_nmf_result *result);

/* Collective. Finds the best W for the input's rows, with H fixed at options->start_h, under the
 * solver's loss and W's penalty. Starts and stopping rules do not apply. */
COVEY_API covey_status covey_nmf_transform(covey_nmf_input *input, const covey_nmf_options *options,
                                           covey_nmf_result *result);

/* Each rank frees what its result holds, which zeroes it. That is harmless after an error. */
COVEY_API void covey_nmf_result_free(covey_nmf_result *result);

/* On rank 0: adds W.npy, H.npy, nmf.settings and top.csv (each component's `top` largest rows and
 * columns) in `folder` to the outputs, and W.csv and H.csv if the input has names. */
COVEY_API covey_status covey_nmf_write(const covey_nmf_input *input, const covey_nmf_result *result,
                                       size_t top, const char *folder, covey_outputs *outputs);

/* Sets the solver, the penalties and the precision to those of the fit that wrote `folder`, for a
 * transform. If it records none, *found is false and nothing changes. */
COVEY_API covey_status covey_nmf_read_settings(const char *folder, covey_nmf_options *options,
                                               covey_nmf_input_options *input_options, bool *found);

/* On rank 0: for each component t, the indices of its largest positive entries in W (`rows`) or in
 * H, largest first. There are counts[t] of them, at most `most`, from indices[t * most] on. */
COVEY_API covey_status covey_nmf_top(const covey_nmf_result *result, bool rows, size_t most,
                                     size_t *indices, size_t *counts);

#endif
