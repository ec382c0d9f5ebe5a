#include "learn/rate/trials.h"

#include "data/memory.h"

#include <covey/system.h>

covey_status trials_create(const rate_start *start, trials *all) {
    *all = (trials){.start = start};
    const size_t largest = start->games->largest_game;
    for (size_t i = 0; i < TRIALS; i++) COVEY_TRY(game_room_create(largest, &all->rooms[i]));
    COVEY_TRY(array_alloc(&all->tiers, largest, sizeof *all->tiers));
    return array_alloc(&all->skills, start->games->players.count, sizeof *all->skills);
}

void trials_free(trials *all) {
    array_free(all->skills);
    array_free(all->tiers);
    for (size_t i = 0; i < TRIALS; i++) game_room_free(&all->rooms[i]);
}

void trials_restart(trials *all, const covey_rate_model models[TRIALS], size_t count) {
    const rate_start *start = all->start;
    scaled_model scaled[TRIALS];
    all->count = count;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        const scaled_model own = scaled[trial] = rate_scale_model(&models[trial], start->so_far);
        all->drift[trial] = own.drift;
        all->reversion[trial] = own.reversion;
        all->margin[trial] = own.margin;
        all->rookie_gap[trial] = own.rookie_gap;
        all->home.mean[trial] = own.home.mean;
        all->home.variance[trial] = own.home.variance;
        all->newcomer_mean[trial] = own.newcomer.mean;
        all->log_evidence[trial] = 0;
    }
    all->first = scaled[0];
    for (size_t player = 0; player < start->games->players.count; player++)
        for (size_t trial = 0; trial < TRIALS; trial++) {
            moments prior = rate_prior_of(&start->facts[player], &scaled[trial]);
            all->skills[player].mean[trial] = prior.mean;
            all->skills[player].variance[trial] = prior.variance;
        }
}

extern trials_fn rate_trials_base, rate_trials_avx2, rate_trials_avx512;

void trials_run(trials *all, const appearance *games, const appearance *end) {
    static trials_fn *const kernels[] = {
        [COVEY_ISA_BASE] = rate_trials_base,
#ifdef __x86_64__
        [COVEY_ISA_AVX2] = rate_trials_avx2,
        [COVEY_ISA_AVX512] = rate_trials_avx512,
#endif
    };
    kernels[covey_instruction_set()](all, games, end);
}
