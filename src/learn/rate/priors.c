/* Priors from a table. */
#include "data/formats.h"
#include "data/memory.h"
#include "data/names.h"
#include "data/rows.h"
#include "data/stream.h"
#include "learn/rate/roster.h"

#include <covey/rate.h>
#include <math.h>
#include <string.h>

typedef struct prior_reader {
    row_reader *in;
    size_t player, mean, sigma; /* columns */
    roster names;
    covey_rate_prior *priors;
    size_t room;
} prior_reader;

static covey_status find_columns(const row_reader *in, void *context) {
    prior_reader *self = context;
    COVEY_TRY(rows_find_column(in, "player name team", &self->player));
    COVEY_TRY(rows_find_column(in, "mean mu rating", &self->mean));
    COVEY_TRY(rows_find_column(in, "sigma sd deviation", &self->sigma));
    if (self->player != NO_COLUMN && self->mean != NO_COLUMN && self->sigma != NO_COLUMN)
        return COVEY_OK;
    return BAD_DATA("priors need the columns player, mean and sigma");
}

static covey_status read_prior(prior_reader *self) {
    row_reader *in = self->in;
    covey_rate_prior prior = {0};
    COVEY_TRY(rows_number(in, self->mean, &prior.mean));
    if (isnan(prior.mean)) return rows_refuse(in, self->mean, "which is not a number");
    COVEY_TRY(rows_number(in, self->sigma, &prior.sigma));
    if (!(prior.sigma >= 0)) return rows_refuse(in, self->sigma, "which is not 0 or more");
    const char *name = csv_text_unguarded(rows_cell(in, self->player));
    if (!*name) return rows_refuse(in, self->player, "");
    size_t count = self->names.count;
    uint32_t number;
    COVEY_TRY(roster_add(&self->names, name, strlen(name), &number));
    if (number < count) return rows_refuse(in, self->player, "who has a prior already");
    COVEY_TRY(grow_array(&self->priors, &self->room, count + 1, sizeof prior));
    self->priors[count] = prior;
    return COVEY_OK;
}

static covey_status read_priors(prior_reader *self, covey_rate_prior **priors) {
    row_reader *in = self->in;
    COVEY_TRY(rows_rewind(in));
    for (;;) {
        COVEY_TRY(rows_advance(in));
        if (!in->row.line) break;
        COVEY_TRY(rows_locate(in, in->row.line, read_prior(self)));
    }
    const roster *names = &self->names;
    if (!self->priors) return BAD_DATA("there are no priors");
    if (!(*priors = malloc(names->count * sizeof **priors + names->bytes))) return out_of_memory();
    char *text = memcpy(*priors + names->count, names->text, names->bytes);
    for (size_t i = 0; i < names->count; i++)
        (*priors)[i] = (covey_rate_prior){text + names->offsets[i], self->priors[i].mean,
                                          self->priors[i].sigma};
    return COVEY_OK;
}

covey_status covey_rate_priors_read(const char *path, const covey_table_options *table,
                                    covey_rate_prior **priors, size_t *count) {
    if (!path || !priors || !count)
        return covey_set_error(COVEY_ERR_ARGUMENT, "give a path and a result");
    *priors = NULL;
    covey_table_options options = table ? *table : (covey_table_options){0};
    options.header = COVEY_YES;
    prior_reader self = {0};
    covey_status status = rows_open_titled(path, &options, find_columns, &self, &self.in);
    if (status == COVEY_OK) status = read_priors(&self, priors);
    *count = status == COVEY_OK ? self.names.count : 0;
    rows_close(self.in);
    roster_free(&self.names);
    free(self.priors);
    return in_file(path, status);
}
