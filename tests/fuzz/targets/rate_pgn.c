/* Chess games in PGN. */
#include "harness.h"

#include <covey/rate.h>
#include <math.h>

static size_t count_of(const fuzz_input *input, char letter) {
    size_t count = 0;
    for (size_t i = 0; i < input->size; i++) count += input->bytes[i] == letter;
    return count;
}

void fuzz(fuzz_input *input) {
    covey_rate_format format = {0};
    format.purpose = choose(input, 2);
    format.skip_self_play = choose(input, 2);
    if (choose(input, 2)) format.columns[COVEY_RATE_TIME] = "none";
    if (choose(input, 4) == 1) {
        format.columns[COVEY_RATE_FIRST] = "WhiteTeam";
        format.columns[COVEY_RATE_SECOND] = "BlackTeam";
    }
    const char *path = as_file(input->bytes, input->size);
    covey_rate_games *games, *again;
    if (!accepted(covey_rate_games_read(path, &format, &games), path)) return;
    const covey_rate_games_info info = covey_rate_describe(games);
    CHECK(info.games && info.players >= 2 && isfinite(info.last_time - info.first_time));
    if (starts_with(input, "[Event \"e\"]\n", 12)) {
        CHECK(2 * info.games <= count_of(input, '['));
        path = as_gzip(input->bytes, input->size);
        CHECK(covey_rate_games_read(path, &format, &again) == COVEY_OK);
        CHECK(covey_rate_describe(again).games == info.games);
        covey_rate_games_free(again);
    }
    covey_rate_games_free(games);
}
