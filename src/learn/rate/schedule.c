#include "learn/rate/schedule.h"

#include "data/memory.h"
#include "data/names.h"

#include <covey/system.h>

enum {
    BATCH_SLOTS = 128, /* enough to hide the arithmetic's latency */
    AHEAD = 32,        /* appearances to fetch ahead by */
    PAGE = 4096,
    STAGGER = 5 * 64 /* keeps the arrays, which are walked in step, in different cache sets */
};

/* How much of a batch has its slots so far. */
typedef struct seated {
    uint32_t wins, draws, others, other_slots;
} seated;

typedef struct planner {
    schedule *plan;
    uint32_t *onward; /* by batch: itself if it has room, or else no later than the next that has */
    size_t batch_room, onward_room, widest;
    uint32_t *batch_of; /* by game */
    seated *so_far;
} planner;

static covey_status first_with_room(planner *self, uint32_t from, uint32_t *found) {
    schedule *plan = self->plan;
    uint32_t *onward = self->onward;
    while (from < plan->batch_count && onward[from] != from) {
        uint32_t next = onward[from];
        if (next < plan->batch_count) onward[from] = onward[next];
        from = next;
    }
    *found = from;
    if (from < plan->batch_count) return COVEY_OK;
    COVEY_TRY(grow_array(&plan->batches, &self->batch_room, (size_t)from + 1, sizeof(batch)));
    COVEY_TRY(grow_array(&self->onward, &self->onward_room, (size_t)from + 1, sizeof from));
    plan->batches[from] = (batch){0};
    self->onward[from] = from;
    plan->batch_count++;
    return COVEY_OK;
}

/* Each game goes to the first batch with room after those of its players' previous games. */
static covey_status fill_batches(planner *self) {
    const rate_part *part = self->plan->part;
    uint32_t *free_from = self->plan->last_slot;
    const appearance *game = part->appearances;
    for (size_t index = 0; index < part->game_count; index++) {
        uint32_t size = 0, from = 0, chosen;
        if (index + AHEAD < part->game_count) {
            __builtin_prefetch(&free_from[game[AHEAD].player]);
            __builtin_prefetch(&free_from[game[AHEAD + 1].player]);
        }
        do from = free_from[game[size].player] > from ? free_from[game[size].player] : from;
        while (!(game[size++].flags & ENDS_GAME));
        COVEY_TRY(first_with_room(self, from, &chosen));
        for (size_t i = 0; i < size; i++) free_from[game[i].player] = chosen + 1;
        self->batch_of[index] = chosen;

        batch *own = &self->plan->batches[chosen];
        uint32_t pool = part->pools > 1 ? part->facts[game->player].pool : 0;
        own->pool = !own->games++ || own->pool == pool ? pool : MIXED_POOLS;
        own->duels += is_duel(game);
        own->wins += is_duel(game) && !(game[1].flags & TIED);
        own->slots += size;
        if (own->slots >= BATCH_SLOTS) self->onward[chosen] = chosen + 1;
        if (own->slots > self->widest) self->widest = own->slots;
        game += size;
    }
    return COVEY_OK;
}

static void *carve(char *memory, size_t *used, size_t count, size_t size) {
    size_t start = *used;
    *used += divide_up((count + MAX_LANES) * size, PAGE) * PAGE + STAGGER;
    return memory ? memory + start : NULL;
}

/* Returns the bytes needed; the arrays are set once plan->memory is. */
static size_t lay_out(schedule *plan, size_t widest) {
    char *memory = plan->memory;
    size_t used = 0, slots = plan->part->appearance_count, games = plan->part->game_count;
    size_t home_games = plan->part->any_home ? games : 0;
    plan->player = carve(memory, &used, slots, sizeof(uint32_t));
    plan->elapsed = carve(memory, &used, slots, sizeof(float));
    if (plan->model->reversion > 0) plan->kept = carve(memory, &used, slots, sizeof(float));
    if (plan->model->rookie_gap > 0 || plan->model->reversion > 0)
        plan->growth = carve(memory, &used, slots, sizeof(float));
    double **by_slot[] = {&plan->pi, &plan->tau, &plan->former_mean, &plan->mean, &plan->sigma};
    for (size_t i = 0; i < sizeof by_slot / sizeof *by_slot; i++)
        *by_slot[i] = carve(memory, &used, slots, sizeof(double));
    plan->first_appearance = carve(memory, &used, games, sizeof(uint32_t));
    plan->home_sign = carve(memory, &used, home_games, sizeof(float));
    plan->home_pi = carve(memory, &used, home_games, sizeof(double));
    plan->home_tau = carve(memory, &used, home_games, sizeof(double));
    double **by_batch[] = {&plan->cavity_mean, &plan->cavity_variance, &plan->pull, &plan->grip};
    for (size_t i = 0; i < sizeof by_batch / sizeof *by_batch; i++)
        *by_batch[i] = carve(memory, &used, widest, sizeof(double));
    return used;
}

