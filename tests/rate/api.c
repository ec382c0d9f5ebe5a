/* The C API against published numbers: those of the tests of TrueSkillThroughTime.py and of
 * sublee/trueskill, and a table of the truncated normal that was checked by quadrature. */
#include <covey/covey.h>
#include <covey/rate.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define assert_near(actual, expected, tolerance)                                                   \
    do {                                                                                           \
        if (!(fabs((actual) - (expected)) <= (tolerance)))                                         \
            fail_msg("%s is %.15g, not %.15g", #actual, actual, (double)(expected));               \
    } while (0)
#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if ((call) != COVEY_OK) fail_msg("%s", covey_error());                                     \
    } while (0)

typedef struct job {
    covey_rate_games *games;
    covey_rate_options options;
    covey_rate_result result;
} job;

static covey_status fit_rank(covey_group *group, void *arg) {
    job *work = arg;
    covey_rate_result other;
    bool root = covey_rank(group) == 0;
    return covey_rate_fit(group, root ? work->games : NULL, &work->options,
                          root ? &work->result : &other);
}

/* Games such as "ab>cd b=c>a": a letter is a player, and sides are in order of their places. */
static covey_rate_games *games_from(const char *text, covey_rate_purpose purpose) {
    static const char *const letters[] = {"a", "b", "c", "d", "e", "f"};
    const char *players[32];
    covey_rate_side sides[32];
    covey_rate_game games[8];
    size_t player = 0, side = 0, game = 0;
    for (char mark = ' ';; mark = *text++) {
        if (mark == ' ') games[game++] = (covey_rate_game){.sides = sides + side};
        double place = mark == '=' && side ? sides[side - 1].place : (double)side;
        sides[side] = (covey_rate_side){.players = players + player, .place = place};
        for (; *text >= 'a'; sides[side].player_count++) players[player++] = letters[*text++ - 'a'];
        side++;
        games[game - 1].side_count++;
        if (!*text) break;
    }
    covey_rate_games *made;
    assert_ok(covey_rate_games_create(games, game, COVEY_RATE_NO_TIMES, purpose, &made));
    return made;
}

static job latest; /* the result that the checks below look at */

static int forget(void **state) {
    (void)state;
    covey_rate_games_free(latest.games);
    covey_rate_result_free(&latest.result);
    latest.games = NULL;
    return 0;
}

static void fit(const char *games, covey_rate_options options) {
    forget(NULL);
    latest = (job){.games = games_from(games, COVEY_RATE_HISTORY), .options = options};
    latest.options.curves = true;
    assert_ok(covey_run_threads(1, fit_rank, &latest));
    assert_true(latest.result.converged);
}

static const covey_rate_player *player(const char *name) {
    size_t i = 0;
    while (i + 1 < latest.result.player_count && strcmp(latest.result.players[i].name, name) != 0)
        i++;
    assert_string_equal(latest.result.players[i].name, name);
    return &latest.result.players[i];
}

#define assert_skill(skill, expected_mean, expected_sigma)                                         \
    do {                                                                                           \
        assert_near((skill)->mean, expected_mean, 1e-3);                                           \
        assert_near((skill)->sigma, expected_sigma, 1e-3);                                         \
    } while (0)

static covey_rate_options classic(double draw_probability) {
    covey_rate_options options = covey_rate_defaults();
    options.model = (covey_rate_model){
        .mean = 25, .sigma = 25. / 3, .beta = 25. / 6, .draw_probability = draw_probability};
    return options;
}

static covey_rate_options with_priors(covey_rate_options options, double mean_a, double sigma_a,
                                      double mean_b, double sigma_b) {
    static covey_rate_prior priors[2];
    priors[0] = (covey_rate_prior){"a", mean_a, sigma_a};
    priors[1] = (covey_rate_prior){"b", mean_b, sigma_b};
    options.priors = priors;
    options.prior_count = 2;
    return options;
}

