/* Examples in vw's and LIBSVM's formats. */
#include "linear.h"

#include "learn/linear/source.h"

#include <math.h>

typedef struct outcome {
    covey_status status;
    covey_linear_result result;
    char *predictions;
    size_t bytes;
} outcome;

static outcome learn(unsigned kind, const covey_linear_data *data, bool audit) {
    outcome made = {0};
    covey_linear *model = new_linear_model(kind);
    covey_linear_options options = linear_options(COVEY_LINEAR_ONLINE);
    options.raw_predictions = open_memstream(&made.predictions, &made.bytes);
    options.audit = audit ? nowhere() : NULL;
    made.status = covey_linear_run(alone(), model, data, &options, &made.result);
    fclose(options.raw_predictions);
    covey_linear_free(model);
    return made;
}

/* The input's first word as a label, against strtod. */
static void check_number(const fuzz_input *input) {
    char line[64] = "", *end;
    memcpy(line, input->bytes, smaller(input->size, sizeof line - 4));
    const size_t length = strspn(line, "0123456789+-.eE");
    if (!length) return;
    memcpy(line + length, " |\n", 4);
    const float expected = (float)strtod(line, &end);
    covey_linear *model = new_linear_model(0);
    const covey_linear_options options = linear_options(COVEY_LINEAR_TEST);
    const covey_linear_data data = {.text = line, .text_bytes = length + 3};
    covey_linear_result result;
    bool read = accepted(covey_linear_run(alone(), model, &data, &options, &result), "line 1");
    CHECK(read == (end == line + length && fabsf(expected) <= 1e19F));
    CHECK(!read || result.label_sum == expected);
    covey_linear_free(model);
}

static covey_status join_shards(const covey_linear_data *data, size_t count, buffer *joined) {
    covey_status status = COVEY_OK;
    for (size_t index = 0; index < count && status == COVEY_OK; index++) {
        source text = {.data = data, .shard = {index, count}};
        piece next = {0};
        while ((status = source_next_piece(&text, &next)) == COVEY_OK && next.text.size)
            CHECK(buffer_append(joined, next.text.bytes, next.text.size) == COVEY_OK);
        buffer_free(&next.text);
        source_release(&text);
    }
    return status;
}

/* Each line is in exactly one shard. */
static void check_shards(const char *path, size_t count) {
    const covey_linear_data data = {.paths = &path, .path_count = 1};
    buffer whole = {0}, parts = {0};
    const bool read = accepted(join_shards(&data, 1, &whole), path);
    CHECK(accepted(join_shards(&data, count, &parts), path) == read);
    CHECK(!read || parts.size == whole.size);
    CHECK(!read || !whole.size || !memcmp(parts.bytes, whole.bytes, whole.size));
    buffer_free(&whole);
    buffer_free(&parts);
}

/* Whether a file's text comes out as its bytes are, and so as they do in memory. */
static bool is_plain(const fuzz_input *input) {
    return !is_gzip(input) && !starts_with(input, "\xff\xfe", 2) &&
           !starts_with(input, "\xfe\xff", 2) && !starts_with(input, "\xef\xbb\xbf", 3) &&
           !memchr(input->bytes, 0, input->size) && !memchr(input->bytes, '\r', input->size);
}

/* A file with names kept, against text in memory without. */
static void check_learning(fuzz_input *input, const char *path) {
    const unsigned kind = choose(input, LINEAR_KINDS);
    covey_linear_data data = {.paths = &path, .path_count = 1};
    data.format = choose(input, 3);
    data.skip_bad_lines = choose(input, 2);
    const outcome file = learn(kind, &data, true);
    const bool read = accepted(file.status, strstr(covey_error(), "have grown") ? "" : path);
    data.path_count = 0;
    data.text = input->bytes;
    data.text_bytes = input->size;
    const outcome text = learn(kind, &data, false);
    accepted(text.status, "");
    /* The format is told from the first piece, which is shorter in a file. */
    if (is_plain(input) && data.format != COVEY_LINEAR_DETECT) {
        CHECK(text.status == file.status);
        CHECK(!read || (text.result.examples == file.result.examples &&
                        text.result.features == file.result.features &&
                        text.result.skipped_lines == file.result.skipped_lines));
        CHECK(!read || (text.bytes == file.bytes &&
                        !memcmp(text.predictions, file.predictions, text.bytes)));
    }
    free(file.predictions);
    free(text.predictions);
}

/* L-BFGS, which keeps remainders, anchors features and may grow its table. */
static void check_minimising(fuzz_input *input, const char *path) {
    covey_linear *model = new_linear_model(choose(input, LINEAR_KINDS));
    covey_linear_options options = linear_options(COVEY_LINEAR_LBFGS);
    options.l2 = choose(input, 2);
    options.free_constant = choose(input, 2);
    const covey_linear_data data = {.paths = &path, .path_count = 1, .skip_bad_lines = true};
    covey_linear_options test = linear_options(COVEY_LINEAR_TEST);
    covey_linear_result result;
    bool read = accepted(covey_linear_run(alone(), model, &data, &test, &result), "");
    options.fit_indices = read && (result.largest_index < 4096 || result.largest_index >> 31);
    if (accepted(covey_linear_run(alone(), model, &data, &options, &result), "")) {
        void *bytes;
        size_t size;
        covey_linear *copy;
        CHECK(covey_linear_encode(model, false, &bytes, &size) == COVEY_OK);
        CHECK(covey_linear_decode(bytes, size, &copy) == COVEY_OK);
        covey_linear_free(copy);
        free(bytes);
    }
    covey_linear_free(model);
}

void fuzz(fuzz_input *input) {
    const char *path = (choose(input, 4) == 1 ? as_gzip : as_file)(input->bytes, input->size);
    switch (choose(input, 8)) {
    case 1: check_number(input); break;
    case 2: check_shards(path, 2 + choose(input, 3)); break;
    case 3:
    case 4: check_minimising(input, path); break;
    default: check_learning(input, path);
    }
}
