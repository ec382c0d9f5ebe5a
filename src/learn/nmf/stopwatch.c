#include "learn/nmf/engine.h"

void stopwatch_switch(stopwatch *watch, stage next) {
    static const char *const names[STAGE_COUNT] = {
        NULL,       "allgather", "allreduce",     "reduce_scatter",     "gram",
        "multiply", "nnls",      "error_compute", "error_communication"};
    if (!watch || watch->now == next) return;
    if (watch->now != STAGE_NONE && watch->status == COVEY_OK)
        watch->status = covey_phase_end(watch->group);
    if (next != STAGE_NONE && watch->status == COVEY_OK)
        watch->status = covey_phase_begin(watch->group, names[next]);
    double now = covey_seconds();
    watch->seconds[watch->now] += now - watch->since;
    watch->since = now;
    watch->now = next;
}

covey_status stopwatch_gather(const stopwatch *watch, double total,
                              covey_nmf_breakdown *breakdown) {
    const double *of = watch->seconds;
    const struct {
        covey_spread *spread;
        double seconds;
    } fields[] = {
        {&breakdown->total, total},
        {&breakdown->compute, of[STAGE_GRAM] + of[STAGE_MULTIPLY] + of[STAGE_NNLS]},
        {&breakdown->communication,
         of[STAGE_ALLGATHER] + of[STAGE_ALLREDUCE] + of[STAGE_REDUCE_SCATTER]},
        {&breakdown->allgather, of[STAGE_ALLGATHER]},
        {&breakdown->allreduce, of[STAGE_ALLREDUCE]},
        {&breakdown->reduce_scatter, of[STAGE_REDUCE_SCATTER]},
        {&breakdown->gram, of[STAGE_GRAM]},
        {&breakdown->multiply, of[STAGE_MULTIPLY]},
        {&breakdown->nnls, of[STAGE_NNLS]},
        {&breakdown->error_compute, of[STAGE_ERROR_COMPUTE]},
        {&breakdown->error_communication, of[STAGE_ERROR_COMMUNICATION]},
    };
    enum { FIELDS = sizeof fields / sizeof *fields };
    covey_indexed own[FIELDS], least[FIELDS], most[FIELDS];
    double means[FIELDS];
    for (size_t i = 0; i < FIELDS; i++) {
        means[i] = fields[i].seconds;
        own[i] = (covey_indexed){.value.f64 = means[i], .index = covey_rank(watch->group)};
    }
    COVEY_TRY(covey_allreduce(watch->group, own, least, FIELDS, COVEY_F64, COVEY_ARGMIN));
    COVEY_TRY(covey_allreduce(watch->group, own, most, FIELDS, COVEY_F64, COVEY_ARGMAX));
    COVEY_TRY(covey_allreduce(watch->group, means, means, FIELDS, COVEY_F64, COVEY_AVG));
    for (size_t i = 0; i < FIELDS; i++)
        *fields[i].spread = (covey_spread){least[i].value.f64, means[i], most[i].value.f64,
                                           (int)least[i].index, (int)most[i].index};
    return COVEY_OK;
}