static void seat(schedule *plan, const appearance *one, uint32_t slot) {
    plan->player[slot] = one->player;
    plan->elapsed[slot] = one->elapsed;
    if (plan->kept) {
        const lapse over = lapse_of(plan->model->reversion, one->elapsed);
        plan->elapsed[slot] = (float)over.time;
        plan->kept[slot] = (float)over.kept;
        plan->growth[slot] = (float)((1 - (double)plan->kept[slot]) * plan->model->newcomer.mean);
    } else if (plan->growth) {
        const double games = games_before(one, &plan->part->facts[one->player]);
        plan->growth[slot] = (float)(plan->model->rookie_gap * gap_just_closed(games));
    }
    plan->last_slot[one->player] = slot;
    if (plan->slot_of) plan->slot_of[one - plan->part->appearances] = slot;
}

static void seat_games(planner *self) {
    schedule *plan = self->plan;
    for (size_t i = 1; i < plan->batch_count; i++) {
        const batch *before = &plan->batches[i - 1];
        plan->batches[i].first_slot = before->first_slot + before->slots;
        plan->batches[i].first_game = before->first_game + before->games;
    }
    const appearance *game = plan->part->appearances;
    for (size_t index = 0; index < plan->part->game_count; index++) {
        const batch *own = &plan->batches[self->batch_of[index]];
        seated *placed = &self->so_far[self->batch_of[index]];
        if (is_duel(game)) {
            uint32_t drawn = (game[1].flags & TIED) != 0;
            uint32_t at = drawn ? own->wins + placed->draws : placed->wins;
            placed->draws += drawn;
            placed->wins += !drawn;
            if (plan->part->any_home)
                plan->home_sign[own->first_game + at] =
                    (float)(!!(game[0].flags & AT_HOME) - !!(game[1].flags & AT_HOME));
            seat(plan, game++, own->first_slot + at);
            seat(plan, game++, own->first_slot + own->duels + at);
            continue;
        }
        plan->first_appearance[own->first_game + own->duels + placed->others++] =
            (uint32_t)(game - plan->part->appearances);
        do seat(plan, game, own->first_slot + 2 * own->duels + placed->other_slots++);
        while (!(game++->flags & ENDS_GAME));
    }
}

static covey_status make_plan(planner *self, bool map_slots) {
    schedule *plan = self->plan;
    const rate_part *part = plan->part;
    COVEY_TRY(array_alloc(&self->batch_of, part->game_count, sizeof *self->batch_of));
    COVEY_TRY(array_alloc(&plan->last_slot, part->player_count, sizeof *plan->last_slot));
    if (map_slots)
        COVEY_TRY(array_alloc(&plan->slot_of, part->appearance_count, sizeof *plan->slot_of));
    COVEY_TRY(rate_sides_alloc(&plan->sides, part->largest_game));
    COVEY_TRY(fill_batches(self));
    size_t bytes = lay_out(plan, self->widest);
    COVEY_TRY(array_alloc(&plan->memory, bytes, 1));
    lay_out(plan, self->widest);
    COVEY_TRY(array_alloc(&self->so_far, plan->batch_count, sizeof *self->so_far));
    seat_games(self);
    /* This rank is waiting for the filter now, so it is the time to get the pages. */
    for (double *page = plan->pi; page < plan->former_mean; page += PAGE / sizeof *page) *page = 0;
    return COVEY_OK;
}

covey_status rate_schedule_create(const rate_part *part, const scaled_model *model, bool map_slots,
                                  schedule *plan) {
    *plan = (schedule){.part = part, .model = model};
    planner self = {.plan = plan};
    covey_status status = make_plan(&self, map_slots);
    free(self.onward);
    array_free(self.batch_of);
    array_free(self.so_far);
    return status;
}

void rate_schedule_free(schedule *plan) {
    free(plan->batches);
    array_free(plan->last_slot);
    array_free(plan->slot_of);
    array_free(plan->sides);
    array_free(plan->memory);
}

extern sweep_fn rate_sweep_base, rate_sweep_avx2, rate_sweep_avx512;

sweep_fn *rate_sweep_kernel(void) {
    static sweep_fn *const kernels[] = {
        [COVEY_ISA_BASE] = rate_sweep_base,
#ifdef __x86_64__
        [COVEY_ISA_AVX2] = rate_sweep_avx2,
        [COVEY_ISA_AVX512] = rate_sweep_avx512,
#endif
    };
    return kernels[covey_instruction_set()];
}
