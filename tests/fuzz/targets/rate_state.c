/* A rating state, which is then saved again, forecasts, and takes new games. */
#include "harness.h"

#include <covey/rate.h>
#include <math.h>

enum { CLOCKS = COVEY_RATE_DATES + 1, GAMES = 2, SIDES = 5 };

/* A drawn duel, and a race with a team. */
static covey_rate_games *make_games(unsigned clock, covey_rate_purpose purpose, double time) {
    static const char *const names[] = {"Ann", "Bo", "Cy", "Di"};
    static const covey_rate_side sides[SIDES] = {{names, 1, .home = true},
                                                 {names + 1, 1, .place = 0},
                                                 {names, 2, .place = 2},
                                                 {names + 2, 1, .place = 1},
                                                 {names + 3, 1, .place = 3}};
    const covey_rate_game list[GAMES] = {{sides, 2, time}, {sides + 2, 3, time + 1}};
    covey_rate_games *games;
    CHECK(covey_rate_games_create(list, GAMES, (covey_rate_clock)clock, purpose, &games) ==
          COVEY_OK);
    return games;
}

/* Ratings that go on from a table keep no games, so both kinds of state are here. */
void make_seeds(void) {
    static const covey_rate_prior prior = {"Bo", 1, 2};
    for (unsigned kind = 0; kind < 2 * CLOCKS; kind++) {
        covey_rate_games *games = make_games(kind % CLOCKS, COVEY_RATE_HISTORY, 5);
        covey_rate_options options = covey_rate_defaults();
        options.priors = &prior;
        options.prior_count = 1;
        covey_rate_result first, second;
        CHECK(covey_rate_fit(alone(), games, &options, &first) == COVEY_OK);
        covey_rate_result table = first;
        table.past = NULL;
        options.earlier = &table;
        CHECK(covey_rate_fit(alone(), games, &options, &second) == COVEY_OK);
        FILE *out = fopen(seed_path(), "w");
        CHECK(covey_rate_write_state(kind < CLOCKS ? &first : &second, out) == COVEY_OK &&
              !fclose(out));
        keep_model_seed(kind);
        covey_rate_result_free(&first);
        covey_rate_result_free(&second);
        covey_rate_games_free(games);
    }
}

static void check_saving(const covey_rate_result *state) {
    void *first, *second;
    size_t first_size, second_size;
    covey_rate_result copy;
    CHECK(covey_rate_encode(state, &first, &first_size) == COVEY_OK);
    CHECK(covey_rate_decode(first, first_size, &copy) == COVEY_OK);
    CHECK(covey_rate_encode(&copy, &second, &second_size) == COVEY_OK);
    CHECK(first_size == second_size && !memcmp(first, second, first_size));
    covey_rate_result_free(&copy);
    free(first);
    free(second);
}

static void check_forecasts(const covey_rate_result *state) {
    covey_rate_games *fixtures = make_games(state->clock, COVEY_RATE_FIXTURES, 9);
    covey_rate_side_forecast sides[SIDES];
    if (accepted(covey_rate_predict_sides(state, fixtures, sides, NULL), "")) {
        CHECK(fabs(sides[0].win + sides[0].draw + sides[1].win - 1) < 1e-6);
        CHECK(fabs(sides[2].win + sides[3].win + sides[4].win - 1) < 1e-6);
    }
    covey_rate_games_free(fixtures);
}

static void check_update(const covey_rate_result *state, double time) {
    covey_rate_games *games = make_games(state->clock, COVEY_RATE_HISTORY, time);
    covey_rate_options options = covey_rate_defaults();
    options.earlier = state;
    options.max_iterations = 1;
    options.curves = true;
    covey_rate_result result;
    if (accepted(covey_rate_fit(alone(), games, &options, &result), "")) {
        covey_rate_write_curves(&result, nowhere());
        covey_rate_result_free(&result);
    }
    covey_rate_games_free(games);
}

void fuzz(fuzz_input *input) {
    const char *path = as_model(input, "rate");
    covey_rate_result state;
    if (!accepted(covey_rate_load(path, &state), path)) return;
    covey_rate_write_ratings(&state, nowhere());
    check_saving(&state);
    check_forecasts(&state);
    check_update(&state, 4 + choose(input, 4));
    covey_rate_result_free(&state);
}
