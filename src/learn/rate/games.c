#include "learn/rate/games.h"

#include "data/memory.h"
#include "data/names.h"
#include "data/spelling.h"
#include "data/stream.h"
#include "data/words.h"
#include "learn/rate/options.h"

#include <math.h>
#include <string.h>

covey_status games_begin(games_builder *builder, covey_rate_purpose purpose, const char *unit) {
    *builder = (games_builder){.games = calloc(1, sizeof *builder->games)};
    if (!builder->games) return out_of_memory();
    builder->games->purpose = purpose;
    snprintf(builder->games->unit, sizeof builder->games->unit, "%s", unit);
    return COVEY_OK;
}

static covey_status accept_alike(const covey_rate_games *games, const char *name, size_t length,
                                 uint32_t player) {
    const char *first = roster_name(&games->players, player);
    if (games->spelling == COVEY_RATE_MERGE_ALIKE || same_letters(name, length, first))
        return COVEY_OK;
    return BAD_DATA("\"%.*s\" is much like \"%.60s\"; give %s if they are one player, or %s",
                    (int)smaller(length, 60), name, first,
                    SETTING_OF(covey_rate_format, spelling, "merge"),
                    SETTING_OF(covey_rate_format, spelling, "keep"));
}

covey_status games_find_player(const covey_rate_games *games, const char *name, uint32_t *player) {
    if (roster_find(&games->players, name, player)) return COVEY_OK;
    char room[NUMBER_TEXT_BYTES];
    const cell_name bare = bare_name(name, strlen(name), room);
    if (games->bare_names && roster_find_bytes(&games->players, bare.text, bare.length, player))
        return COVEY_OK;
    *player = NO_PLAYER;
    if (games->spelling == COVEY_RATE_KEEP_ALIKE) return COVEY_OK;
    char *plain = plain_spelling(name, strlen(name));
    if (!plain) return out_of_memory();
    if (!roster_find(&games->plain_names, plain, player)) *player = NO_PLAYER;
    free(plain);
    return *player == NO_PLAYER ? COVEY_OK : accept_alike(games, name, strlen(name), *player);
}

covey_status games_name_player(games_builder *builder, const char *name, size_t length,
                               uint32_t *player) {
    if (!length) return BAD_DATA("a player's name is empty");
    if (length > COVEY_RATE_MAX_NAME_BYTES)
        return BAD_DATA("the name \"%.40s...\" is longer than %d bytes; is a quote left open?",
                        name, COVEY_RATE_MAX_NAME_BYTES);
    covey_rate_games *games = builder->games;
    roster *players = &games->players;
    if (games->spelling == COVEY_RATE_KEEP_ALIKE) return roster_add(players, name, length, player);
    if (roster_find_bytes(players, name, length, player)) return COVEY_OK;
    COVEY_TRY(roster_add_plain(&games->plain_names, name, length, player));
    if (*player == players->count) return roster_add(players, name, length, player);
    return accept_alike(games, name, length, *player);
}

covey_status games_check_weight(double weight) {
    if (weight == 0 || (weight >= RATE_MIN_WEIGHT && weight <= RATE_MAX_WEIGHT)) return COVEY_OK;
    return BAD_DATA("the weight %g is neither 0 nor from %g to %g", weight, RATE_MIN_WEIGHT,
                    RATE_MAX_WEIGHT);
}

covey_status games_enter(games_builder *builder, entrant one) {
    if (builder->entrant_count == COVEY_RATE_MAX_GAME_PLAYERS)
        return BAD_DATA("a game may have at most %d players", COVEY_RATE_MAX_GAME_PLAYERS);
    if (builder->entrant_count == builder->entrant_room)
        COVEY_TRY(grow_array(&builder->entrants, &builder->entrant_room, builder->entrant_count + 1,
                             sizeof one));
    builder->entrants[builder->entrant_count++] = one;
    return COVEY_OK;
}

static const char *name_of(const games_builder *builder, const entrant *one) {
    return roster_name(&builder->games->players, one->player);
}

static int by_team(const void *left, const void *right) {
    const entrant *a = left, *b = right;
    if (a->team != b->team) return a->team < b->team ? -1 : 1;
    return (a->player > b->player) - (a->player < b->player);
}

static int by_place(const void *left, const void *right) {
    const entrant *a = left, *b = right;
    return a->place < b->place ? -1 : a->place > b->place ? 1 : by_team(a, b);
}

static void sort_entrants(entrant *list, size_t count, int (*compare)(const void *, const void *)) {
    if (count > 2) {
        qsort(list, count, sizeof *list, compare);
    } else if (count == 2 && compare(list, list + 1) > 0) {
        entrant first = list[0];
        list[0] = list[1];
        list[1] = first;
    }
}

