/* Hashed linear models, with Vowpal Wabbit's files, hashing and updates. Link with libcovey-learn.
 * docs/linear.md explains the methods. */
#ifndef COVEY_LINEAR_H
#define COVEY_LINEAR_H

#include <covey/data.h>
#include <signal.h>

enum {
    COVEY_LINEAR_MAX_BITS = 31,
    COVEY_LINEAR_MAX_CLASSES = 1 << 20,
    COVEY_LINEAR_MAX_INTERACTIONS = 1024,
    COVEY_LINEAR_MAX_ORDER = 7,          /* groups in one interaction */
    COVEY_LINEAR_MAX_NGRAM = 16,         /* and skips */
    COVEY_LINEAR_MAX_FEATURES = 1 << 25, /* of one example, with its n-grams and interactions */
    COVEY_LINEAR_MAX_HISTORY = 100
};

typedef enum covey_linear_loss {
    COVEY_LINEAR_SQUARED,
    COVEY_LINEAR_LOGISTIC,
    COVEY_LINEAR_HINGE,
    COVEY_LINEAR_QUANTILE,
    COVEY_LINEAR_POISSON,
    COVEY_LINEAR_CLASSIC, /* squared, without the invariant update */
    COVEY_LINEAR_EXPECTILE
} covey_linear_loss;

/* What turns a score into a written prediction: nothing, 1 / (1 + exp(-s)), twice that less 1, or
 * exp(s). */
typedef enum covey_linear_link {
    COVEY_LINEAR_IDENTITY,
    COVEY_LINEAR_SIGMOID,
    COVEY_LINEAR_GLF1,
    COVEY_LINEAR_EXPONENTIAL
} covey_linear_link;

/* The online update: gradient descent, FTRL-Proximal, or one of two that need no learning rate. */
typedef enum covey_linear_update {
    COVEY_LINEAR_GRADIENT,
    COVEY_LINEAR_FTRL,
    COVEY_LINEAR_PISTOL,
    COVEY_LINEAR_COIN
} covey_linear_update;

typedef enum covey_linear_format {
    COVEY_LINEAR_DETECT,
    COVEY_LINEAR_VW,
    COVEY_LINEAR_LIBSVM,
    COVEY_LINEAR_TABLE /* CSV and the like */
} covey_linear_format;

/* vw's name for each value; NULL past the last. */
COVEY_API const char *covey_linear_loss_name(int loss);
COVEY_API const char *covey_linear_link_name(int link);
COVEY_API const char *covey_linear_format_name(int format);

/* How an example's features find their weights; fixed for a model's life. A group is the first
 * byte of a namespace's name, or ' ' for the default namespace and for a matrix. */
typedef struct covey_linear_features {
    uint32_t bits;    /* the table has 2^bits slots */
    uint32_t classes; /* 0 for one score, or 2 and more for a score each */
    uint32_t hash_seed;
    uint32_t hash_all;                            /* not 0: names that are numbers are hashed too */
    uint32_t no_constant;                         /* not 0: there is no intercept */
    uint8_t ignored[256], ngram[256], skips[256]; /* by group */
    uint32_t interaction_count;
    char interactions[COVEY_LINEAR_MAX_INTERACTIONS][COVEY_LINEAR_MAX_ORDER + 1]; /* ':' is any */
    uint8_t ignored_linear[256]; /* by group: its features count only in interactions */

    /* The library sets these three. */
    uint32_t indexed;          /* the bits were fitted to the indices; see `fit_indices` */
    uint32_t last_constant;    /* the intercept has the last slot, out of the indices' way */
    uint32_t dash_is_category; /* "x:-" is no missing value, as in models of format version 1 */
} covey_linear_features;

