#include "learn/rate/collect.h"

#include "data/memory.h"
#include "learn/agree.h"
#include "learn/rate/past.h"

#include <covey/collectives.h>
#include <math.h>
#include <string.h>

/* On rank 0, each rank's array after the last. */
typedef struct gathered {
    uint32_t *players;
    skill *latest, *all;
    size_t count; /* of `players` and `latest` */
} gathered;

static covey_status gather_array(covey_group *group, const void *own, size_t bytes, void *whole,
                                 size_t *whole_bytes) {
    size_t ranks = (size_t)covey_size(group), *counts = NULL;
    void *out = NULL;
    covey_status status = agree(group, array_alloc(&counts, ranks, sizeof *counts));
    if (status == COVEY_OK) status = covey_gather(group, &bytes, counts, sizeof bytes, COVEY_U8, 0);
    *whole_bytes = 0;
    for (size_t rank = 0; status == COVEY_OK && rank < ranks; rank++) *whole_bytes += counts[rank];
    if (status == COVEY_OK) status = agree(group, array_alloc(&out, *whole_bytes, 1));
    if (status == COVEY_OK)
        status = covey_gatherv(group, own, bytes, out, counts, NULL, COVEY_U8, 0);
    memcpy(whole, &out, sizeof out);
    array_free(counts);
    return status;
}

static covey_status gather(const rate_part *part, const estimates *found, gathered *whole) {
    size_t count = part->player_count, bytes;
    COVEY_TRY(gather_array(part->group, part->global_player, count * sizeof(uint32_t),
                           &whole->players, &bytes));
    whole->count = bytes / sizeof(uint32_t);
    COVEY_TRY(
        gather_array(part->group, found->latest, count * sizeof(skill), &whole->latest, &bytes));
    if (!found->all) return COVEY_OK;
    return gather_array(part->group, found->all, part->appearance_count * sizeof(skill),
                        &whole->all, &bytes);
}

/* Without times, the games are numbered on from the earlier ones. */
static double time_offset(const rate_start *start) {
    const covey_rate_result *earlier = start->earlier;
    bool numbered = earlier && earlier->clock == COVEY_RATE_NO_TIMES &&
                    start->games->info.clock == COVEY_RATE_NO_TIMES;
    return numbered ? fmax(earlier->last_time, 0) : 0;
}

/* Weighs what the new games say of the home advantage against half of the recent ones, which makes
 * the average as young as that of them all. */
static void follow_recent_home(const rate_start *start, covey_rate_result *result) {
    const skill old = start->so_far.home;
    covey_rate_recent *recent = &result->recent;
    if (!(result->model.home_sigma > 0 && recent->games > 0) || start->tune & COVEY_RATE_TUNE_FADE)
        return;
    const gaussian before = gaussian_of((moments){old.mean, old.sigma * old.sigma});
    const gaussian news = gaussian_over(
        gaussian_of((moments){result->home_mean, result->home_sigma * result->home_sigma}), before);
    const double pi =
        before.pi * recent->games / 2 / fmax((double)start->earlier->games, recent->games);
    const double change =
        (pi * (old.mean + recent->home_change) + news.tau) / (pi + news.pi) - result->home_mean;
    if (fabs(change) <= RATE_MAX_SKILL * result->model.beta) recent->home_change = change;
}

static void sum_up_history(const rate_start *start, covey_rate_result *result) {
    const covey_rate_games_info *info = &start->games->info;
    const covey_rate_result *earlier = start->earlier;
    result->clock = info->clock;
    result->recent = start->recent;
    result->last_time = info->last_time + time_offset(start);
    result->games = info->games + (earlier ? earlier->games : 0);
    if (!earlier) return;
    if (earlier->clock == info->clock)
        result->last_time = fmax(result->last_time, earlier->last_time);
    if (info->home_games) follow_recent_home(start, result);
    if (info->home_games || !(earlier->home_sigma > 0)) return;
    result->home_mean = start->so_far.home.mean;
    result->home_sigma = start->so_far.home.sigma;
}

static int best_first(const void *left, const void *right) {
    const covey_rate_player *a = left, *b = right;
    return a->rating > b->rating ? -1 : a->rating < b->rating ? 1 : strcmp(a->name, b->name);
}

/* The one rule by which players are ranked. */
static void rank_players(covey_rate_result *result) {
    for (size_t i = 0; i < result->player_count; i++) {
        covey_rate_player *own = &result->players[i];
        moments now = rate_skill_at(result, own, result->last_time);
        own->rating = now.mean - COVEY_RATE_CAUTION * sqrt(now.variance);
    }
    qsort(result->players, result->player_count, sizeof *result->players, best_first);
}