static covey_status check_once_each(games_builder *builder, size_t count) {
    const entrant *list = builder->entrants;
    if (count == 2 && list[0].player != list[1].player) return COVEY_OK;
    size_t players = builder->games->players.count;
    COVEY_TRY(grow_array(&builder->marks, &builder->mark_room, players, sizeof *builder->marks));
    while (builder->mark_count < players) builder->marks[builder->mark_count++] = 0;
    uint32_t mark = (uint32_t)builder->games->info.games + 1;
    for (size_t i = 0; i < count; i++) {
        if (builder->marks[list[i].player] == mark)
            return BAD_DATA("\"%.60s\" is in the game twice", name_of(builder, &list[i]));
        builder->marks[list[i].player] = mark;
    }
    return COVEY_OK;
}

/* The entrants are sorted by team. */
static covey_status check_sides(const games_builder *builder, size_t count) {
    const entrant *list = builder->entrants;
    size_t sides = 0, at_home = 0;
    for (size_t first = 0, i; first < count; first = i, sides++) {
        float weight = 0;
        for (i = first; i < count && list[i].team == list[first].team; i++) {
            const char *difference = list[i].place < list[first].place   ? "their result"
                                     : list[i].place > list[first].place ? "their result"
                                     : list[i].home != list[first].home  ? "being at home"
                                                                         : NULL;
            if (difference)
                return BAD_DATA("\"%.60s\" and \"%.60s\" are on one team but differ in %s",
                                name_of(builder, &list[first]), name_of(builder, &list[i]),
                                difference);
            weight += list[i].weight;
        }
        if (weight == 0)
            return BAD_DATA("every weight on the side of \"%.60s\" is 0",
                            name_of(builder, &list[first]));
        at_home += list[first].home;
    }
    if (sides < 2) return BAD_DATA("a game needs two sides, and this has %zu", sides);
    if (at_home > 1) return BAD_DATA("%zu sides are at home, and at most one may be", at_home);
    return COVEY_OK;
}

static void append(covey_rate_games *games, const entrant *list, size_t count, uint32_t first_team,
                   size_t origin) {
    uint32_t side = 0;
    for (size_t i = 0; i < count; i++) {
        if (!i || list[i].team != list[i - 1].team) {
            side = (i && list[i].place == list[i - 1].place ? TIED : 0) |
                   (list[i].home ? AT_HOME : 0) | (list[i].team == first_team ? LISTED_FIRST : 0) |
                   (isnan(list[i].place) ? UNPLAYED : 0);
            games->info.sides++;
            games->pairs += i && !(side & UNPLAYED);
            if ((side & TIED) && !games->draws++) games->first_draw = origin;
            games->info.home_games += list[i].home;
        }
        uint32_t end = i + 1 == count                     ? ENDS_GAME | ENDS_SIDE
                       : list[i + 1].team != list[i].team ? ENDS_SIDE
                                                          : 0;
        games->appearances[games->appearance_count++] =
            (appearance){.player = list[i].player, .flags = side | end, .weight = list[i].weight};
    }
    if (count > games->largest_game) games->largest_game = count;
}

static bool is_sound_duel(const entrant *list, size_t count) {
    return count == 2 && list[0].player != list[1].player && list[0].team < list[1].team &&
           !isnan(list[0].place) && list[0].weight > 0 && list[1].weight > 0 && !list[1].home;
}

/* The commonest game, without a branch on its result, which the CPU could not foresee. */
static void append_duel(covey_rate_games *games, const entrant *list, size_t origin) {
    const uint32_t upset = list[1].place < list[0].place, tied = list[1].place == list[0].place;
    appearance *game = games->appearances + games->appearance_count;
    game[upset] = (appearance){list[0].player, ENDS_SIDE | LISTED_FIRST | list[0].home * AT_HOME,
                               .weight = list[0].weight};
    game[!upset] = (appearance){list[1].player, ENDS_SIDE, .weight = list[1].weight};
    game[1].flags |= ENDS_GAME | tied * TIED;
    if (!games->draws) games->first_draw = origin;
    games->draws += tied;
    games->pairs++;
    games->info.sides += 2;
    games->info.home_games += list[0].home;
    games->appearance_count += 2;
    if (games->largest_game < 2) games->largest_game = 2;
}

