/* One sweep over a schedule. A batch goes through three loops: find each skill without its game,
 * work out the games' forces, and pass the updated skills on. Lanes past the end of a batch compute
 * on the next batch's values, and are masked wherever they would be kept. */
#include "learn/rate/kernels/truncate.h"
#include "learn/rate/schedule.h"

typedef struct totals {
    vector home_pi, home_tau, largest_move, square_move;
} totals;

INLINE vector shifts(const schedule *plan, const sweep *pass, const batch *own, size_t slot) {
    if (own->pool != MIXED_POOLS) return splat(pass->shift[own->pool]);
    vector shift;
    for (int lane = 0; lane < LANES; lane++)
        shift[lane] = pass->shift[plan->part->facts[plan->player[slot + lane]].pool];
    return shift;
}

INLINE void find_cavities(const schedule *plan, const sweep *pass, const batch *own) {
    for (size_t i = 0; i < own->slots; i += LANES) {
        size_t slot = own->first_slot + i;
        mask live = lanes_before(i, own->slots);
        vector pi, tau;
        for (int lane = 0; lane < LANES; lane++) {
            pi[lane] = pass->running[plan->player[slot + lane]].pi;
            tau[lane] = pass->running[plan->player[slot + lane]].tau;
        }
        if (pass->forward) {
            vector carried = plan->kept ? load_floats(plan->kept + slot) : splat(1);
            vector scale =
                1 / (carried * carried + pi * pass->drift * load_floats(plan->elapsed + slot));
            pi *= scale;
            tau *= scale * carried;
            if (plan->growth) tau += pi * load_floats(plan->growth + slot);
        }
        vector other_pi = load(plan->pi + slot), other_tau = load(plan->tau + slot);
        store_where(live, plan->pi + slot, pi);
        store_where(live, plan->tau + slot, tau);
        other_tau += other_pi * shifts(plan, pass, own, slot);
        if (pass->extrapolate) {
            vector mean = other_tau / (other_pi + 1e-300);
            other_tau =
                other_pi * (mean + pass->momentum * (mean - load(plan->former_mean + slot)));
            store_where(live, plan->former_mean + slot, mean);
        }
        vector variance = 1 / (pi + other_pi);
        store(plan->cavity_mean + i, (tau + other_tau) * variance);
        store(plan->cavity_variance + i, variance);
    }
}

/* A batch is walked upward whichever way the sweep goes, and players come at random, so the CPU
 * cannot foresee either. Asks for what a later batch will need of 2 * LANES slots. */
INLINE void fetch_ahead(const schedule *plan, const sweep *pass, size_t slot) {
    enum { AHEAD = 256, LINE = 8 };
    ptrdiff_t ahead = pass->forward ? AHEAD : -AHEAD;
    if (slot < 2 * (size_t)AHEAD || slot + 3 * (size_t)AHEAD > plan->part->appearance_count) return;
    slot += (size_t)ahead;
    __builtin_prefetch(plan->player + slot + ahead);
    __builtin_prefetch(plan->elapsed + slot);
#pragma GCC unroll 16
    for (size_t i = 0; i < 2 * (size_t)LANES; i++)
        __builtin_prefetch(&pass->running[plan->player[slot + i]]);
    for (size_t at = slot; at < slot + 2 * (size_t)LANES; at += LINE) {
        __builtin_prefetch(plan->pi + at);
        __builtin_prefetch(plan->tau + at);
        if (pass->extrapolate) __builtin_prefetch(plan->former_mean + at);
        if (!pass->record) continue;
        __builtin_prefetch(plan->mean + at);
        __builtin_prefetch(plan->sigma + at);
    }
}

INLINE void update_duels(const schedule *plan, const sweep *pass, const batch *own, bool any_home,
                         totals *sums) {
    const double *mean = plan->cavity_mean, *variance = plan->cavity_variance;
    size_t count = own->duels;
    for (size_t i = 0; i < count; i += LANES) {
        size_t game = own->first_game + i;
        mask live = lanes_before(i, count);
        fetch_ahead(plan, pass, own->first_slot + 2 * i);
        vector lead = load(mean + i) - load(mean + count + i);
        vector spread = load(variance + i) + load(variance + count + i) + 2;
        vector sign = {0}, home_mean = {0}, home_variance = {0};
        if (any_home) {
            sign = load_floats(plan->home_sign + game);
            home_variance = 1 / (pass->home.pi - load(plan->home_pi + game));
            home_mean = (pass->home.tau - load(plan->home_tau + game)) * home_variance;
            lead += sign * home_mean;
            spread += sign * sign * home_variance;
        }
        vector scale = 1 / root(spread);
        forces on =
            truncate_lanes(lead * scale, pass->margin * M_SQRT2 * scale, live,
                           ~lanes_before(i, own->wins), i + LANES > own->wins && own->wins < count);
        vector pull = on.pull * scale, grip = on.grip * scale * scale;
        store(plan->pull + i, pull);
        store(plan->grip + i, grip);
        if (!any_home) continue;
        grip *= sign * sign;
        scale = 1 / (1 - home_variance * grip);
        vector pi = grip * scale, tau = (sign * pull + home_mean * grip) * scale;
        pi += pass->home_damping * (load(plan->home_pi + game) - pi);
        tau += pass->home_damping * (load(plan->home_tau + game) - tau);
        store_where(live, plan->home_pi + game, pi);
        store_where(live, plan->home_tau + game, tau);
        sums->home_pi += only(live, pi);
        sums->home_tau += only(live, tau);
    }
    for (size_t i = 0; i < count; i += LANES) {
        store(plan->pull + count + i, -load(plan->pull + i));
        store(plan->grip + count + i, load(plan->grip + i));
    }
}