/* What a model remembers of its task. Further training may change it. */
typedef struct covey_linear_task {
    covey_linear_loss loss;
    covey_linear_link link;
    double quantile_tau; /* or the expectile loss's share for a prediction that is too high */
    bool adaptive, normalized, invariant; /* of gradient descent; with none it is plain SGD */
    bool binary;                          /* predict -1 or 1, and report the error rate */
    bool softmax; /* with classes and logistic loss: one model of all, not one against all */
    covey_linear_update update;
    /* Scores are clamped to these. NaN, or 0 for both, leaves that to the labels seen online. */
    double min_prediction, max_prediction;
} covey_linear_task;

typedef struct covey_linear_spec {
    covey_linear_features features;
    covey_linear_task task;
} covey_linear_spec;

/* vw's defaults: 18 bits, squared loss, and the adaptive, normalised, invariant update. */
COVEY_API void covey_linear_default_spec(covey_linear_spec *spec);

/* Adds an interaction such as "ab" or "a::". */
COVEY_API covey_status covey_linear_add_interaction(covey_linear_spec *spec, const char *groups);

/* Enough bits to give each column of a matrix, and the intercept, a slot of its own. Column j has
 * slot j, as LIBSVM's index j does by default; if that is the intercept's, it has the last. */
COVEY_API uint32_t covey_linear_bits_for(size_t columns, uint32_t classes);

typedef struct covey_linear covey_linear;

/* All weights are 0. The table takes memory only as it is touched. */
COVEY_API covey_status covey_linear_create(const covey_linear_spec *spec, covey_linear **model);

/* NULL is allowed. */
COVEY_API void covey_linear_free(covey_linear *model);

/* The spec belongs to the model. A task that is refused leaves it as it was. One with another
 * update keeps the weights, and forgets the rates. */
COVEY_API const covey_linear_spec *covey_linear_get_spec(const covey_linear *model);
COVEY_API covey_status covey_linear_set_task(covey_linear *model, const covey_linear_task *task);

/* Gives each class a name, which then stands for it in text and in predictions, and is saved with
 * the model. There is one distinct name for each class, in order; they are copied. */
COVEY_API covey_status covey_linear_name_classes(covey_linear *model, const char *const *names);

/* The name belongs to the model. NULL past the last class, or if the classes have no names. */
COVEY_API const char *covey_linear_class_name(const covey_linear *model, size_t index);

/* Whether the model was learned from a table, and so reads only tables. */
COVEY_API bool covey_linear_has_columns(const covey_linear *model);

/* Examples come from exactly one of files, text or a matrix. */
typedef struct covey_linear_data {
    const char *const *paths; /* vw or LIBSVM text, or tables; "-" is standard input */
    size_t path_count;
    const char *text; /* the same in memory */
    size_t text_bytes;
    covey_linear_format format;
    bool skip_bad_lines;
    const char *cache;  /* a file that keeps the parsed `paths` for later runs, or NULL */
    bool rebuild_cache; /* even if it is current */

    const covey_matrix *matrix; /* a row is an example; dense or COVEY_SPARSE_ROWS */
    const double *labels;       /* by row; NULL or NaN for none. Classes count from 0. */
    const double *importances;  /* by row; NULL for ones */

    /* For tables. A new model takes its columns from the first, and its classes too if the labels
     * are words; later runs find those columns by title. `ignored_columns` takes the place of the
     * features' `ignored`. */
    const char *label_column, *weight_column;       /* a title, or a number from 1 */
    const char *category_columns, *ignored_columns; /* lists of those, as in "zip,4-6" */
    covey_table_options table;
} covey_linear_data;

typedef enum covey_linear_method {
    COVEY_LINEAR_ONLINE,
    COVEY_LINEAR_LBFGS,
    COVEY_LINEAR_HYBRID, /* one online pass without penalties, then L-BFGS */
    COVEY_LINEAR_TEST,   /* predict and report the loss; the model is left alone */
    COVEY_LINEAR_AUTO    /* L-BFGS for a new model of a table, unless an option is for online
                            learning; else online */
} covey_linear_method;