static void single_games(void **state) {
    (void)state;
    fit("a>b", classic(0));
    assert_skill(player("a"), 29.20522, 7.19448);
    assert_skill(player("b"), 20.79478, 7.19448);
    fit("a>b", with_priors(classic(0), 25, 25. / 3, 29, 1));
    assert_skill(player("a"), 32.18921, 6.06206);
    assert_skill(player("b"), 28.89648, 0.99660);
    fit("a=b", classic(0.25));
    assert_skill(player("a"), 25, 6.469);
    fit("a=b", with_priors(classic(0.25), 25, 3, 29, 2));
    assert_skill(player("a"), 25.736, 2.70996);
    assert_skill(player("b"), 28.67289, 1.91647);
    fit("a=b", with_priors(classic(0.25), 25, 0, 25, 0));
    assert_near(exp(latest.result.log_evidence), 0.25, 1e-12);
    fit("a>b", with_priors(classic(0.25), 25, 0, 25, 0));
    assert_near(exp(latest.result.log_evidence), 0.375, 1e-12);
    fit("a>b>c", classic(0));
    assert_skill(player("a"), 31.31136, 6.69882);
    assert_skill(player("b"), 25, 6.23847);
    assert_skill(player("c"), 18.68864, 6.69882);
}

static void teams_and_an_upset(void **state) {
    (void)state;
    const double drift = 25. / 300;
    covey_rate_options options = classic(0.1);
    options.model.sigma = hypot(25. / 3, drift);
    fit("a>b", options);
    assert_skill(player("a"), 29.396, 7.171);
    assert_skill(player("b"), 20.604, 7.171);
    fit("a=b", options);
    assert_skill(player("a"), 25, 6.458);
    fit("ab>cd", options);
    assert_skill(player("b"), 28.108, 7.774);
    assert_skill(player("c"), 21.892, 7.774);
    fit("a>bc", options);
    assert_skill(player("a"), 33.730, 7.317);
    assert_skill(player("c"), 16.270, 7.317);
    fit("a>b", with_priors(options, -323.263, hypot(2.965, drift), -48.441, hypot(2.190, drift)));
    assert_skill(player("a"), -273.0599, 2.6828);
    assert_skill(player("b"), -75.8476, 2.0799);
}

static void histories(void **state) {
    (void)state;
    covey_rate_options options = covey_rate_defaults();
    options.model.sigma = 6;
    options.model.gamma = 0;
    fit("a>b b>c c>a", options);
    assert_skill(player("a"), 0, 2.395);
    fit("ab>cd bc>ef ad>ef", options);
    assert_skill(player("a"), 4.085, 5.107);
    assert_skill(player("d"), -0.533, 5.107);
    assert_skill(player("f"), -3.552, 5.155);
    options.online = true;
    fit("a>b b>c c>a", options);
    assert_skill(&player("a")->curve[0], 3.339, 4.985);
    assert_skill(&player("a")->curve[1], -2.688, 3.779);
    assert_skill(&player("b")->curve[0], -3.339, 4.985);
    assert_skill(&player("b")->curve[1], 0.059, 4.218);
    options = classic(0);
    options.model.gamma = 25. / 300;
    fit("a>b c>a b>c", options);
    assert_near(player("a")->curve[0].mean, 25.00027, 2e-5);
    assert_near(player("b")->curve[0].mean, 24.99947, 2e-5);
    assert_near(player("b")->mean, 25.00053, 2e-5);
    assert_near(player("b")->sigma, 5.41970, 2e-5);
}

/* With sigmas 1 and 1 and beta 1, the difference has a deviation of 2, so a's mean moves by v / 2
 * and its variance falls by w / 4. The filter's code is scalar, and the smoother's is not. */
