/* What a transform must know of a fit, kept beside its factors: a flag and its value on each line.
 */
#include "data/number.h"
#include "data/stream.h"
#include "learn/nmf/fit.h"

#include <limits.h>
#include <unistd.h>

typedef struct settings {
    covey_nmf_options options;
    covey_nmf_input_options input;
} settings;

static const option_row settings_table[] = {OPTIONS_OF(settings, options, covey_nmf_options),
                                            OPTIONS_OF(settings, input, covey_nmf_input_options),
                                            {0}};

static const size_t kept[] = {offsetof(settings, options.solver),
                              offsetof(settings, input.double_precision),
                              offsetof(settings, options.w_penalty.l1),
                              offsetof(settings, options.w_penalty.l2),
                              offsetof(settings, options.w_penalty.squared_l1),
                              offsetof(settings, options.h_penalty.l1),
                              offsetof(settings, options.h_penalty.l2),
                              offsetof(settings, options.h_penalty.squared_l1)};
enum { KEPT = sizeof kept / sizeof *kept };

/* The row of a kept setting, and the struct that it describes. */
static const option_row *find_kept(settings *all, size_t index, void **part) {
    const option_row *row = covey_option_at(settings_table, kept[index]);
    *part = (char *)all + kept[index] - row->offset;
    return row;
}

void settings_write(FILE *out, const covey_nmf_result *result) {
    settings all = {.options = {.solver = result->solver,
                                .w_penalty = result->w_penalty,
                                .h_penalty = result->h_penalty},
                    .input.double_precision = result->h.type == COVEY_F64};
    for (size_t i = 0; i < KEPT; i++) {
        void *part;
        const option_row *row = find_kept(&all, i, &part);
        double value = (double)covey_option_number(row, part);
        const char *word = covey_option_word(row->words, value);
        char number[NUMBER_TEXT_BYTES + 1] = "";
        number[format_number(value, COVEY_F64, number)] = '\0';
        fprintf(out, "%s %s\n", row->flag, word ? word : number);
    }
}

static covey_status read_lines(stream *in, settings *all) {
    for (size_t i = 0; i < KEPT; i++) {
        void *part;
        const option_row *row = find_kept(all, i, &part);
        char *line;
        size_t length, name = strlen(row->flag);
        COVEY_TRY(stream_line(in, &line, &length));
        if (!line || strncmp(line, row->flag, name) != 0 || line[name] != ' ' ||
            !covey_option_set_text(row, part, line + name + 1))
            return BAD_DATA("line %zu must give %s a valid value", i + 1, row->flag);
    }
    return COVEY_OK;
}

static covey_status read_file(const char *path, settings *all) {
    stream *in;
    COVEY_TRY(stream_open(path, &in));
    covey_status status = read_lines(in, all);
    stream_close(in);
    return status;
}

covey_status covey_nmf_read_settings(const char *folder, covey_nmf_options *options,
                                     covey_nmf_input_options *input_options, bool *found) {
    settings all = {*options, *input_options};
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/nmf.settings", folder);
    if ((*found = access(path, F_OK) == 0)) {
        COVEY_TRY(in_file(path, read_file(path, &all)));
    } else {
        snprintf(path, sizeof path, "%s/nmf.checkpoint", folder);
        if ((*found = access(path, F_OK) == 0))
            COVEY_TRY(in_file(path, checkpoint_settings(path, &all.options, &all.input)));
    }
    *options = all.options;
    *input_options = all.input;
    return COVEY_OK;
}
