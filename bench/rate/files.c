/* The survey's rating job through the C API: from a file of games to a file of ratings.
 *
 *     bench-rate-files GAMES OUT
 *
 * Prints the seconds, which include starting the ranks. */
#include <covey/covey.h>
#include <covey/rate.h>

typedef struct job {
    covey_rate_games *games;
    covey_rate_options options;
    covey_rate_result result;
} job;

static covey_status fit(covey_group *group, void *arg) {
    job *self = arg;
    covey_rate_result other;
    return covey_rate_fit(group, self->games, &self->options,
                          covey_rank(group) ? &other : &self->result);
}

static covey_status run(job *self, const char *games, const char *ratings) {
    COVEY_TRY(covey_rate_games_read(games, NULL, &self->games));
    COVEY_TRY(covey_run_threads(0, fit, self));
    covey_outputs outputs = {0};
    FILE *out;
    covey_status status = covey_outputs_open(&outputs, ratings, &out);
    if (status == COVEY_OK) covey_rate_write_ratings(&self->result, out);
    return covey_outputs_commit(&outputs, status);
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    job self = {.options = covey_rate_defaults()};
    const double start = covey_seconds();
    covey_status status = run(&self, argv[1], argv[2]);
    covey_rate_result_free(&self.result);
    covey_rate_games_free(self.games);
    if (status == COVEY_OK)
        printf("%.6f\n", covey_seconds() - start);
    else
        fprintf(stderr, "%s\n", covey_error());
    return status != COVEY_OK;
}
