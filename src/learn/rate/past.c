#include "learn/rate/past.h"

#include "data/memory.h"
#include "data/stream.h"
#include "learn/rate/options.h"

#include <isa-l/crc64.h>
#include <string.h>

static uint64_t hash_game(const covey_rate_games *games, const appearance *game) {
    uint64_t hash = 0, side = 0;
    do {
        const char *name = roster_name(&games->players, game->player);
        side +=
            crc64_ecma_refl(game->flags & (TIED | AT_HOME), (const uint8_t *)name, strlen(name));
        if (!(game->flags & ENDS_SIDE)) continue;
        hash = crc64_ecma_refl(hash, (const uint8_t *)&side, sizeof side);
        side = 0;
    } while (!(game++->flags & ENDS_GAME));
    return hash;
}

/* Games from `first` to before `end`, in the order of time. */
typedef struct run_of_games {
    size_t first, end;
} run_of_games;

static run_of_games games_at(const covey_rate_games *games, double time) {
    size_t end = games->info.games;
    while (end && games->times[end - 1] > time) end--;
    size_t first = end;
    while (first && games->times[first - 1] == time) first--;
    return (run_of_games){first, end};
}

/* Without times, their order counts too. */
static fingerprint fingerprint_of(const covey_rate_games *games, size_t first, size_t end) {
    const bool timed = games->info.clock != COVEY_RATE_NO_TIMES;
    fingerprint print = {.games = end - first};
    const appearance *game = games->appearances + games->appearance_count;
    for (size_t i = games->info.games; i-- > first;) {
        do game--;
        while (game > games->appearances && !(game[-1].flags & ENDS_GAME));
        if (i < end) print.sum += hash_game(games, game) * (timed ? 1 : 2 * (end - i) + 1);
    }
    return print;
}

/* Without times, the last few games stand in for those of one time. */
static fingerprint fingerprint_latest(const covey_rate_games *games, double time) {
    enum { UNTIMED_GAMES = 64 };
    const size_t count = games->info.games;
    const run_of_games run = games->info.clock == COVEY_RATE_NO_TIMES
                                 ? (run_of_games){count - smaller(count, UNTIMED_GAMES), count}
                                 : games_at(games, time);
    return fingerprint_of(games, run.first, run.end);
}

covey_status priors_of(const covey_rate_player *players, size_t count, covey_rate_prior **priors) {
    size_t bytes = count * sizeof **priors + 1;
    for (size_t i = 0; i < count; i++) bytes += strlen(players[i].name) + 1;
    if (!(*priors = malloc(bytes))) return out_of_memory();
    char *name = (char *)(*priors + count);
    for (size_t i = 0; i < count; i++) {
        (*priors)[i] = (covey_rate_prior){name, players[i].mean, players[i].sigma};
        name = stpcpy(name, players[i].name) + 1;
    }
    return COVEY_OK;
}

static covey_status keep_games(const covey_rate_games *games, game_list *kept) {
    for (size_t player = 0; player < games->players.count; player++) {
        const char *name = roster_name(&games->players, player);
        uint32_t number;
        COVEY_TRY(roster_add(&kept->players, name, strlen(name), &number));
    }
    kept->games = games->info.games;
    kept->appearance_count = games->appearance_count;
    COVEY_TRY(array_alloc(&kept->appearances, kept->appearance_count, sizeof(appearance)));
    COVEY_TRY(array_alloc(&kept->times, kept->games, sizeof *kept->times));
    memcpy(kept->appearances, games->appearances, kept->appearance_count * sizeof(appearance));
    memcpy(kept->times, games->times, kept->games * sizeof *kept->times);
    return COVEY_OK;
}

/* Whether the fit goes on from games that it does not have. Plain priors stand for none. */
static bool has_lost_games(const rate_start *start) {
    return start->earlier && (start->earlier->games || !isnan(start->earlier->last_time));
}

covey_status past_create(const rate_start *start, const covey_rate_games *given,
                         covey_rate_result *result) {
    covey_rate_past *past = result->past = calloc(1, sizeof *past);
    if (!past) return out_of_memory();
    past->latest = fingerprint_latest(given, result->last_time);
    if (has_lost_games(start) || start->games->appearance_count > MAX_KEPT_APPEARANCES)
        return COVEY_OK;
    past->tuned = start->tune;
    COVEY_TRY(priors_of(start->known, start->known_count, &past->priors));
    past->prior_count = start->known_count;
    return keep_games(start->games, &past->kept);
}

void past_free(covey_rate_past *past) {
    if (!past) return;
    roster_free(&past->kept.players);
    array_free(past->kept.appearances);
    array_free(past->kept.times);
    free(past->priors);
    free(past);
}

