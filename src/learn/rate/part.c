#include "learn/rate/part.h"

#include "data/memory.h"
#include "learn/agree.h"

#include <covey/collectives.h>
#include <math.h>
#include <string.h>

enum { MIN_RANK_GAMES = 512 }; /* with fewer, a rank costs more than it saves */

/* Needed only while the part is being made. */
typedef struct workspace {
    size_t all_players;
    size_t *counts;      /* by rank */
    player_facts *facts; /* by global player */
    uint64_t *places;    /* likewise: 1 + a rank in the high half, its number in the low */
    size_t *starts, *indices, *sources;
} workspace;

/* Cuts between games, so that the working ranks have about as many appearances each. */
static void cut_history(const covey_rate_games *games, size_t ranks, size_t *bytes) {
    for (size_t rank = 0, begin = 0; rank < ranks; rank++) {
        size_t end = games->appearance_count * (rank + 1) / ranks;
        while (!(games->appearances[end - 1].flags & ENDS_GAME)) end++;
        bytes[rank] = (end - begin) * sizeof(appearance);
        begin = end;
    }
}

static covey_status allocate_workspace(workspace *work, size_t ranks) {
    COVEY_TRY(array_alloc(&work->counts, ranks, sizeof *work->counts));
    COVEY_TRY(array_alloc(&work->starts, ranks, sizeof *work->starts));
    COVEY_TRY(array_alloc(&work->facts, work->all_players, sizeof *work->facts));
    return array_alloc(&work->places, work->all_players, sizeof *work->places);
}

static covey_status distribute(rate_part *part, const covey_rate_games *games,
                               const player_facts *facts, workspace *work) {
    covey_group *group = part->group;
    size_t ranks = (size_t)covey_size(group);
    struct {
        size_t games, players, pools, largest_game, home_games;
    } whole = {0};
    if (games) {
        whole.games = games->info.games;
        whole.players = games->players.count;
        whole.pools = games->info.pools;
        whole.largest_game = games->largest_game;
        whole.home_games = games->info.home_games;
    }
    COVEY_TRY(covey_broadcast(group, &whole, sizeof whole, COVEY_U8, 0));
    part->working_ranks = (int)smaller(ranks, whole.games / MIN_RANK_GAMES);
    if (!part->working_ranks) part->working_ranks = 1;
    part->pools = whole.pools;
    part->largest_game = whole.largest_game;
    part->any_home = whole.home_games;
    work->all_players = whole.players;
    COVEY_TRY(agree(group, allocate_workspace(work, ranks)));
    if (games) {
        cut_history(games, (size_t)part->working_ranks, work->counts);
        memcpy(work->facts, facts, whole.players * sizeof *facts);
    }
    COVEY_TRY(covey_broadcast(group, work->counts, ranks * sizeof *work->counts, COVEY_U8, 0));
    COVEY_TRY(covey_broadcast(group, work->facts, whole.players * sizeof *facts, COVEY_U8, 0));
    size_t bytes = work->counts[part->rank];
    part->appearance_count = bytes / sizeof(appearance);
    COVEY_TRY(agree(group, array_alloc(&part->appearances, bytes, 1)));
    return covey_scatterv(group, games ? games->appearances : NULL, work->counts, NULL,
                          part->appearances, bytes, COVEY_U8, 0);
}

/* Players keep their order, so that exchanges walk memory in order. */
static covey_status renumber(rate_part *part, workspace *work) {
    uint64_t *places = work->places, here = (uint64_t)(part->rank + 1) << 32;
    for (size_t i = 0; i < part->appearance_count; i++) {
        places[part->appearances[i].player] = here;
        part->game_count += part->appearances[i].flags & ENDS_GAME;
    }
    size_t count = 0;
    for (size_t player = 0; player < work->all_players; player++)
        if (places[player]) places[player] |= count++;
    for (size_t i = 0; i < part->appearance_count; i++)
        part->appearances[i].player = (uint32_t)places[part->appearances[i].player];

    part->player_count = count;
    COVEY_TRY(array_alloc(&part->global_player, count, sizeof *part->global_player));
    COVEY_TRY(array_alloc(&part->facts, count, sizeof *part->facts));
    COVEY_TRY(array_alloc(&work->indices, count, sizeof *work->indices));
    COVEY_TRY(array_alloc(&work->sources, count, sizeof *work->sources));
    COVEY_TRY(array_alloc(&part->from_earlier, 4 * count, sizeof(gaussian)));
    part->from_later = part->from_earlier + count;
    part->to_earlier = part->from_later + count;
    part->to_later = part->to_earlier + count;
    for (uint32_t player = 0; player < work->all_players; player++) {
        if (!places[player]) continue;
        part->global_player[(uint32_t)places[player]] = player;
        part->facts[(uint32_t)places[player]] = work->facts[player];
    }
    return COVEY_OK;
}

