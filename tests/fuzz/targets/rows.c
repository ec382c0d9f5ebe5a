/* ARFF, and tables and npy arrays row by row, as the density learner takes them. */
#include "density.h"

#include <unistd.h>

/* The file's columns against a model that has others. */
static void check_other_model(const covey_density_rows *rows, const covey_density_table *table) {
    static const char titled[] = "a,b,class\n1,2,x\n2,1,y\n";
    static covey_density *model;
    covey_density_tally tally;
    if (!model) {
        char path[] = P_tmpdir "/covey-fuzz-XXXXXX";
        const int file = mkstemp(path);
        CHECK(dprintf(file, "%s", titled) > 0 && !close(file));
        const covey_density_options options = density_options(0);
        CHECK(covey_density_fit(alone(), &(covey_density_rows){.path = path}, &options, NULL,
                                &model, NULL) == COVEY_OK);
        unlink(path);
    }
    if (accepted(covey_density_predict_file(NULL, model, rows, table, &tally), rows->path))
        CHECK(tally.correct + tally.unknown <= tally.labelled && tally.labelled <= tally.rows);
}

void fuzz(fuzz_input *input) {
    static const char *const label_columns[] = {NULL, NULL, "1", "class"};
    covey_density_rows rows = {.path = as_file(input->bytes, input->size)};
    rows.unlabelled = choose(input, 2);
    rows.ignored_columns = choose(input, 4) == 1 ? "2" : NULL;
    rows.label_column = label_columns[choose(input, 4)];
    const bool gzip = choose(input, 4) == 1 && !is_gzip(input);
    covey_density_options options = density_options(0);
    options.level = 1;
    if (choose(input, 2)) options.cache_bytes = 1;
    rows.table = choose_table_options(input);
    const covey_density_table table = {nowhere(), true, true};
    check_other_model(&rows, &table);

    covey_density *model;
    covey_density_result result;
    if (!accepted(covey_density_fit(alone(), &rows, &options, NULL, &model, &result), rows.path))
        return;
    /* What a model was learned from, it can predict, and it knows each label. */
    if (gzip) rows.path = as_gzip(input->bytes, input->size);
    covey_density_tally tally;
    CHECK(covey_density_predict_file(NULL, model, &rows, &table, &tally) == COVEY_OK);
    CHECK(tally.rows == result.rows + result.rows_unlabelled && !tally.unknown);
    CHECK(tally.labelled == (rows.unlabelled ? 0 : result.rows));
    covey_density_free(model);
}
