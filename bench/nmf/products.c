/* An iteration's two products, A V and A'U, on one core: covey's kernels beside libraries'. Each
 * library gets its best strip height, so that it too may find the strip in cache the second time.
 */
#include <covey/covey.h>
#include <covey/nmf.h>
#include <dlfcn.h>
#include <libxsmm.h>
#include <math.h>
#include <stdlib.h>

enum { ROWS = 30000, COLUMNS = 784, MOST_K = 100, PASSES = 5 };

typedef void sgemm_fn(const char *, const char *, const int *, const int *, const int *,
                      const float *, const float *, const int *, const float *, const int *,
                      const float *, float *, const int *);

static float a[ROWS * COLUMNS], u[ROWS * MOST_K], v[COLUMNS * MOST_K], sums[COLUMNS * MOST_K];

/* In column-major terms: U' = V' A', and sums += A' U. A NULL `sgemm` means LIBXSMM. */
static double time_library(sgemm_fn *sgemm, int k, int height) {
    const int columns = COLUMNS, turn_b = LIBXSMM_GEMM_FLAG_TRANS_B;
    const float zero = 0, one = 1;
    libxsmm_smmfunction forward = NULL, back = NULL;
    if (!sgemm) {
        forward =
            libxsmm_smmdispatch(k, height, columns, &k, &columns, &k, &one, &zero, NULL, NULL);
        back = libxsmm_smmdispatch(columns, k, height, &columns, &k, &columns, &one, &one, &turn_b,
                                   NULL);
        if (!forward || !back) return INFINITY;
    }
    double best = INFINITY;
    for (int pass = 0; pass < PASSES; pass++) {
        double began = covey_seconds();
        for (size_t row = 0; row < ROWS; row += (size_t)height) {
            float *strip = a + row * COLUMNS, *lines = u + row * (size_t)k;
            if (sgemm) {
                sgemm("N", "N", &k, &height, &columns, &one, v, &k, strip, &columns, &zero, lines,
                      &k);
                sgemm("N", "T", &columns, &k, &height, &one, strip, &columns, lines, &k, &one, sums,
                      &columns);
            } else {
                forward(v, strip, lines);
                back(strip, lines, sums);
            }
        }
        best = fmin(best, covey_seconds() - began);
    }
    return best;
}

static covey_status time_covey(covey_group *group, void *k) {
    covey_matrix matrix = {.rows = ROWS, .columns = COLUMNS, .type = COVEY_F32, .values = a};
    covey_nmf_options options = covey_nmf_defaults(*(int *)k);
    options.max_iterations = 1;
    covey_nmf_input *input;
    covey_nmf_result result;
    COVEY_TRY(covey_nmf_wrap(group, &matrix, NULL, &input));
    double best = INFINITY;
    for (int pass = 0; pass < 3 * PASSES; pass++) {
        COVEY_TRY(covey_nmf_fit(input, &options, &result));
        best = fmin(best, result.seconds.multiply.mean);
        covey_nmf_result_free(&result);
    }
    printf("| %d | %.1f |", options.k, 1e3 * best);
    covey_nmf_input_free(input);
    return COVEY_OK;
}

int main(void) {
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    setenv("BLIS_NUM_THREADS", "1", 1);
    const char *const names[] = {"libopenblas.so.0", "libblis.so.4"};
    sgemm_fn *libraries[3] = {NULL};
    for (int i = 0; i < 2; i++) {
        void *library = dlopen(names[i], RTLD_NOW | RTLD_LOCAL);
        if (!library || !(*(void **)&libraries[i] = dlsym(library, "sgemm_"))) {
            fprintf(stderr, "%s\n", dlerror());
            return 1;
        }
    }
    for (size_t i = 0; i < sizeof a / sizeof *a; i++) a[i] = (float)(i * i % 251);
    for (size_t i = 0; i < sizeof v / sizeof *v; i++) v[i] = (float)(i % 13);

    puts("| k | covey, ms | OpenBLAS | BLIS | LIBXSMM |");
    int ks[] = {5, 16, 23, 64, MOST_K}, heights[] = {24, 48, 240, ROWS};
    for (size_t i = 0; i < sizeof ks / sizeof *ks; i++) {
        if (covey_run(1, time_covey, &ks[i]) != COVEY_OK) {
            fprintf(stderr, "%s\n", covey_error());
            return 1;
        }
        for (int library = 0; library < 3; library++) {
            double best = INFINITY;
            for (int h = 0; h < (libraries[library] ? 4 : 3); h++)
                best = fmin(best, time_library(libraries[library], ks[i], heights[h]));
            printf(" %.1f |", 1e3 * best);
        }
        putchar('\n');
    }
    return 0;
}