/* A result that comes in late is new for certain if one of its players has not played since. */
static covey_status check_late_games(const covey_rate_result *earlier,
                                     const covey_rate_games *games, double *last_times) {
    for (size_t player = 0; player < games->players.count; player++) last_times[player] = NAN;
    for (size_t i = 0; i < earlier->player_count; i++) {
        uint32_t player;
        if (games_find_player(games, earlier->players[i].name, &player) == COVEY_OK &&
            player != NO_PLAYER)
            last_times[player] = earlier->players[i].last_time;
    }
    const appearance *game = games->appearances;
    for (size_t i = 0; i < games->info.games && games->times[i] < earlier->last_time; i++) {
        size_t size = game_size(game), since = 0;
        while (since < size && last_times[game[since].player] >= games->times[i]) since++;
        if (since == size) {
            char time[COVEY_RATE_TIME_BYTES], end[COVEY_RATE_TIME_BYTES];
            covey_rate_time_text(earlier->clock, games->times[i], time);
            covey_rate_time_text(earlier->clock, earlier->last_time, end);
            return BAD_DATA(
                "the state runs to %s, and may have counted the game of \"%.60s\" at %s "
                "already; give only the new games, or rate the whole history again",
                end, roster_name(&games->players, game->player), time);
        }
        game += size;
    }
    return COVEY_OK;
}

static bool has_latest_before(const covey_rate_games *games, size_t end,
                              const fingerprint *latest) {
    return end >= latest->games && end <= games->info.games &&
           fingerprint_of(games, end - latest->games, end).sum == latest->sum;
}

/* The same file again, or one that has grown since at either end. */
static bool repeats_latest(const covey_rate_result *earlier, const covey_rate_games *games) {
    const fingerprint *latest = &earlier->past->latest;
    /* So few may well be played again, with the same results; but not at one time of day. */
    const bool has_hour =
        earlier->clock == COVEY_RATE_DATES && earlier->last_time != floor(earlier->last_time);
    if (latest->games <= (earlier->clock == COVEY_RATE_NO_TIMES ? 5U : !has_hour)) return false;
    if (earlier->clock == COVEY_RATE_NO_TIMES)
        return has_latest_before(games, games->info.games, latest) ||
               has_latest_before(games, earlier->games, latest);
    const run_of_games run = games_at(games, earlier->last_time);
    return run.end - run.first >= latest->games &&
           (has_latest_before(games, run.end, latest) ||
            has_latest_before(games, run.first + latest->games, latest));
}

covey_status past_check_new(const covey_rate_result *earlier, const covey_rate_games *games) {
    static const char *const clocks[] = {[COVEY_RATE_NO_TIMES] = "no times",
                                         [COVEY_RATE_NUMBERS] = "plain numbers for times",
                                         [COVEY_RATE_DATES] = "dates"};
    const covey_rate_clock clock = games->info.clock;
    if (clock != earlier->clock)
        return BAD_DATA("the games have %s, but the state's had %s; choose the column with %s",
                        clocks[clock], clocks[earlier->clock],
                        NAMED(covey_rate_format, columns[COVEY_RATE_TIME]));
    if (repeats_latest(earlier, games))
        return BAD_DATA("the state has counted %zu of these games already, as its last; give only "
                        "the new games",
                        (size_t)earlier->past->latest.games);
    if (clock == COVEY_RATE_NO_TIMES || games->info.first_time >= earlier->last_time)
        return COVEY_OK;
    double *last_times;
    COVEY_TRY(array_alloc(&last_times, games->players.count, sizeof *last_times));
    covey_status status = check_late_games(earlier, games, last_times);
    array_free(last_times);
    return status;
}

static covey_status add_games(games_builder *builder, const game_list *list) {
    const appearance *one = list->appearances;
    for (size_t game = 0; game < list->games; game++) {
        entrant next = {0};
        for (bool starts_side = true, ended = false; !ended; one++) {
            const char *name = roster_name(&list->players, one->player);
            COVEY_TRY(games_name_player(builder, name, strlen(name), &next.player));
            next.team += starts_side;
            next.place += starts_side && !(one->flags & TIED);
            next.weight = one->weight;
            next.home = one->flags & AT_HOME;
            COVEY_TRY(games_enter(builder, next));
            starts_side = one->flags & ENDS_SIDE;
            ended = one->flags & ENDS_GAME;
        }
        COVEY_TRY(games_add(builder, list->times[game], builder->games->info.games + 1));
    }
    return COVEY_OK;
}

covey_status past_join(const covey_rate_past *past, const covey_rate_games *games,
                       covey_rate_games **joined) {
    games_builder builder;
    COVEY_TRY(games_begin(&builder, COVEY_RATE_HISTORY, "game"));
    builder.games->info.clock = games->info.clock;
    builder.games->spelling = games->spelling;
    builder.games->bare_names = games->bare_names;
    const game_list later = {games->players, games->appearances, games->times,
                             games->appearance_count, games->info.games};
    covey_status status = add_games(&builder, &past->kept);
    if (status == COVEY_OK) status = add_games(&builder, &later);
    if (status != COVEY_OK) covey_set_error(status, "with the state's games, %s", covey_error());
    return games_end(&builder, status, joined);
}
