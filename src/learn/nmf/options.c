#include <covey/nmf.h>
#include <math.h>

#define NAME_AT(index, ...)                                                                        \
    static const char *const names[] = {__VA_ARGS__};                                              \
    return (size_t)(index) < sizeof names / sizeof *names ? names[index] : NULL

const char *covey_nmf_solver_name(int solver) {
    NAME_AT(solver, "hals", "hals-plain", "mu", "mu-kl", "bpp", "admm");
}

const char *covey_nmf_start_name(int start) {
    NAME_AT(start, "auto", "random", "nndsvd", "nndsvda", "nndsvdar");
}

const char *covey_nmf_stop_name(int stop) {
    NAME_AT(stop, "tolerance", "target-error", "max-iter", "interrupted");
}

covey_nmf_options covey_nmf_defaults(int k) {
    return (covey_nmf_options){
        .k = k, .restarts = 1, .max_iterations = 500, .tolerance = 1e-4, .checkpoint_seconds = 60};
}

#define REQUIRE(condition, ...)                                                                    \
    if (!(condition)) return covey_set_error(COVEY_ERR_ARGUMENT, __VA_ARGS__)

covey_status covey_nmf_check_options(const covey_nmf_options *options) {
    const covey_nmf_penalty *w = &options->w_penalty, *h = &options->h_penalty;
    const struct {
        const char *name;
        double value;
    } amounts[] = {{"W's L1 penalty", w->l1},
                   {"H's L1 penalty", h->l1},
                   {"W's L2 penalty", w->l2},
                   {"H's L2 penalty", h->l2},
                   {"W's squared L1 penalty", w->squared_l1},
                   {"H's squared L1 penalty", h->squared_l1},
                   {"the symmetry weight", options->symmetry_weight},
                   {"the tolerance", options->tolerance},
                   {"the target error", options->target_error},
                   {"the time between checkpoints", options->checkpoint_seconds}};
    for (size_t i = 0; i < sizeof amounts / sizeof *amounts; i++)
        REQUIRE(amounts[i].value >= 0 && isfinite(amounts[i].value),
                "%s is %g; it must be finite and not negative", amounts[i].name, amounts[i].value);
    REQUIRE(options->k >= 1 && options->k <= COVEY_NMF_MAX_K, "k is %d; it must be 1 to %d",
            options->k, COVEY_NMF_MAX_K);
    REQUIRE(options->restarts >= 1 && options->restarts <= COVEY_NMF_MAX_RESTARTS,
            "the number of restarts is %d; it must be 1 to %d", options->restarts,
            COVEY_NMF_MAX_RESTARTS);
    REQUIRE(options->max_iterations >= 1, "the iteration limit must be at least 1");
    REQUIRE(covey_nmf_solver_name((int)options->solver), "there is no solver %d", options->solver);
    REQUIRE(covey_nmf_start_name((int)options->start), "there is no start %d", options->start);
    REQUIRE(!options->symmetric || options->solver != COVEY_NMF_MU_KL,
            "symmetric NMF has no Kullback-Leibler form");
    REQUIRE(!options->resume || options->checkpoint, "resuming needs a checkpoint file");
    return COVEY_OK;
}
