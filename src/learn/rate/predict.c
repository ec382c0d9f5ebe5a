#include "data/memory.h"
#include "data/stream.h"
#include "learn/rate/games.h"
#include "learn/rate/model.h"
#include "learn/rate/race.h"

#include <float.h>
#include <string.h>

typedef struct predictor {
    const covey_rate_result *result;
    const covey_rate_games *fixtures;
    const covey_rate_player **rated; /* by the fixtures' number for a player; NULL if new */
    double margin;
    covey_rate_score score;

    /* Of one fixture, by side. */
    moments *performances;
    covey_rate_side_forecast *sides;
    size_t side_count, listed_first, winners;
} predictor;

/* A fixture without a time is played when the history ends, or else as each player's next game. */
static double time_of(const predictor *self, size_t game) {
    const bool timed = self->fixtures->info.clock != COVEY_RATE_NO_TIMES;
    return timed ? self->fixtures->times[game] : self->result->last_time;
}

static moments skill_in_game(const predictor *self, uint32_t player, double time) {
    const covey_rate_result *result = self->result;
    const covey_rate_model *model = &result->model;
    const covey_rate_player *own = self->rated[player];
    if (!own)
        return (moments){model->rookie_gap > 0 ? result->newcomer_mean : model->mean,
                         model->sigma * model->sigma};
    moments now = rate_skill_at(result, own, time);
    now.mean += model->rookie_gap * gap_just_closed((double)own->games);
    return now;
}

/* Leads fade as all of a game's players move toward their average. */
static double average_skill(const predictor *self, const appearance *game, double time) {
    double sum = 0, weight = 0;
    do {
        sum += game->weight * skill_in_game(self, game->player, time).mean;
        weight += game->weight;
    } while (!(game++->flags & ENDS_GAME));
    return sum / weight;
}

static void sum_sides(predictor *self, const appearance *game, size_t index) {
    const covey_rate_result *result = self->result;
    const double time = time_of(self, index), noise = result->model.beta * result->model.beta;
    const double ahead =
        result->clock == COVEY_RATE_NO_TIMES ? 0 : fmax(time - result->last_time, 0);
    const double faded = -expm1(-result->model.fade * fmin(ahead, result->model.fade_time));
    const double average = faded > 0 ? average_skill(self, game, time) : 0;
    self->side_count = 0;
    self->winners = 1;
    do {
        const size_t side = self->side_count++;
        moments sum = {0, 0};
        if (game->flags & AT_HOME)
            sum = (moments){result->home_mean + result->recent.home_change,
                            result->home_sigma * result->home_sigma};
        if (game->flags & LISTED_FIRST) self->listed_first = side;
        self->winners += side == self->winners && (game->flags & TIED);
        do {
            moments own = skill_in_game(self, game->player, time);
            sum.mean += game->weight * (own.mean + faded * (average - own.mean));
            sum.variance += (double)game->weight * game->weight * (own.variance + noise);
        } while (!(game++->flags & ENDS_SIDE));
        self->performances[side] = sum;
        self->sides[side] = (covey_rate_side_forecast){.game = index};
    } while (!(game[-1].flags & ENDS_GAME));
}

/* What a forecast said of the result that came. */
typedef struct verdict {
    double log_chance;
    bool likeliest;
} verdict;

static verdict forecast_pair(predictor *self, size_t players) {
    const moments *pair = self->performances;
    double scale = 1 / sqrt(pair[0].variance + pair[1].variance);
    double t = (pair[0].mean - pair[1].mean) * scale;
    double e = self->margin * sqrt((double)players) * scale;
    double wins[2] = {0, 0}, draw = 0;
    rate_truncate(t, e, false, &wins[0]);
    rate_truncate(-t, e, false, &wins[1]);
    rate_truncate(t, e, true, &draw);
    for (int i = 0; i < 2; i++) {
        self->sides[i].win = exp(wins[i]);
        self->sides[i].draw = exp(draw);
        self->sides[i].place = 2 - self->sides[i].win - self->sides[i].draw / 2;
    }
    if (self->winners == 2) return (verdict){draw, draw > fmax(wins[0], wins[1])};
    /* Of two equal chances, that of the side which is listed first counts as the likelier. */
    bool ahead = self->listed_first ? wins[0] > wins[1] : wins[0] >= wins[1];
    return (verdict){wins[0], ahead && wins[0] >= draw};
}

/* A race is scored by its winner, or by any one of those who tied for first. Equal favourites
 * would make the order of the result count, so the winner must be ahead of all the rest. */
static verdict judge_race(const predictor *self) {
    double chance = 0, best[2] = {0, 0};
    for (size_t i = 0; i < self->side_count; i++) {
        bool won = i < self->winners;
        chance += won ? self->sides[i].win : 0;
        best[won] = fmax(best[won], self->sides[i].win);
    }
    return (verdict){log(fmax(chance, DBL_MIN)), best[true] > best[false]};
}