/* The players, with their names after them in the same block. Those who were known and did not
 * play stay on the list, so that ratings can be carried from one season to the next. */
static covey_status list_players(const gathered *whole, const rate_start *start,
                                 covey_rate_result *result) {
    const covey_rate_games *games = start->games;
    const roster *names = &games->players;
    size_t room = names->count + start->known_count, bytes = names->bytes, count = 0;
    for (size_t i = 0; i < start->known_count; i++) bytes += strlen(start->known[i].name) + 1;
    COVEY_TRY(array_alloc(&result->players, room * sizeof *result->players + bytes, 1));
    covey_rate_player *players = result->players;
    char *text = memcpy(players + room, names->text, names->bytes), *end = text + names->bytes;

    const double beta = result->model.beta, offset = time_offset(start);
    for (size_t i = 0; i < whole->count; i++) {
        uint32_t player = whole->players[i];
        const career *own = &games->careers[player];
        players[player] = (covey_rate_player){.name = text + names->offsets[player],
                                              .mean = whole->latest[i].mean * beta,
                                              .sigma = whole->latest[i].sigma * beta,
                                              .last_time = own->last_time + offset,
                                              .games = own->games};
    }
    size_t filled = names->count;
    for (size_t i = 0; i < start->known_count; i++) {
        const covey_rate_player *before = &start->known[i];
        const uint32_t player = start->known_numbers[i];
        covey_rate_player *own = &players[player == NO_PLAYER ? filled++ : player];
        if (player == NO_PLAYER) {
            *own = *before;
        } else {
            own->games += before->games;
            own->last_time = fmax(own->last_time, before->last_time);
            if (!before->games) continue; /* the first spelling in a game is the one to keep */
        }
        own->name = end;
        end = stpcpy(end, before->name) + 1;
    }
    for (size_t i = 0; i < filled; i++)
        if (players[i].name) players[count++] = players[i];
    result->player_count = count;
    rank_players(result);
    return COVEY_OK;
}

/* Of a player's games at one time, the last gives the point. */
static covey_status trace_curves(const skill *all, const rate_start *start,
                                 covey_rate_result *result) {
    const covey_rate_games *games = start->games;
    for (size_t player = 0; player < games->players.count; player++)
        result->point_count += games->careers[player].times;
    COVEY_TRY(array_alloc(&result->points, result->point_count, sizeof *result->points));
    struct cursor {
        size_t next;
        double time;
    } * cursors;
    COVEY_TRY(array_alloc(&cursors, games->players.count, sizeof *cursors));
    for (size_t i = 0, first = 0; i < result->player_count; i++) {
        covey_rate_player *own = &result->players[i];
        uint32_t player;
        if (games_find_player(games, own->name, &player) != COVEY_OK || player == NO_PLAYER ||
            !games->careers[player].games)
            continue;
        cursors[player] = (struct cursor){first, -INFINITY};
        own->curve = result->points + first;
        own->curve_length = games->careers[player].times;
        first += own->curve_length;
    }
    const double beta = result->model.beta, offset = time_offset(start);
    for (size_t i = 0, game = 0; i < games->appearance_count; i++) {
        struct cursor *own = &cursors[games->appearances[i].player];
        own->next += own->time != games->times[game];
        own->time = games->times[game];
        result->points[own->next - 1] =
            (covey_rate_point){own->time + offset, all[i].mean * beta, all[i].sigma * beta};
        game += games->appearances[i].flags & ENDS_GAME;
    }
    array_free(cursors);
    return COVEY_OK;
}

covey_status rate_collect(const rate_part *part, const estimates *found, const rate_start *start,
                          covey_rate_result *result) {
    gathered whole = {0};
    covey_status status = gather(part, found, &whole);
    if (status == COVEY_OK) {
        if (!part->rank) sum_up_history(start, result);
        if (!part->rank) status = list_players(&whole, start, result);
        if (!part->rank && status == COVEY_OK && whole.all)
            status = trace_curves(whole.all, start, result);
        status = agree(part->group, status);
    }
    array_free(whole.players);
    array_free(whole.latest);
    array_free(whole.all);
    return status;
}

void covey_rate_result_free(covey_rate_result *result) {
    if (!result) return;
    array_free(result->players);
    past_free(result->past);
    array_free(result->points);
    *result = (covey_rate_result){0};
}