/* One line of progress: by default after 1, 2, 4, ... examples, or after a step of L-BFGS. */
typedef struct covey_linear_progress {
    int pass;
    double loss; /* the mean so far; for L-BFGS, the objective per example */
    double recent_loss;
    uint64_t examples; /* 0 for L-BFGS, which sets nothing below but holdout_loss */
    double weight;     /* the sum of importances */
    double label;      /* of the latest example; NaN for none */
    double prediction;
    uint64_t features;
    double holdout_loss; /* NaN without holdout */
} covey_linear_progress;

typedef enum covey_linear_spread {
    COVEY_LINEAR_EVEN,
    COVEY_LINEAR_UNIFORM, /* from -0.5 to 0.5 */
    COVEY_LINEAR_NORMAL,
    COVEY_LINEAR_TRUNCATED_NORMAL /* within two standard deviations */
} covey_linear_spread;

/* What a model starts from, if it has not yet learned online. Only slots that hold nothing change.
 */
typedef struct covey_linear_start {
    double weight, constant;    /* every weight; and the intercept, if not 0 */
    covey_linear_spread spread; /* random weights, unless `weight` is given */
    uint64_t seed;              /* of uniform ones; normal ones follow from their slots, as in vw */
    double examples; /* vw's initial_t: the rate falls as if this many had been learned from */
} covey_linear_start;

typedef struct covey_linear_class_weight {
    double label, factor; /* named classes count from 1 */
    const char *name;     /* not NULL: the label as it is written, in the place of `label` */
} covey_linear_class_weight;

typedef struct covey_linear_options {
    covey_linear_method method;
    int passes;            /* for L-BFGS, the most evaluations */
    double learning_rate;  /* 0: 0.5 if the update is adaptive and normalised, else 10 */
    double power_t, decay; /* the rate is multiplied by `decay` after each pass */
    double l1, l2;         /* online, per example; L-BFGS adds l2 / 2 |w|^2 to the summed loss */
    bool fold_penalties;   /* settle them after each pass, as vw's --predict_only_model does */
    bool undoable; /* for covey_linear_undo; needs one online pass, and `average` COVEY_NO */

    uint64_t holdout_period; /* with several passes, every such example is held out; 0: none */
    uint64_t holdout_after;  /* not 0: instead, all that follow this many, in one pass too */
    int early_terminate;     /* passes without a better holdout loss; 0: never stop */

    bool free_constant; /* L-BFGS leaves the intercepts out of the penalty */
    int history;        /* of L-BFGS */
    double termination; /* L-BFGS stops after three steps with less relative gain */

    /* Each rank learns on a shard, and the models are averaged after each pass. COVEY_DETECT does
     * so between hosts. Otherwise ranks only parse, and rank 0 learns in the data's order. */
    covey_choice average;
    size_t memory_bytes; /* for a rank's parsed examples, before the disk is used; 0: choose */

    /* Written by each rank that learns, in vw's formats. Any may be NULL. */
    FILE *predictions, *raw_predictions, *audit;
    bool probabilities;
    bool keep_names; /* for covey_linear_write_readable; the same on all ranks, as is `audit` !=
                        NULL */

    void (*progress)(const covey_linear_progress *progress, void *context); /* on rank 0 */
    void *context;
    const volatile sig_atomic_t *interrupt; /* once not 0, the run fails with COVEY_ERR_ABORTED */

    /* Online progress comes each time that the summed importance has grown by this step, or else by
     * this factor. With neither, each time that the number of examples has doubled. */
    double progress_step, progress_factor;
    bool class_scores; /* predict each class's score */
    covey_linear_start start;
    double ftrl_alpha, ftrl_beta; /* of the updates but gradient descent; NaN for vw's default */

    /* Factors for the importance of the examples that are learned from; a label's last counts. */
    const covey_linear_class_weight *class_weights;
    size_t class_weight_count;

    /* L-BFGS adds bits to a new model until each LIBSVM index has a slot of its own, or fails. A
     * test of such a model passes over indices that it has no slot for. */
    bool fit_indices;

    /* On a table, the squared loss gives way to the logistic if the labels are classes or have two
     * values, and L-BFGS penalises a classifier whose `l2` is 0. These keep them as they are. */
    bool keep_loss, keep_l2;
} covey_linear_options;