enum { EVEN_RANKS = 1, ODD_RANKS = 2 };

/* The rank where a player last played before this one, if it is among `senders`; otherwise -1. */
static int sender_of(const rate_part *part, const workspace *work, size_t player, int senders) {
    if (!part->facts[player].played_earlier) return -1;
    int rank = (int)(work->places[part->global_player[player]] >> 32) - 1;
    return senders >> rank % 2 & 1 ? rank : -1;
}

static covey_status plan_crossings(const rate_part *part, workspace *work, int senders,
                                   covey_exchange **plan) {
    size_t ranks = (size_t)covey_size(part->group);
    memset(work->counts, 0, ranks * sizeof *work->counts);
    for (size_t player = 0; player < part->player_count; player++) {
        int sender = sender_of(part, work, player, senders);
        if (sender >= 0) work->counts[sender]++;
    }
    for (size_t rank = 0, start = 0; rank < ranks; start += work->counts[rank++])
        work->starts[rank] = start;
    for (size_t player = 0; player < part->player_count; player++) {
        int sender = sender_of(part, work, player, senders);
        if (sender < 0) continue;
        size_t at = work->starts[sender]++;
        work->indices[at] = player;
        work->sources[at] = (uint32_t)work->places[part->global_player[player]];
    }
    covey_index_lists receive = {part->player_count, work->counts, work->indices};
    return covey_exchange_from_receivers(part->group, sizeof(gaussian), &receive, work->sources,
                                         part->player_count, plan);
}

static covey_status connect_chains(rate_part *part, workspace *work) {
    COVEY_TRY(covey_exscan(part->group, work->places, work->places, work->all_players, COVEY_U64,
                           COVEY_MAX));
    for (size_t player = 0; player < part->player_count; player++)
        part->facts[player].played_earlier =
            part->rank && work->places[part->global_player[player]];
    for (int parity = 0; parity < 2; parity++) {
        int all = part->rank % 2 == parity ? EVEN_RANKS | ODD_RANKS : 0;
        COVEY_TRY(plan_crossings(part, work, 1 << parity, &part->by_earlier[parity]));
        COVEY_TRY(plan_crossings(part, work, all, &part->by_later[parity]));
    }
    return COVEY_OK;
}

covey_status rate_part_create(covey_group *group, const covey_rate_games *games,
                              const player_facts *facts, rate_part *part) {
    *part = (rate_part){.group = group, .rank = covey_rank(group)};
    workspace work = {0};
    covey_status status = distribute(part, part->rank ? NULL : games, facts, &work);
    if (status == COVEY_OK) status = agree(group, renumber(part, &work));
    if (status == COVEY_OK) status = connect_chains(part, &work);
    void *arrays[] = {work.counts, work.facts,   work.places,
                      work.starts, work.indices, work.sources};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) array_free(arrays[i]);
    return status;
}

void rate_part_free(rate_part *part) {
    for (int parity = 0; parity < 2; parity++) {
        covey_exchange_free(part->by_earlier[parity]);
        covey_exchange_free(part->by_later[parity]);
    }
    array_free(part->appearances);
    array_free(part->global_player);
    array_free(part->facts);
    array_free(part->from_earlier);
}

covey_status rate_poll_interrupt(const rate_part *part, const covey_rate_options *options,
                                 bool *stop) {
    uint8_t any = options->interrupt && *options->interrupt;
    COVEY_TRY(covey_allreduce(part->group, &any, &any, 1, COVEY_U8, COVEY_MAX));
    *stop = any;
    return COVEY_OK;
}
