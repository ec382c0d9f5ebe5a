/* The online filter. It takes the games strictly in order, the home advantage included, so the
 * evidence is the same on any number of ranks. */
#include "data/memory.h"
#include "learn/agree.h"
#include "learn/rate/part.h"

#include <covey/collectives.h>
#include <math.h>

enum { PREFETCH_AHEAD = 16 };

typedef struct filter {
    moments *skills; /* by player */
    game_room room;
    struct {
        moments home;
        double newcomer_mean, log_evidence;
    } shared;
} filter;

static skill skill_of(moments belief) { return (skill){belief.mean, sqrt(belief.variance)}; }

static covey_status allocate(filter *self, const rate_part *part) {
    COVEY_TRY(array_alloc(&self->skills, part->player_count, sizeof *self->skills));
    return game_room_create(part->largest_game, &self->room);
}

static void add_experience(filter *self, rate_part *part, const scaled_model *model,
                           const appearance *game, size_t size) {
    for (size_t i = 0; i < size; i++) {
        player_facts *facts = &part->facts[game[i].player];
        self->room.mean[i] += model->rookie_gap * gap_just_closed(games_before(&game[i], facts));
        if (!is_debut(&game[i], facts)) continue;
        facts->mean = self->room.mean[i] = self->shared.newcomer_mean;
        facts->sigma = sqrt(model->newcomer.variance);
        part->from_earlier[game[i].player] = gaussian_of(rate_prior_of(facts, model));
    }
}

static void lead_newcomers(filter *self, const rate_part *part, const scaled_model *model,
                           const appearance *game, size_t size) {
    for (const appearance *one = game; one < game + size; one++) {
        double gained =
            model->rookie_gap * gap_closed(games_before(one, &part->facts[one->player]));
        self->shared.newcomer_mean +=
            NEWCOMER_PACE * (self->skills[one->player].mean - gained - self->shared.newcomer_mean);
    }
}

static void filter_games(filter *self, rate_part *part, const scaled_model *model, skill *all) {
    const game_room room = self->room;
    game_update update = game_update_in(&room);
    update.margin = model->margin;
    update.log_evidence = &self->shared.log_evidence;
    update.home = self->shared.home;
    for (size_t at = 0, size; at < part->appearance_count; at += size) {
        const appearance *game = part->appearances + at;
        size = 0;
        do {
            if (at + size + PREFETCH_AHEAD < part->appearance_count)
                __builtin_prefetch(&self->skills[game[size + PREFETCH_AHEAD].player]);
            moments before = drifted(self->skills[game[size].player], model, game[size].elapsed);
            room.mean[size] = before.mean;
            room.variance[size] = before.variance;
        } while (!(game[size++].flags & ENDS_GAME));
        if (model->rookie_gap > 0) add_experience(self, part, model, game, size);
        rate_update_game(game, &update);
        if (part->any_home) update.home = moments_after(update.home, update.on_home);
        for (size_t i = 0; i < size; i++) {
            moments after = game_room_after(&room, i);
            self->skills[game[i].player] = after;
            if (all) all[at + i] = skill_of(after);
        }
        if (model->rookie_gap > 0) lead_newcomers(self, part, model, game, size);
    }
    self->shared.home = update.home;
}

static void take_turn(filter *self, rate_part *part, const scaled_model *model, estimates *found) {
    for (size_t player = 0; player < part->player_count; player++) {
        const player_facts *facts = &part->facts[player];
        if (!facts->played_earlier)
            part->from_earlier[player] = gaussian_of(rate_prior_of(facts, model));
        self->skills[player] = moments_of(part->from_earlier[player]);
    }
    filter_games(self, part, model, found->all);
    for (size_t player = 0; player < part->player_count; player++) {
        part->to_later[player] = gaussian_of(self->skills[player]);
        found->latest[player] = skill_of(self->skills[player]);
    }
}

static covey_status take_turns(filter *self, rate_part *part, const scaled_model *model,
                               estimates *found, void (*meanwhile)(void *), void *argument) {
    COVEY_TRY(agree(part->group, allocate(self, part)));
    if (meanwhile && part->rank) meanwhile(argument);
    for (int turn = 0; turn < part->working_ranks; turn++) {
        if (turn == part->rank) take_turn(self, part, model, found);
        COVEY_TRY(covey_exchange_run(part->by_earlier[turn % 2], part->to_later, part->from_earlier,
                                     NULL));
        COVEY_TRY(covey_broadcast(part->group, &self->shared, sizeof self->shared, COVEY_U8, turn));
        if (meanwhile && !part->rank && !turn) meanwhile(argument);
    }
    found->home = self->shared.home;
    found->newcomer_mean = self->shared.newcomer_mean;
    found->log_evidence = self->shared.log_evidence;
    return COVEY_OK;
}

covey_status rate_filter(rate_part *part, const scaled_model *model, estimates *found,
                         void (*meanwhile)(void *), void *argument) {
    filter self = {.shared = {.home = model->home, .newcomer_mean = model->newcomer.mean}};
    covey_status status = take_turns(&self, part, model, found, meanwhile, argument);
    array_free(self.skills);
    game_room_free(&self.room);
    return status;
}
