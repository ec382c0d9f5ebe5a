/* Tables that a linear model learns from, and then predicts. */
#include "linear.h"

#include "learn/linear/table_text.h"

/* Where rows end does not depend on the steps in which the text arrives. */
static void check_row_ends(const fuzz_input *input) {
    row_scan stepwise = {.separator = ','};
    for (size_t size = 1, lines = 0; size <= input->size && lines < 64; size++) {
        if (input->bytes[size - 1] != '\n') continue;
        const size_t whole = whole_rows(&stepwise, input->bytes, size);
        const size_t at_once = whole_rows(&(row_scan){.separator = ','}, input->bytes, size);
        CHECK(whole == at_once && whole <= size && (!whole || input->bytes[whole - 1] == '\n'));
        lines++;
    }
}

static covey_linear *saved_and_loaded(covey_linear *model) {
    void *bytes;
    size_t size;
    CHECK(covey_linear_encode(model, false, &bytes, &size) == COVEY_OK);
    covey_linear_free(model);
    CHECK(covey_linear_decode(bytes, size, &model) == COVEY_OK);
    free(bytes);
    return model;
}

void fuzz(fuzz_input *input) {
    static const char *const labels[] = {NULL, NULL, "1", "x"};
    check_row_ends(input);
    const char *path = as_file(input->bytes, input->size);
    covey_linear_data data = {.paths = &path, .path_count = 1};
    data.skip_bad_lines = choose(input, 2);
    data.label_column = labels[choose(input, 4)];
    data.category_columns = choose(input, 3) == 1 ? "3" : NULL;
    data.weight_column = choose(input, 4) == 1 ? "2" : NULL;
    covey_linear *model = new_linear_model(choose(input, 2) ? 2 : 0);
    covey_linear_options options = linear_options(COVEY_LINEAR_ONLINE);
    options.audit = choose(input, 2) ? nowhere() : NULL;
    data.table = choose_table_options(input);
    covey_linear_result learned, tested;
    const covey_status status = covey_linear_run(alone(), model, &data, &options, &learned);
    /* The model's few bits may not suit the table. */
    if (status != COVEY_ERR_ARGUMENT && accepted(status, "") && *learned.columns) {
        model = saved_and_loaded(model);
        options.method = COVEY_LINEAR_TEST;
        const covey_status again = covey_linear_run(alone(), model, &data, &options, &tested);
        CHECK(again == COVEY_OK || strstr(covey_error(), "have grown"));
        CHECK(again != COVEY_OK || (tested.examples == learned.examples &&
                                    tested.skipped_lines == learned.skipped_lines));
    }
    covey_linear_free(model);
}