covey_status games_add(games_builder *builder, double time, size_t origin) {
    covey_rate_games *games = builder->games;
    entrant *list = builder->entrants;
    size_t count = builder->entrant_count;
    builder->entrant_count = 0;
    if (!count) return BAD_DATA("the game has no players");
    for (size_t i = 1; i < count; i++)
        if (!isnan(list[i].place) != !isnan(list[0].place))
            return BAD_DATA("\"%.60s\" has no result, but others in the game have",
                            name_of(builder, isnan(list[0].place) ? list : &list[i]));
    games->info.unplayed += isnan(list[0].place) != 0;
    if (isnan(list[0].place) && games->purpose == COVEY_RATE_HISTORY) return COVEY_OK;
    if (!(fabs(time) <= RATE_MAX_TIME)) return BAD_DATA("the time %g is out of range", time);
    if (games->appearance_count + count > COVEY_RATE_MAX_APPEARANCES)
        return BAD_DATA("a history may have at most %d appearances", COVEY_RATE_MAX_APPEARANCES);

    COVEY_TRY(grow_array(&games->appearances, &builder->appearance_room,
                         games->appearance_count + count, sizeof *games->appearances));
    COVEY_TRY(grow_array(&games->times, &builder->time_room, games->info.games + 1,
                         sizeof *games->times));
    if (is_sound_duel(list, count)) {
        append_duel(games, list, origin);
    } else {
        const uint32_t first_team = list[0].team;
        COVEY_TRY(check_once_each(builder, count));
        sort_entrants(list, count, by_team);
        COVEY_TRY(check_sides(builder, count));
        sort_entrants(list, count, by_place);
        append(games, list, count, first_team, origin);
    }
    games->times[games->info.games++] = time;
    return COVEY_OK;
}

static covey_status complete(covey_rate_games *games, bool may_be_empty) {
    covey_rate_games_info *info = &games->info;
    if (!info->games && may_be_empty) return COVEY_OK;
    if (!info->games)
        return BAD_DATA(info->unplayed ? "no game has a result" : "there are no games");
    info->players = games->players.count;
    info->draw_share = games->pairs ? (double)games->draws / (double)games->pairs : 0;
    info->first_time = INFINITY;
    info->last_time = -INFINITY;
    for (size_t game = 0; game < info->games; game++) {
        if (info->clock == COVEY_RATE_NO_TIMES) games->times[game] = (double)game + 1;
        if (games->times[game] < info->first_time) info->first_time = games->times[game];
        if (games->times[game] > info->last_time) info->last_time = games->times[game];
    }
    return games->purpose == COVEY_RATE_HISTORY ? history_arrange(games) : COVEY_OK;
}

covey_status games_end(games_builder *builder, covey_status status, covey_rate_games **games) {
    free(builder->entrants);
    free(builder->marks);
    if (status == COVEY_OK) status = complete(builder->games, builder->may_be_empty);
    if (status != COVEY_OK) covey_rate_games_free(builder->games);
    *games = status == COVEY_OK ? builder->games : NULL;
    return status;
}

static covey_status add_listed(games_builder *builder, const covey_rate_game *game, size_t number) {
    for (size_t s = 0; game->sides && s < game->side_count; s++) {
        const covey_rate_side *side = &game->sides[s];
        if (!side->players || !side->player_count) return BAD_DATA("side %zu is empty", s + 1);
        for (size_t i = 0; i < side->player_count; i++) {
            const char *name = side->players[i] ? side->players[i] : "";
            double weight = side->weights ? side->weights[i] : 1;
            uint32_t player;
            COVEY_TRY(games_check_weight(weight));
            COVEY_TRY(games_name_player(builder, name, strlen(name), &player));
            COVEY_TRY(games_enter(
                builder, (entrant){player, (uint32_t)s, side->place, (float)weight, side->home}));
        }
    }
    bool timed = builder->games->info.clock != COVEY_RATE_NO_TIMES;
    return games_add(builder, timed ? game->time : 0, number);
}

covey_status covey_rate_games_create(const covey_rate_game *list, size_t count,
                                     covey_rate_clock clock, covey_rate_purpose purpose,
                                     covey_rate_games **games) {
    if (!games || (count && !list) || (unsigned)clock > COVEY_RATE_DATES ||
        (unsigned)purpose > COVEY_RATE_FIXTURES)
        return covey_set_error(COVEY_ERR_ARGUMENT, "give the games, their clock and their purpose");
    *games = NULL;
    games_builder builder;
    COVEY_TRY(games_begin(&builder, purpose, "game"));
    builder.games->info.clock = clock;
    builder.games->spelling = COVEY_RATE_KEEP_ALIKE;
    covey_status status = COVEY_OK;
    for (size_t i = 0; status == COVEY_OK && i < count; i++)
        if ((status = add_listed(&builder, &list[i], i + 1)) != COVEY_OK)
            covey_set_error(status, "game %zu: %s", i + 1, covey_error());
    return games_end(&builder, status, games);
}

covey_rate_games_info covey_rate_describe(const covey_rate_games *games) { return games->info; }

void covey_rate_games_free(covey_rate_games *games) {
    if (!games) return;
    for (int role = 0; role < COVEY_RATE_ROLES; role++) free((void *)games->info.columns[role]);
    roster_free(&games->players);
    roster_free(&games->plain_names);
    free(games->appearances);
    free(games->times);
    array_free(games->careers);
    free(games);
}