static void truncation_table(void **state) {
    (void)state;
    static const struct {
        double t, e, v, one_minus_w, log_z;
    } rows[] = {{0, 0, 0.797884560803, 0.363380227632, -0.693147180560},
                {-5, 0, 5.186503967126, 0.032696434617, -15.064998393989},
                {-40, 0, 40.024968847207, 6.22668378591e-4, -804.608442013754},
                {0, 0.5, 0, 0.080589154601, -0.959916333696},
                {2, 0.5, -1.848083316086, 0.067455386695, -2.803501047739},
                {40, 0.5, -39.525284107408, 6.38471313e-4, -784.720879104}};
    for (size_t i = 0; i < 2 * sizeof rows / sizeof *rows; i++) {
        double t = rows[i / 2].t, e = rows[i / 2].e;
        covey_rate_options options = with_priors(covey_rate_defaults(), 2 * t, 1, 0, 1);
        options.model.draw_probability = erf(e);
        options.online = i % 2;
        options.tolerance = 1e-11;
        fit(e ? "a=b" : "a>b", options);
        assert_near(2 * (player("a")->mean - 2 * t), rows[i / 2].v, 1e-9);
        assert_near(4 * pow(player("a")->sigma, 2) - 3, rows[i / 2].one_minus_w, 1e-11);
        assert_near(latest.result.log_evidence, rows[i / 2].log_z, 1e-8);
    }
}

static void extremes(void **state) {
    (void)state;
    for (int online = 0; online < 2; online++) {
        covey_rate_options options = covey_rate_defaults();
        options.model.sigma = 6;
        options.online = online;
        /* An upset this large proves that the two performances were all but equal. */
        fit("a>b", with_priors(options, 0, 1, 4e5, 1));
        assert_skill(player("a"), 1e5, sqrt(0.75));
        assert_near(latest.result.log_evidence, -2e10 - log(2e5 * sqrt(2 * M_PI)), 1e-3);
        fit("a>b", with_priors(options, 4e5, 1, 0, 1));
        assert_near(player("b")->mean, 0, 1e-12);
        assert_near(player("b")->sigma, 1, 1e-12);
        assert_near(latest.result.log_evidence, 0, 1e-12);
        fit("a>b>c", with_priors(options, -500, 1, 500, 1));
        assert_near(player("a")->mean + player("b")->mean + player("c")->mean / 36, 0, 1e-4);
        for (int power = -5; power > -300; power = 3 * power / 2) {
            options.model.draw_probability = pow(10, power);
            fit("a=b", with_priors(options, 4, 1, 0, 1));
            assert_near(player("a")->mean, 3, 1e-6);
            assert_near(player("a")->sigma, sqrt(0.75), 1e-6);
            assert_near(latest.result.log_evidence, power * M_LN10 - M_LN2 / 2 - 2, 1e-6);
        }
    }
}

static void equal_sides_that_tie_stay_equal(void **state) {
    (void)state;
    const char *histories[] = {"a=b", "a=b=c=d", "c>a=b>d", "a=c=b>d", "e>d>ac=bf", "a=b>c d>b=a"};
    for (size_t i = 0; i < sizeof histories / sizeof *histories; i++) {
        fit(histories[i], classic(0.1));
        assert_near(player("a")->mean, player("b")->mean, 1e-9);
        assert_near(player("a")->sigma, player("b")->sigma, 1e-9);
    }
    /* Linked one to the next, three such sides get sigmas from 5.695 to 5.698. */
    fit("a=b=c", classic(0.1));
    assert_near(player("b")->sigma, 5.697, 2e-3);
}

static void forecasts(void **state) {
    (void)state;
    fit("a>c", with_priors(classic(0.25), 25, 0, 25, 0));
    covey_rate_games *fixtures = games_from("a>b a=b d>a", COVEY_RATE_FIXTURES);
    covey_rate_forecast chances[3];
    covey_rate_score score;
    assert_ok(covey_rate_predict(&latest.result, fixtures, chances, &score));
    assert_near(chances[0].win, 0.375, 1e-9);
    assert_near(chances[1].draw, 0.25, 1e-9);
    assert_near(chances[2].win + chances[2].draw + chances[2].loss, 1, 1e-12);
    assert_near(score.log_loss, -log(0.375 * 0.25 * chances[2].win) / 3, 1e-9);
    assert_int_equal(score.new_players, 1);
    assert_string_equal(score.first_new_player, "d");
    assert_int_equal(covey_rate_predict(&latest.result, latest.games, chances, NULL),
                     COVEY_ERR_ARGUMENT);
    covey_rate_games_free(fixtures);
}

