/* Rates a small club from games in memory, and predicts the next one. */
#include <covey/covey.h>
#include <covey/rate.h>
#include <math.h>

typedef struct club {
    covey_rate_games *games;
    covey_rate_result ratings;
} club;

static covey_status rate(covey_group *group, void *arg) {
    club *ours = arg;
    covey_rate_options options = covey_rate_defaults();
    covey_rate_result result;
    COVEY_TRY(covey_rate_fit(group, ours->games, &options, &result));
    if (covey_rank(group) == 0) ours->ratings = result;
    return COVEY_OK;
}

static covey_status run(club *ours, covey_rate_games **next, covey_rate_forecast *chances) {
    const covey_rate_column columns[] = {
        {"day", COVEY_RATE_I64, .values = (const int64_t[]){1, 1, 8, 15, 22}},
        {"winner", COVEY_RATE_TEXT, .values = (const char *[]){"Ann", "Bo", "Ann", "Cy", "Ann"}},
        {"loser", COVEY_RATE_TEXT, .values = (const char *[]){"Bo", "Cy", "Cy", "Bo", "Bo"}}};
    COVEY_TRY(covey_rate_games_from_table(&(covey_rate_table){columns, 3, 5}, NULL, &ours->games));
    COVEY_TRY(covey_run_threads(0, rate, ours));

    const covey_rate_side sides[] = {{(const char *[]){"Ann"}, 1, .place = NAN},
                                     {(const char *[]){"Cy"}, 1, .place = NAN}};
    COVEY_TRY(covey_rate_games_create(&(covey_rate_game){sides, 2, .time = 29}, 1,
                                      COVEY_RATE_NUMBERS, COVEY_RATE_FIXTURES, next));
    return covey_rate_predict(&ours->ratings, *next, chances, NULL);
}

int main(void) {
    club ours = {0};
    covey_rate_games *next = NULL;
    covey_rate_forecast chances = {0};
    if (run(&ours, &next, &chances) != COVEY_OK) {
        fprintf(stderr, "%s\n", covey_error());
    } else {
        covey_rate_write_ratings(&ours.ratings, stdout);
        printf("Ann beats Cy with probability %.2f\n", chances.win);
    }
    covey_rate_result_free(&ours.ratings);
    covey_rate_games_free(ours.games);
    covey_rate_games_free(next);
    return chances.win > 0.8 ? 0 : 1;
}