static covey_status forecast_all(predictor *self, covey_rate_forecast *forecasts,
                                 covey_rate_side_forecast *sides) {
    covey_rate_score *score = &self->score;
    const appearance *game = self->fixtures->appearances;
    for (size_t i = 0; i < self->fixtures->info.games; i++) {
        const size_t size = game_size(game);
        sum_sides(self, game, i);
        const size_t count = self->side_count;
        if (count > 2) COVEY_TRY(rate_forecast_race(self->performances, count, self->sides));
        const verdict found = count > 2 ? judge_race(self) : forecast_pair(self, size);
        const covey_rate_side_forecast *first = &self->sides[self->listed_first];
        if (forecasts)
            forecasts[i] = (covey_rate_forecast){first->win, first->draw,
                                                 count > 2 ? fmax(1 - first->win, 0)
                                                           : self->sides[!self->listed_first].win};
        if (sides) sides = mempcpy(sides, self->sides, count * sizeof *sides);
        if (!(game->flags & UNPLAYED)) {
            score->played++;
            score->log_loss -= found.log_chance;
            score->accuracy += found.likeliest;
        }
        game += size;
    }
    score->log_loss = score->played ? score->log_loss / (double)score->played : NAN;
    score->accuracy = score->played ? score->accuracy / (double)score->played : NAN;
    return COVEY_OK;
}

/* Exact names come first, and the others are compared only if somebody is left. */
static covey_status find_rated(predictor *self) {
    const covey_rate_player *first = self->result->players;
    const covey_rate_player *end = first + self->result->player_count;
    const roster *names = &self->fixtures->players;
    size_t left = names->count;
    uint32_t player;
    for (const covey_rate_player *one = first; one < end; one++) {
        if (!roster_find(names, one->name, &player) || self->rated[player]) continue;
        self->rated[player] = one;
        left--;
    }
    for (const covey_rate_player *one = first; left && one < end; one++) {
        covey_status status = games_find_player(self->fixtures, one->name, &player);
        if (player != NO_PLAYER && self->rated[player]) continue;
        if (status != COVEY_OK)
            return covey_set_error(status, "among the ratings, %s", covey_error());
        if (player != NO_PLAYER) self->rated[player] = one;
    }
    return COVEY_OK;
}

static covey_status prepare(predictor *self) {
    const covey_rate_games *fixtures = self->fixtures;
    const roster *names = &fixtures->players;
    COVEY_TRY(array_alloc(&self->rated, names->count, sizeof(void *)));
    COVEY_TRY(array_alloc(&self->performances, fixtures->largest_game, sizeof(moments)));
    COVEY_TRY(array_alloc(&self->sides, fixtures->largest_game, sizeof *self->sides));
    COVEY_TRY(find_rated(self));
    for (size_t player = 0; player < names->count; player++)
        if (!self->rated[player] && !self->score.new_players++)
            self->score.first_new_player = roster_name(names, player);
    return COVEY_OK;
}

static covey_status predict(const covey_rate_result *result, const covey_rate_games *fixtures,
                            covey_rate_forecast *forecasts, covey_rate_side_forecast *sides,
                            covey_rate_score *score) {
    if (!result || !result->players || !fixtures || !(forecasts || sides) ||
        fixtures->purpose != COVEY_RATE_FIXTURES)
        return covey_set_error(COVEY_ERR_ARGUMENT,
                               "give rank 0's result, and games that were read as fixtures");
    const covey_rate_model *model = &result->model;
    if (isnan(model->sigma + model->gamma + model->draw_probability + model->rookie_gap +
              model->reversion + model->fade + model->fade_time))
        return covey_set_error(COVEY_ERR_ARGUMENT, "the ratings lack the model's settings");
    covey_rate_clock clock = fixtures->info.clock;
    if (clock != COVEY_RATE_NO_TIMES && result->clock != COVEY_RATE_NO_TIMES &&
        clock != result->clock)
        return BAD_DATA("the fixtures' times are %s, but the history's are not",
                        clock == COVEY_RATE_DATES ? "dates" : "plain numbers");
    const double draws = result->recent.draw_probability > 0 ? result->recent.draw_probability
                                                             : model->draw_probability;
    predictor self = {
        .result = result, .fixtures = fixtures, .margin = rate_draw_margin(draws) * model->beta};
    covey_status status = prepare(&self);
    if (status == COVEY_OK) status = forecast_all(&self, forecasts, sides);
    if (status == COVEY_OK && score) *score = self.score;
    array_free(self.rated);
    array_free(self.performances);
    array_free(self.sides);
    return status;
}

covey_status covey_rate_predict(const covey_rate_result *result, const covey_rate_games *fixtures,
                                covey_rate_forecast *forecasts, covey_rate_score *score) {
    return predict(result, fixtures, forecasts, NULL, score);
}

covey_status covey_rate_predict_sides(const covey_rate_result *result,
                                      const covey_rate_games *fixtures,
                                      covey_rate_side_forecast *sides, covey_rate_score *score) {
    return predict(result, fixtures, NULL, sides, score);
}