/* vw's defaults, but for `termination` and COVEY_LINEAR_AUTO. */
COVEY_API covey_linear_options covey_linear_defaults(void);

/* Refuses what no data could be learned with. */
COVEY_API covey_status covey_linear_check(const covey_linear_spec *spec,
                                          const covey_linear_options *options);

/* Whether each rank of `group` would learn on a shard of its own. */
COVEY_API bool covey_linear_is_sharded(const covey_group *group,
                                       const covey_linear_options *options);

/* The same on every rank. Counts leave out held-out examples, and cover all online passes. */
typedef struct covey_linear_result {
    uint64_t examples, features, skipped_lines;
    double weight, labelled_weight, label_sum;
    double average_loss; /* progressive; or the best on the holdout; NaN without labels */
    double log_loss;     /* with probabilities; else NaN */
    double objective;    /* of L-BFGS, per unit of importance; else NaN */
    bool holdout, converged, cache_used;
    int passes, best_pass;
    uint64_t slots_exchanged; /* in one averaging, or in one sum of gradients */
    uint64_t largest_index;   /* in LIBSVM lines; 0 with hash_all; at most about 2^63 */
    double read_seconds, fit_seconds;
    char first_skipped[512], warning[512];  /* or "" */
    char columns[COVEY_COLUMNS_TEXT_BYTES]; /* what a table's were taken for; or "" */
    covey_linear_method method;             /* as used, so never COVEY_LINEAR_AUTO */
    double l2;                              /* as used */
} covey_linear_result;

/* Collective. Every rank gives a model of the same spec, and the same options. Training starts from
 * rank 0's weights and leaves its result there; if sharded, on every rank. After a failure the
 * weights are unspecified, until covey_linear_undo.
 *
 * Unless sharded, only rank 0's `data` is read. If sharded, all give the same paths and divide
 * them, or each gives its own text or matrix. */
COVEY_API covey_status covey_linear_run(covey_group *group, covey_linear *model,
                                        const covey_linear_data *data,
                                        const covey_linear_options *options,
                                        covey_linear_result *result);

/* Takes back the model's latest run, failed or not, if that was `undoable`. The cost follows the
 * run's data and not the table's size, which suits a stream of small batches. */
COVEY_API void covey_linear_undo(covey_linear *model);

/* Fills scores[row * outputs + class], where `outputs` is the number of classes, or 1. The scores
 * are not clamped to the labels' range. Any number of threads may call this at once. */
COVEY_API covey_status covey_linear_scores(const covey_linear *model, const covey_matrix *matrix,
                                           float *scores);

/* Fills weights[class * columns + column] and intercepts[class] for a matrix's columns. */
COVEY_API void covey_linear_coefficients(const covey_linear *model, size_t columns, double *weights,
                                         double *intercepts);

/* A model's file, or the same bytes in memory, which the caller frees with free(). A model saved
 * with `predict_only` is half the size, and further training starts with fresh rates. Bytes that
 * are damaged, or of another kind or a newer version, give COVEY_ERR_DATA. */
COVEY_API covey_status covey_linear_write(const covey_linear *model, bool predict_only, FILE *out);
COVEY_API covey_status covey_linear_encode(const covey_linear *model, bool predict_only,
                                           void **bytes, size_t *size);
COVEY_API covey_status covey_linear_read(const char *path, covey_linear **model);
COVEY_API covey_status covey_linear_decode(const void *bytes, size_t size, covey_linear **model);

/* vw's --readable_model; `with_names`, its --invert_hash, on rank 0 after a run with keep_names. */
COVEY_API covey_status covey_linear_write_readable(const covey_linear *model, bool predict_only,
                                                   bool with_names, FILE *out);

#endif