static void update_others(const schedule *plan, sweep *pass, const batch *own) {
    const rate_part *part = plan->part;
    game_update update = {.margin = pass->margin, .sides = plan->sides};
    size_t at = 2 * (size_t)own->duels;
    for (size_t i = own->first_game + own->duels; i < own->first_game + own->games; i++) {
        const appearance *game = part->appearances + plan->first_appearance[i];
        update.mean = plan->cavity_mean + at;
        update.variance = plan->cavity_variance + at;
        update.pull = plan->pull + at;
        update.grip = plan->grip + at;
        if (part->any_home)
            update.home = moments_of(
                gaussian_over(pass->home, (gaussian){plan->home_pi[i], plan->home_tau[i]}));
        at += rate_update_game(game, &update);
        if (part->any_home) {
            gaussian message = message_of(update.home, update.on_home);
            message.pi += pass->home_damping * (plan->home_pi[i] - message.pi);
            message.tau += pass->home_damping * (plan->home_tau[i] - message.tau);
            plan->home_pi[i] = message.pi;
            plan->home_tau[i] = message.tau;
            pass->to_home = gaussian_times(pass->to_home, message);
        }
        if (pass->forward) continue;
        uint32_t pool = own->pool == MIXED_POOLS ? part->facts[game->player].pool : own->pool;
        pass->on_level[pool].pull += update.on_level.pull;
        pass->on_level[pool].grip += update.on_level.grip;
    }
}

INLINE void pass_on(const schedule *plan, const sweep *pass, const batch *own, totals *sums) {
    for (size_t i = 0; i < own->slots; i += LANES) {
        size_t slot = own->first_slot + i;
        vector mean = load(plan->cavity_mean + i), variance = load(plan->cavity_variance + i);
        vector pull = load(plan->pull + i), grip = load(plan->grip + i);
        vector kept = 1 - variance * grip;
        /* The running Gaussian times the game's message, over the common denominator `kept`. */
        vector pi = load(plan->pi + slot) * kept + grip;
        vector tau = load(plan->tau + slot) * kept + pull + mean * grip;
        vector scale =
            1 /
            (pass->forward ? kept : kept + pi * pass->drift * load_floats(plan->elapsed + slot));
        pi *= scale;
        tau *= scale;
        if (plan->growth && !pass->forward) tau -= pi * load_floats(plan->growth + slot);
        if (plan->kept && !pass->forward) {
            vector carried = load_floats(plan->kept + slot);
            pi *= carried * carried;
            tau *= carried;
        }
        const uint32_t *player = plan->player + slot;
        if (i + LANES <= own->slots) {
#pragma GCC unroll 8
            for (int lane = 0; lane < LANES; lane++)
                pass->running[player[lane]] = (gaussian){pi[lane], tau[lane]};
        } else {
            for (size_t lane = 0; i + lane < own->slots; lane++)
                pass->running[player[lane]] = (gaussian){pi[lane], tau[lane]};
        }
        if (!pass->record) continue;
        mask live = lanes_before(i, own->slots);
        vector sigma = root(variance * kept);
        mean += variance * pull;
        vector move = only(live, mean - load(plan->mean + slot));
        vector sigma_move = only(live, sigma - load(plan->sigma + slot));
        sums->square_move += move * move;
        sums->largest_move =
            larger(sums->largest_move, larger(magnitude(move), magnitude(sigma_move)));
        store_where(live, plan->mean + slot, mean);
        store_where(live, plan->sigma + slot, sigma);
    }
}

sweep_fn ISA_NAME(rate_sweep_);

void ISA_NAME(rate_sweep_)(const schedule *shared_plan, sweep *pass) {
    /* Copies that no store can alias, so that their fields stay in registers. */
    const schedule plan = *shared_plan;
    const sweep fixed = *pass;
    const bool any_home = plan.part->any_home;
    totals sums = {0};
    pass->to_home = (gaussian){0, 0};
    for (size_t i = 0; i < plan.batch_count; i++) {
        size_t index = fixed.forward ? i : plan.batch_count - 1 - i;
        const batch own = plan.batches[index];
        find_cavities(&plan, &fixed, &own);
        update_duels(&plan, &fixed, &own, any_home, &sums);
        if (own.games > own.duels) update_others(shared_plan, pass, &plan.batches[index]);
        pass_on(&plan, &fixed, &own, &sums);
    }
    pass->to_home.pi += sum_lanes(sums.home_pi);
    pass->to_home.tau += sum_lanes(sums.home_tau);
    pass->square_move = sum_lanes(sums.square_move);
    pass->largest_move = 0;
    for (int lane = 0; lane < LANES; lane++)
        pass->largest_move = fmax(pass->largest_move, sums.largest_move[lane]);
}