/* Skills of 1, 0 and 0 are known, so the first wins with the chance that two normals with a
 * correlation of a half are both below the root of a half: 0.633702 by quadrature. */
static void a_stored_state_forecasts_a_race(void **state) {
    (void)state;
    covey_rate_options options = with_priors(covey_rate_defaults(), 1, 0, 0, 0);
    options.model.sigma = options.model.gamma = 0;
    fit("a>b>c", options);
    void *bytes;
    size_t size;
    covey_rate_result copy;
    assert_ok(covey_rate_encode(&latest.result, &bytes, &size));
    assert_int_equal(covey_rate_decode(bytes, size - 1, &copy), COVEY_ERR_DATA);
    assert_ok(covey_rate_decode(bytes, size, &copy));
    covey_rate_games *fixtures = games_from("b>a>c", COVEY_RATE_FIXTURES);
    covey_rate_side_forecast sides[3];
    covey_rate_forecast first;
    assert_ok(covey_rate_predict_sides(&copy, fixtures, sides, NULL));
    assert_ok(covey_rate_predict(&copy, fixtures, &first, NULL));
    assert_near(sides[1].win, 0.633702, 1e-4);
    assert_near(sides[1].place, 1 + erfc(0.5), 1e-4);
    assert_near(first.win, (1 - sides[1].win) / 2, 1e-12);
    covey_rate_games_free(fixtures);
    covey_rate_result_free(&copy);
    free(bytes);
}

/* The search has a kernel of its own, for duels, teams and races. The filter is the judge. */
static void fitted_settings_beat_their_neighbours(void **state) {
    (void)state;
    enum { GAMES = 1500, PLAYERS = 60, ROWS = 4 * GAMES };
    static int64_t game[ROWS], player[ROWS], team[ROWS], score[ROWS];
    double skills[PLAYERS];
    unsigned seed = 2;
    for (int i = 0; i < PLAYERS; i++) skills[i] = rand_r(&seed) % 40;
    size_t rows = 0;
    for (int i = 0; i < GAMES; i++) {
        int size = 2 + i % 3, first = rand_r(&seed), step = 1 + rand_r(&seed) % 14;
        for (int j = 0; j < size; j++, rows++) {
            game[rows] = i;
            player[rows] = (first % PLAYERS + j * step) % PLAYERS;
            team[rows] = size == 4 ? j / 2 : j;
            skills[player[rows]] += rand_r(&seed) % 5 - 2;
            bool mate = size == 4 && j % 2;
            score[rows] =
                mate ? score[rows - 1] : lrint((skills[player[rows]] + rand_r(&seed) % 50) / 6);
        }
    }
    covey_rate_column columns[] = {{"game", COVEY_RATE_I64, .values = game},
                                   {"player", COVEY_RATE_I64, .values = player},
                                   {"team", COVEY_RATE_I64, .values = team},
                                   {"score", COVEY_RATE_I64, .values = score}};
    forget(NULL);
    assert_ok(
        covey_rate_games_from_table(&(covey_rate_table){columns, 4, rows}, NULL, &latest.games));
    latest.options = covey_rate_defaults();
    latest.options.online = true;
    assert_ok(covey_run_threads(1, fit_rank, &latest));
    for (int i = 0; i < 6; i++) {
        job near = {latest.games, latest.options, {0}};
        covey_rate_model *model = &near.options.model;
        *model = latest.result.model;
        *(i < 2   ? &model->sigma
          : i < 4 ? &model->gamma
                  : &model->draw_probability) *= i % 2 ? 1.15 : 1 / 1.15;
        assert_ok(covey_run_threads(1, fit_rank, &near));
        assert_true(near.result.log_evidence < latest.result.log_evidence);
        covey_rate_result_free(&near.result);
    }
}

