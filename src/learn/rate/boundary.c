#include "learn/rate/boundary.h"

#include "data/memory.h"

enum { MAX_HOPS = 14 }; /* more would cost more than a sweep */

static gaussian *entering(const rate_part *part, bool forward) {
    return forward ? part->from_earlier : part->from_later;
}

static gaussian *leaving(const rate_part *part, bool forward) {
    return forward ? part->to_later : part->to_earlier;
}

covey_status boundary_create(rate_part *part, double drift, boundary *self) {
    int hops = part->working_ranks - 2;
    *self = (boundary){.part = part, .hops = hops < 0 ? 0 : hops > MAX_HOPS ? MAX_HOPS : hops};
    for (int forward = 0; forward < 2; forward++) {
        COVEY_TRY(array_alloc(&self->former_means[forward], part->player_count, sizeof(double)));
        COVEY_TRY(array_alloc(&self->passages[forward], part->player_count, sizeof(passage)));
    }
    COVEY_TRY(array_alloc(&self->drifts, part->player_count, sizeof *self->drifts));
    for (size_t i = 0; self->hops && i < part->appearance_count; i++)
        self->drifts[part->appearances[i].player] += drift * part->appearances[i].elapsed;
    for (size_t player = 0; self->hops && player < part->player_count; player++)
        self->passages[false][player].gain = 1;
    return COVEY_OK;
}

void boundary_free(boundary *self) {
    for (int forward = 0; forward < 2; forward++) {
        array_free(self->former_means[forward]);
        array_free(self->passages[forward]);
    }
    array_free(self->drifts);
}

/* Each drift q lets through 1 / (1 + pi q) of what came before, and pi mostly lies between its
 * values at the two ends. */
void boundary_note_sweep(boundary *self, bool forward) {
    const gaussian *in = entering(self->part, forward), *out = leaving(self->part, forward);
    for (size_t i = 0; self->hops && i < self->part->player_count; i++) {
        double loss = self->drifts[i] * (in[i].pi > out[i].pi ? in[i].pi : out[i].pi);
        double gain = 1 / (1 + loss + loss * loss / 2);
        passage *through = &self->passages[forward][i];
        /* The margin keeps own.pi clear of 0, where its mean would be all rounding. */
        if (gain * in[i].pi > 0.999 * out[i].pi) gain = 0.999 * out[i].pi / in[i].pi;
        through->gain = gain;
        through->own = (gaussian){out[i].pi - gain * in[i].pi, out[i].tau - gain * in[i].tau};
    }
}

static void relay(boundary *self, bool forward) {
    const gaussian *in = entering(self->part, forward);
    gaussian *out = leaving(self->part, forward);
    for (size_t i = 0; i < self->part->player_count; i++) {
        const passage *through = &self->passages[forward][i];
        out[i] = (gaussian){through->own.pi + through->gain * in[i].pi,
                            through->own.tau + through->gain * in[i].tau};
    }
}

covey_status boundary_exchange(boundary *self, int parity) {
    static const covey_exchange_mode backward = {.reverse = true};
    rate_part *part = self->part;
    for (int hop = 0; hop <= self->hops; hop++, parity = !parity) {
        if (hop) relay(self, part->rank % 2 == parity);
        COVEY_TRY(
            covey_exchange_run(part->by_earlier[parity], part->to_later, part->from_earlier, NULL));
        COVEY_TRY(covey_exchange_run(part->by_later[!parity], part->to_earlier, part->from_later,
                                     &backward));
    }
    return COVEY_OK;
}

void boundary_move(boundary *self, const double *shift, bool extrapolate, double momentum) {
    const rate_part *part = self->part;
    for (size_t i = 0; part->working_ranks > 1 && i < part->player_count; i++) {
        double by = shift[part->facts[i].pool];
        for (int forward = 0; forward < 2; forward++) {
            /* What enters at the start of a career is the prior, which stays put. */
            if (!forward || part->facts[i].played_earlier) {
                gaussian *in = &entering(part, forward)[i];
                in->tau += in->pi * by;
                if (extrapolate) extrapolate_mean(in, &self->former_means[forward][i], momentum);
            }
            if (!self->hops) continue;
            passage *through = &self->passages[forward][i];
            through->own.tau += through->own.pi * by;
            if (extrapolate) extrapolate_mean(&through->own, &through->former_mean, momentum);
        }
    }
}
