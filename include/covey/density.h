/* Density estimation and classification. Link with libcovey-learn.
 *
 * By default a model is a blend of Gaussian mixtures and an additive grid, chosen by validation.
 * With any option of grids, each class has a density f = sum of alpha_p phi_p on an adaptive sparse
 * grid, where (R + lambda I) alpha = b, R holds the integrals of phi_p phi_q, and b_p is the mean
 * of phi_p over the class's rows. In a collective call only rank 0's rows are read. The model does
 * not depend on the number of ranks. */
#ifndef COVEY_DENSITY_H
#define COVEY_DENSITY_H

#include <covey/data.h>
#include <stdint.h>

typedef struct covey_density covey_density;

enum {
    COVEY_DENSITY_MAX_FEATURES = 256,
    COVEY_DENSITY_MAX_CLASSES = 4096,
    COVEY_DENSITY_MAX_CATEGORIES = 4096, /* of one feature */
    COVEY_DENSITY_MAX_SAMPLE = 1 << 26,
    COVEY_DENSITY_MAX_LEVEL = 30,
    COVEY_DENSITY_MAX_LAMBDAS = 64
};

typedef enum covey_density_method {
    /* Grids if a basis, level, scale, normalise, lambda, loss or refinement is set; else a blend.
     */
    COVEY_DENSITY_AUTO_METHOD,
    COVEY_DENSITY_BLEND,
    COVEY_DENSITY_GRID
} covey_density_method;

typedef enum covey_density_basis {
    COVEY_DENSITY_HAT,       /* 0 on the boundary */
    COVEY_DENSITY_MODIFIED,  /* extends linearly to the boundary */
    COVEY_DENSITY_AUTO_BASIS /* hats for up to 20 features */
} covey_density_basis;

/* How features come into the unit cube. */
typedef enum covey_density_scale {
    COVEY_DENSITY_UNSCALED,  /* they lie there */
    COVEY_DENSITY_MINMAX,    /* linearly, from their ranges */
    COVEY_DENSITY_QUANTILE,  /* by their quantiles, which spreads their values evenly */
    COVEY_DENSITY_AUTO_SCALE /* by quantiles where a feature is skewed or has a long tail */
} covey_density_scale;

typedef enum covey_density_score {
    COVEY_DENSITY_SURPLUS,
    COVEY_DENSITY_DATA_BASED,
    COVEY_DENSITY_ZERO_CROSSING
} covey_density_score;

/* When a step of refinement is taken. */
typedef enum covey_density_trigger {
    COVEY_DENSITY_AFTER_PASS,
    COVEY_DENSITY_PERIODIC,
    COVEY_DENSITY_CONVERGENCE
} covey_density_trigger;

typedef enum covey_density_loss {
    COVEY_DENSITY_ERROR_RATE, /* with one class, COVEY_DENSITY_L2 stands in */
    COVEY_DENSITY_L2
} covey_density_loss;

typedef struct covey_density_refinement {
    int steps;
    int points;       /* per step and class, how many get their children */
    double threshold; /* the least score that is refined */
    covey_density_score score;
    bool level_penalty; /* multiply scores by 2^-(sum of levels) */
    int coarsen;        /* per step and class, how many leaves may go */
    double coarsen_threshold;

    covey_density_trigger trigger;
    size_t period;      /* periodic: rows between steps */
    int window;         /* convergence: batches whose errors are compared */
    double convergence; /* a fall in error below this has converged */
    bool single_pass;   /* new points learn from later rows only */
} covey_density_refinement;

typedef struct covey_density_progress {
    int rank, step;
    size_t batch, batches; /* within the pass */
} covey_density_progress;