static void tables_in_memory(void **state) {
    (void)state;
    const char *levels[] = {"b", "a"};
    int64_t winners[] = {1, 0, 1};
    covey_rate_column columns[] = {
        {"When", COVEY_RATE_DAYS, .values = (double[]){-9.5, -20, 3}},
        {"Home Team", COVEY_RATE_CODES, winners, levels, 2},
        {"Away Team", COVEY_RATE_F64, .values = (double[]){7, 7, 8}},
        {"home_score", COVEY_RATE_F64, .values = (double[]){1, 2, NAN}},
        {"away_score", COVEY_RATE_TEXT, .values = (const char *[]){"0", "2", NULL}},
        {"neutral", COVEY_RATE_I64, .values = (int64_t[]){0, 1, 0}}};
    covey_rate_table table = {columns, 6, 3};
    forget(NULL);
    assert_ok(covey_rate_games_from_table(&table, NULL, &latest.games));
    covey_rate_games_info info = covey_rate_describe(latest.games);
    assert_true(info.games == 2 && info.players == 3 && info.unplayed == 1 && info.home_games == 1);
    assert_true(info.clock == COVEY_RATE_DATES && info.first_time == -20 && info.draw_share == 0.5);
    latest.options = covey_rate_defaults();
    assert_ok(covey_run_threads(2, fit_rank, &latest));
    assert_true(player("a")->mean > player("7")->mean && player("7")->last_time == -9.5);

    covey_rate_games *refused;
    winners[1] = -1;
    assert_int_equal(covey_rate_games_from_table(&table, NULL, &refused), COVEY_ERR_DATA);
    assert_string_equal(covey_error(), "row 2: column \"Home Team\" is empty");
    winners[1] = 2;
    assert_int_equal(covey_rate_games_from_table(&table, NULL, &refused), COVEY_ERR_ARGUMENT);
}

/* Enough games for every rank to work, with several pools and few enough players to share. */
static void ranks_agree_and_stop_together(void **state) {
    (void)state;
    enum { GAMES = 2000 };
    static int64_t winners[GAMES], losers[GAMES];
    unsigned seed = 1;
    for (int i = 0; i < GAMES; i++) {
        winners[i] = i % 3 * 100 + rand_r(&seed) % 20;
        losers[i] = i % 3 * 100 + (winners[i] + 1 + rand_r(&seed) % 12) % 100 % 25;
    }
    covey_rate_column columns[] = {{"winner", COVEY_RATE_I64, .values = winners},
                                   {"loser", COVEY_RATE_I64, .values = losers}};
    forget(NULL);
    assert_ok(
        covey_rate_games_from_table(&(covey_rate_table){columns, 2, GAMES}, NULL, &latest.games));
    assert_int_equal(covey_rate_describe(latest.games).pools, 3);
    latest.options = covey_rate_defaults();
    job many = latest;
    assert_ok(covey_run_threads(1, fit_rank, &latest));
    assert_ok(covey_run_threads(3, fit_rank, &many));
    assert_true(many.result.converged);
    for (size_t i = 0; i < many.result.player_count; i++)
        assert_skill(player(many.result.players[i].name), many.result.players[i].mean,
                     many.result.players[i].sigma);
    covey_rate_result_free(&many.result);

    many.options.interrupt = &(sig_atomic_t){1};
    assert_ok(covey_run_threads(3, fit_rank, &many));
    assert_true(many.result.interrupted && !many.result.converged && many.result.iterations == 1);
    covey_rate_result_free(&many.result);
    many.options.model.beta = 0;
    assert_int_equal(covey_run_threads(3, fit_rank, &many), COVEY_ERR_ARGUMENT);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(single_games),
                                       cmocka_unit_test(teams_and_an_upset),
                                       cmocka_unit_test(histories),
                                       cmocka_unit_test(truncation_table),
                                       cmocka_unit_test(extremes),
                                       cmocka_unit_test(equal_sides_that_tie_stay_equal),
                                       cmocka_unit_test(forecasts),
                                       cmocka_unit_test(a_stored_state_forecasts_a_race),
                                       cmocka_unit_test(fitted_settings_beat_their_neighbours),
                                       cmocka_unit_test(tables_in_memory),
                                       cmocka_unit_test(ranks_agree_and_stop_together)};
    return cmocka_run_group_tests(tests, NULL, forget);
}
