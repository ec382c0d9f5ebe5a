/* The timing report. Times are only compared with sleeps and with each other, never with a speed.
 */
#include "conformance/harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NAP 0.03

static const covey_timing_row *operation_row(const covey_timing *timing, const char *name) {
    for (size_t i = 0; i < timing->operation_count; i++)
        if (strcmp(timing->operations[i].name, name) == 0) return &timing->operations[i];
    return NULL;
}

static covey_status check_report(const covey_timing *timing, int ranks) {
    const covey_timing_row *sums = operation_row(timing, "allreduce");
    const covey_timing_row *outer = covey_timing_phase(timing, "fit");
    const covey_timing_row *inner = covey_timing_phase(timing, "fit/sum");
    const covey_timing_row *lone = covey_timing_phase(timing, "fit/load \"a\"");
    EXPECT(timing->ranks == ranks && timing->operation_count == 1 && timing->phase_count == 3,
           "rows");
    EXPECT(sums && outer && inner && lone, "a row is missing");
    EXPECT(sums->calls.min == 3 && sums->calls.max == 3 && sums->bytes.mean == 3 * 80, "counts");
    EXPECT(inner->calls.mean == 3 && inner->bytes.mean == 3 * 80 && outer->bytes.max == 0,
           "phase counts");
    EXPECT(lone->seconds.max >= 0.9 * NAP && lone->seconds.max_rank == ranks - 1, "the sleeper");
    EXPECT(lone->communication.max == 0 && (ranks == 1 || lone->seconds.min == 0),
           "the sleeper alone");
    EXPECT(ranks == 1 || sums->waiting.max > 0, "someone waited for the sleeper");
    EXPECT(sums->waiting.mean <= sums->seconds.mean, "waiting is a part of the call");
    EXPECT(fabs(inner->communication.mean - sums->seconds.mean) < 1e-9,
           "the calls lie in the phase");
    EXPECT(outer->seconds.mean + inner->seconds.mean + lone->seconds.mean <=
               timing->total.seconds.mean,
           "time is counted twice");

    char *table = covey_timing_table(timing), *json = covey_timing_json(timing);
    bool shown = table && json && strstr(table, "fit/sum") && strstr(table, "allreduce") &&
                 strstr(json, "{\"name\":\"fit/load \\u0022a\\u0022\",\"calls\":{\"min\":");
    free(table);
    free(json);
    EXPECT(shown, "the text lacks a row");
    return COVEY_OK;
}

CASE(timing_counts_calls_and_nested_phases, 1) {
    COVEY_TRY(covey_barrier(group));
    covey_timing_reset(group);
    COVEY_TRY(covey_phase_begin(group, "fit"));
    if (rank == ranks - 1) {
        COVEY_TRY(covey_phase_begin(group, "load \"a\""));
        sleep_seconds(NAP);
        COVEY_TRY(covey_phase_end(group));
    }
    for (int round = 0; round < 3; round++) {
        double values[10] = {0};
        COVEY_TRY(covey_phase_begin(group, "sum"));
        COVEY_TRY(covey_allreduce(group, values, values, 10, COVEY_F64, COVEY_SUM));
        COVEY_TRY(covey_phase_end(group));
    }
    COVEY_TRY(covey_phase_end(group));
    EXPECT_ERROR(covey_phase_end(group), COVEY_ERR_ARGUMENT, "no phase is open");

    for (int again = 0; again < 2; again++) { /* a gather leaves no trace in the next */
        covey_timing *timing;
        COVEY_TRY(covey_timing_gather(group, &timing));
        covey_status status = check_report(timing, ranks);
        covey_timing_free(timing);
        COVEY_TRY(status);
    }
    return COVEY_OK;
}