typedef struct covey_density_options {
    /* A model that learns more keeps its own settings of these five. */
    covey_density_basis basis;
    int level; /* of the regular grid to start from; 0 suits it to the data */
    covey_density_scale scale;
    /* Whether to weigh each class by its share of the rows, and to divide each density by its
     * integral. COVEY_DETECT does the first for a blend, and for grids of up to 8 features; it does
     * the second for grids of more, and without labels. With priors given, it leaves classes
     * unnormalised. */
    covey_choice priors, normalise;

    /* One lambda is used as it is, and several are cross-validated. With none, a new model tries a
     * range that suits its grid, and a model that learns more keeps its own. */
    const double *lambdas;
    int lambda_count, folds;
    covey_density_loss loss;

    covey_density_refinement refine;
    size_t batch;      /* rows */
    double forgetting; /* each batch shrinks the earlier ones' weight by this share, 0 to 1 */

    const char *factor_path; /* the start grid's factor: read if it exists, and written if not */
    size_t cache_bytes;      /* a file whose rows need more is read again for each pass */

    /* Called on the rank that has just done a batch, or a blend's fold. Anything but COVEY_OK ends
     * the fit. */
    covey_status (*on_batch)(const covey_density_progress *progress, void *context);
    void *context;

    covey_density_method method; /* a model that learns more keeps its own */
    size_t sample;    /* the most rows that a blend learns from; 0 is 65,536, or 2^21 values */
    bool keep_sample; /* a stored blend holds those rows, and so goes on from them exactly */
} covey_density_options;

/* The command's defaults. */
COVEY_API covey_density_options covey_density_defaults(void);

/* Refuses what no rows could be fitted with. */
COVEY_API covey_status covey_density_check_options(const covey_density_options *options);

/* Rows in a file or in memory. */
typedef struct covey_density_rows {
    const char *path; /* CSV and the like, ARFF or npy, compressed or not */
    covey_table_options table;
    const char *label_column;    /* its title, or its number from 1; NULL is the last */
    const char *ignored_columns; /* titles or numbers, with commas between them */
    bool unlabelled;
    bool exact_labels; /* take them as spelt, so that NA, Yes, yes, 1 and 01 are five */

    /* Without a path. Labels may be any numbers, or index `label_names`; NULL means unlabelled. */
    covey_matrix features; /* dense */
    const int32_t *labels;
    const char *const *label_names;
    size_t label_name_count;

    /* A blend takes missing values, which in memory are NaN, and categories. Those are a file's
     * columns of words, and the features that are named here. Either may be NULL. */
    const char *category_columns; /* of a file, as `ignored_columns` */
    const bool *categorical;      /* by feature, without a path */
} covey_density_rows;

typedef struct covey_density_result {
    size_t rows, rows_outside; /* the latter lay outside the model's box, and were moved onto it */
    size_t ignored_columns;    /* of names, ids or totals, and those that were to be ignored */
    int steps;                 /* of refinement that changed a grid */
    size_t stale_batches;      /* summed on an older grid, and completed on the new one */
    bool factor_was_stored;
    int lambda_count; /* 0 without cross-validation */
    double lambdas[COVEY_DENSITY_MAX_LAMBDAS], losses[COVEY_DENSITY_MAX_LAMBDAS];
    double read_seconds, fit_seconds;
    size_t sample_rows;                           /* of a blend */
    char columns_taken[COVEY_COLUMNS_TEXT_BYTES]; /* of a file, as in "label: y; values: a, b" */
    size_t rows_unlabelled; /* of a file; they are left out, and are not among `rows` */
    bool absorbed;          /* the earlier blend took in the rows, and was not fitted anew */
} covey_density_result;

/* Collective; every rank gets the model and the result, which may be NULL. With rank 0's `earlier`,
 * the new model goes on from that one, which is left as it is. Only rank 0's copy of a blend has
 * the sample. */
COVEY_API covey_status covey_density_fit(covey_group *group, const covey_density_rows *rows,
                                         const covey_density_options *options,
                                         const covey_density *earlier, covey_density **model,
                                         covey_density_result *result);

/* Each rank frees its own. NULL is allowed. */
COVEY_API void covey_density_free(covey_density *model);

