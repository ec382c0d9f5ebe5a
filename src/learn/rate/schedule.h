/* A part's games in batches that share no player, so that a batch is updated with vector
 * instructions. Each player's games keep their order, so the result is that of one game at a time.
 *
 * A game's message is never stored. A skill without it is the product of what the player's earlier
 * games say and what the later ones say. A sweep carries one of those along in `running`, finds
 * the other in the appearance's slot, and leaves its own there for the sweep back. */
#ifndef COVEY_RATE_SCHEDULE_H
#define COVEY_RATE_SCHEDULE_H

#include "learn/rate/part.h"

enum { MAX_LANES = 8 }; /* every array may be read this far past its end */
#define MIXED_POOLS UINT32_MAX

/* Its games are the duels that were won, the duels that were drawn, and the rest. Its slots are
 * the duels' first players, their second players, and the rest game by game. */
typedef struct batch {
    uint32_t first_slot, slots;
    uint32_t first_game, games, duels, wins;
    uint32_t pool;
} batch;

typedef struct schedule {
    const rate_part *part;
    const scaled_model *model;
    batch *batches;
    size_t batch_count;

    /* By slot. */
    uint32_t *player;
    float *elapsed;
    float *growth; /* of the skill since the game before; NULL in the plain model */
    float *kept;   /* the share of it that carries over; NULL without reversion */
    double *pi, *tau;
    double *former_mean;  /* of pi and tau, at the last extrapolation */
    double *mean, *sigma; /* the marginal */

    /* By game. */
    uint32_t *first_appearance; /* not for duels */
    float *home_sign;           /* for duels: 1, -1 or 0 as the first, second or no side is home */
    double *home_pi, *home_tau;

    uint32_t *last_slot; /* by player */
    uint32_t *slot_of;   /* by appearance, if asked for */

    /* Room for one batch. */
    double *cavity_mean, *cavity_variance, *pull, *grip;
    struct game_side *sides;
    void *memory;
} schedule;

/* Call rate_schedule_free even after a failure. */
covey_status rate_schedule_create(const rate_part *part, const scaled_model *model, bool map_slots,
                                  schedule *plan);
void rate_schedule_free(schedule *plan);

/* One pass over all batches. */
typedef struct sweep {
    bool forward;
    bool extrapolate, record; /* the latter keeps the marginals, and measures their moves */
    double drift, margin;
    gaussian *running;   /* by player: comes in at one end of the part, and leaves at the other */
    gaussian home;       /* its marginal, held fixed */
    double home_damping; /* the share of its old value that a message to it keeps */

    /* A sweep first moves each stored mean by its pool's shift. To extrapolate, it then moves it on
     * by this share of its last step. */
    const double *shift;
    double momentum;

    gaussian to_home;                 /* the product of the games' messages */
    force *on_level;                  /* by pool; a backward sweep adds to it */
    double largest_move, square_move; /* of the marginals, if recorded */
} sweep;

/* From kernels/sweep.c, for this CPU. */
typedef void sweep_fn(const schedule *plan, sweep *pass);
sweep_fn *rate_sweep_kernel(void);

/* Collective. Sweeps until the marginals settle, from where rate_filter left `part` and `found`.
 * Fills `found`, and the result's account of the iterations. */
covey_status rate_smooth(rate_part *part, const schedule *plan, const scaled_model *model,
                         const covey_rate_options *options, estimates *found,
                         covey_rate_result *result);

#endif
