/* A density model, which then predicts, is exported, is saved again and learns more. */
#include "density.h"

#include <math.h>

enum {
    MOST_USED_CLASSES = 8,
    MOST_RESUMED_POINTS = 40,
    MOST_ROWS = 8,
    BLEND_KINDS = 8,
    MOST_USED_FEATURES = 16
};

static void make_seed(unsigned kind, const covey_density_rows *rows,
                      const covey_density_options *options) {
    covey_density *model;
    CHECK(covey_density_fit(alone(), rows, options, NULL, &model, NULL) == COVEY_OK);
    FILE *out = fopen(seed_path(), "w");
    CHECK(covey_density_write(model, out) == COVEY_OK && !fclose(out));
    keep_model_seed(kind);
    covey_density_free(model);
}

enum { MOST_STAND_INS = 1000 };

void make_seeds(void) {
    for (unsigned kind = 0; kind < DENSITY_KINDS; kind++) {
        const covey_density_rows rows = density_rows(1 + kind % 3, kind != 2);
        covey_density_options options = density_options(kind);
        if (kind % 4 == 1) options.scale = COVEY_DENSITY_QUANTILE;
        make_seed(kind, &rows, &options);
    }
    for (unsigned kind = 0; kind < BLEND_KINDS; kind++) {
        const covey_density_rows rows = kind & 2 ? blend_rows(kind & 1) : density_rows(2, kind & 1);
        covey_density_options options = covey_density_defaults();
        options.keep_sample = kind < 4;
        make_seed(kind, &rows, &options);
    }
}

/* Returns whether the model could be saved, in which case it comes back the same. */
static bool check_saving(const covey_density *model) {
    void *first, *second;
    size_t first_size, second_size;
    covey_density *copy;
    if (!accepted(covey_density_encode(model, &first, &first_size), "")) return false;
    CHECK(covey_density_decode(first, first_size, &copy) == COVEY_OK);
    CHECK(covey_density_encode(copy, &second, &second_size) == COVEY_OK);
    CHECK(first_size == second_size && !memcmp(first, second, first_size));
    covey_density_free(copy);
    free(first);
    free(second);
    return true;
}

static void use(const covey_density *model, fuzz_input *input) {
    const covey_density_info info = covey_density_describe(model);
    const bool blends = info.method == COVEY_DENSITY_BLEND;
    if (blends && info.features > MOST_USED_FEATURES) return;
    const covey_density_rows rows = density_rows(info.features, info.labelled);
    if (blends) ((double *)rows.features.values)[info.features] = NAN;
    int32_t classes[MOST_ROWS];
    double probabilities[MOST_ROWS * MOST_USED_CLASSES], densities[MOST_ROWS * MOST_USED_CLASSES];
    const covey_density_answers answers = {classes, probabilities, densities};
    /* A blend refuses numbers where its categories are words. */
    const covey_status status = covey_density_predict(NULL, model, &rows.features, &answers);
    CHECK(status == COVEY_OK || blends);
    if (!accepted(status, "")) return;
    for (size_t row = 0; row < rows.features.rows; row++)
        CHECK((size_t)classes[row] < info.classes);
    if (!blends || !choose(input, 16))
        CHECK(covey_density_export(model, nowhere()) == COVEY_OK || blends);

    for (size_t c = 0; c < info.classes; c++)
        if (covey_density_class(model, c).points > MOST_RESUMED_POINTS ||
            (blends && covey_density_class(model, c).rows > MOST_STAND_INS))
            return;
    covey_density_options options = density_options(choose(input, DENSITY_KINDS));
    options.lambda_count = 0;
    if (!info.labelled) options.refine.score = COVEY_DENSITY_SURPLUS;
    if (blends) options = covey_density_defaults();
    covey_density *further;
    if (!accepted(covey_density_fit(alone(), &rows, &options, model, &further, NULL), "")) return;
    check_saving(further);
    covey_density_free(further);
}

void fuzz(fuzz_input *input) {
    const char *path = as_model(input, "density");
    covey_density *model;
    if (!accepted(covey_density_load(path, &model), path)) return;
    CHECK(check_saving(model));
    if (covey_density_describe(model).classes <= MOST_USED_CLASSES) use(model, input);
    covey_density_free(model);
}
