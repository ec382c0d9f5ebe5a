/* A linear model, which then predicts, is saved again and learns more. */
#include "linear.h"

enum { MOST_USED_CLASSES = 64 };

static covey_status run(covey_linear *model, const covey_linear_options *options) {
    covey_linear_data data = {.text = linear_examples, .text_bytes = strlen(linear_examples)};
    covey_linear_result result;
    return covey_linear_run(alone(), model, &data, options, &result);
}

void make_seeds(void) {
    for (unsigned kind = 0; kind < LINEAR_KINDS; kind++) {
        covey_linear *model = new_linear_model(kind);
        covey_linear_options options =
            linear_options(kind == 5 || kind == 6 ? COVEY_LINEAR_LBFGS : COVEY_LINEAR_ONLINE);
        options.l1 = options.l2 = kind == 2 ? 1e-3 : 0;
        CHECK(run(model, &options) == COVEY_OK);
        FILE *out = fopen(seed_path(), "w");
        CHECK(covey_linear_write(model, kind % 2, out) == COVEY_OK && !fclose(out));
        keep_model_seed(kind);
        covey_linear_free(model);
    }
}

static void check_saving(const covey_linear *model, bool predict_only) {
    void *first, *second;
    size_t first_size, second_size;
    covey_linear *copy;
    CHECK(covey_linear_encode(model, predict_only, &first, &first_size) == COVEY_OK);
    CHECK(covey_linear_decode(first, first_size, &copy) == COVEY_OK);
    CHECK(covey_linear_encode(copy, predict_only, &second, &second_size) == COVEY_OK);
    CHECK(first_size == second_size && !memcmp(first, second, first_size));
    covey_linear_free(copy);
    free(first);
    free(second);
}

static void use(covey_linear *model, fuzz_input *input) {
    static const float row[] = {1, -2, 0.5F};
    static float scores[MOST_USED_CLASSES];
    covey_matrix matrix = {.rows = 1, .columns = 3, .type = COVEY_F32, .values = row};
    covey_linear_options options =
        linear_options(choose(input, 2) ? COVEY_LINEAR_TEST : COVEY_LINEAR_ONLINE);
    options.audit = choose(input, 2) ? nowhere() : NULL;
    accepted(covey_linear_scores(model, &matrix, scores), "");
    CHECK(covey_linear_write_readable(model, choose(input, 2), false, nowhere()) == COVEY_OK);
    if (accepted(run(model, &options), "")) check_saving(model, false);
}

void fuzz(fuzz_input *input) {
    const char *path = as_model(input, "linear");
    covey_linear *model, *decoded;
    const covey_status status = covey_linear_read(path, &model);
    const bool read = accepted(status, path);
    if (starts_with(input, "\211COVEY", 6)) {
        CHECK((covey_linear_decode(input->bytes, input->size, &decoded) == COVEY_OK) == read);
        covey_linear_free(decoded);
    }
    if (!read) return;
    check_saving(model, choose(input, 2));
    if (covey_linear_get_spec(model)->features.classes <= MOST_USED_CLASSES) use(model, input);
    covey_linear_free(model);
}