/* Where predictions go. Any may be NULL. */
typedef struct covey_density_answers {
    int32_t *classes;      /* per row */
    double *probabilities; /* rows by classes */
    double *densities;     /* rows by classes, in the features' units; a grid's can be negative */
} covey_density_answers;

/* Collective, with a model on every rank and the answers on rank 0. With a NULL group the caller
 * works alone; any number of threads may do so on one model. */
COVEY_API covey_status covey_density_predict(covey_group *group, const covey_density *model,
                                             const covey_matrix *features,
                                             const covey_density_answers *answers);

typedef struct covey_density_table {
    FILE *out; /* NULL writes nothing */
    bool probabilities, densities;
} covey_density_table;

typedef struct covey_density_tally {
    size_t rows, labelled, correct;
    size_t unknown;     /* of the labelled rows, those of no class in the model */
    bool titles_differ; /* the file has none of the model's, so columns went by position */
    double read_seconds, predict_seconds;
    char columns_taken[COVEY_COLUMNS_TEXT_BYTES];
} covey_density_tally;

/* Collective. Predicts the file `rows->path` in batches, and writes CSV on rank 0. Columns are
 * matched by title where the file and the model have titles. Labels are optional. */
COVEY_API covey_status covey_density_predict_file(covey_group *group, const covey_density *model,
                                                  const covey_density_rows *rows,
                                                  const covey_density_table *table,
                                                  covey_density_tally *tally);

typedef struct covey_density_info {
    size_t features, classes;
    size_t quantile_features; /* how many are scaled by their quantiles */
    bool labelled, priors, normalised;
    covey_density_basis basis;
    int level;
    double lambda;
    const double *low, *width;   /* per feature: the box that maps to the unit cube */
    const char *const *titles;   /* of the features' columns and then the label's; "" for none */
    covey_density_method method; /* a blend has level 0, and its classes have no points */
    const bool *categorical;     /* per feature */
    size_t experts, kept_rows;   /* of a blend */
} covey_density_info;

/* One of a blend's experts. */
typedef struct covey_density_expert_info {
    const char *kind; /* "additive"; or the view of its mixtures: "plain", "bent" or "telling" */
    double weight;
    size_t components; /* of all classes */
    bool gives_density;
} covey_density_expert_info;

/* Classes are in the order of their labels: numbers first, then text. */
typedef struct covey_density_class_info {
    const char *label;
    size_t rows, points;
    double prior, integral;     /* the integral is that before normalising */
    const double *coefficients; /* per point */
} covey_density_class_info;

/* What these point to belongs to the model. A class or expert past the last gives all zeros. */
COVEY_API covey_density_info covey_density_describe(const covey_density *model);
COVEY_API covey_density_class_info covey_density_class(const covey_density *model, size_t index);
COVEY_API covey_density_expert_info covey_density_expert(const covey_density *model, size_t index);

/* Fills one level and one odd index per feature. The class and the point are not checked. */
COVEY_API void covey_density_point(const covey_density *model, size_t class_index, size_t point,
                                   int *levels, int *indices);

/* Writes each class's points, coefficients and densities as CSV. For a blend these are a regular
 * grid's, whose hats pass through its densities. */
COVEY_API covey_status covey_density_export(const covey_density *model, FILE *out);

/* The same bytes in memory, which the caller frees with free(), and in a file. Bytes that are
 * damaged, or of another kind or a newer version, give COVEY_ERR_DATA. */
COVEY_API covey_status covey_density_encode(const covey_density *model, void **bytes, size_t *size);
COVEY_API covey_status covey_density_decode(const void *bytes, size_t size, covey_density **model);
COVEY_API covey_status covey_density_write(const covey_density *model, FILE *out);
COVEY_API covey_status covey_density_load(const char *path, covey_density **model);

/* Collective. Gives every other rank a copy of rank 0's model, less a blend's sample. */
COVEY_API covey_status covey_density_share(covey_group *group, covey_density **model);

#endif
