/* Tables of priors, with which a game is then fitted. */
#include "harness.h"

#include <covey/rate.h>
#include <math.h>

static const covey_rate_games *one_game(void) {
    static const char *const names[] = {"Ann", "Bo"};
    static const covey_rate_side sides[] = {{.players = names, .player_count = 1},
                                            {.players = names + 1, .player_count = 1, .place = 1}};
    static const covey_rate_game game = {sides, 2, 0};
    static covey_rate_games *games;
    if (!games)
        CHECK(covey_rate_games_create(&game, 1, COVEY_RATE_NO_TIMES, COVEY_RATE_HISTORY, &games) ==
              COVEY_OK);
    return games;
}

/* The ratings that covey writes serve as the next priors. */
static void check_ratings(const covey_rate_result *result) {
    const char *path;
    FILE *out = rewrite_file(&path);
    covey_rate_write_ratings(result, out);
    CHECK(!fclose(out));
    covey_rate_prior *priors;
    size_t count;
    CHECK(covey_rate_priors_read(path, NULL, &priors, &count) == COVEY_OK);
    CHECK(count == result->player_count);
    for (size_t i = 0; i < count; i++) {
        const covey_rate_player *player = &result->players[i];
        CHECK(!strcmp(priors[i].player, player->name));
        CHECK(fabs(priors[i].mean - player->mean) <= 1e-7 * fabs(player->mean));
        CHECK(fabs(priors[i].sigma - player->sigma) <= 1e-7 * player->sigma);
    }
    free(priors);
}

void fuzz(fuzz_input *input) {
    const covey_table_options table = choose_table_options(input);
    const char *path = as_file(input->bytes, input->size);
    covey_rate_result earlier;
    if (!accepted(covey_rate_ratings_read(path, &table, &earlier), path)) return;
    for (size_t i = 0; i < earlier.player_count; i++) {
        const covey_rate_player *each = &earlier.players[i];
        CHECK(*each->name && isfinite(each->mean) && each->sigma >= 0 && isfinite(each->sigma));
    }
    covey_rate_options options = covey_rate_defaults();
    options.earlier = &earlier;
    options.max_iterations = 1;
    covey_rate_result result;
    if (covey_rate_fit(alone(), one_game(), &options, &result) == COVEY_OK) {
        check_ratings(&result);
        covey_rate_result_free(&result);
    }
    covey_rate_result_free(&earlier);
}
