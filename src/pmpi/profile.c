#include "pmpi/profile.h"

#include "pmpi/trace.h"
#include <inttypes.h>
#include <stdio.h>

enum { SERVED, BYTES, NANOSECONDS, WAITING, PASSED, PASSED_NANOSECONDS, FIGURES };

bool profile_is_on;

#define CALL_NAME(name) "MPI_" #name,
static const char *const names[] = {"MPI_Barrier", COUNTED_COLLECTIVES(CALL_NAME)};

static _Atomic int64_t tallies[CALL_KINDS][FIGURES];

static int64_t nanoseconds(double seconds) { return (int64_t)(seconds * 1e9); }

/* What covey has spent on this communicator since the last call. */
static covey_usage take_usage(communicator *on) {
    if (!on || !on->group) return (covey_usage){0}; /* an error handler may have freed it */
    covey_usage now = covey_timing_usage(on->group), before = on->profiled;
    /* The total is scaled from clock ticks anew each time, so it can seem to shrink a little. */
    if (now.waiting < before.waiting) now.waiting = before.waiting;
    on->profiled = now;
    return (covey_usage){now.bytes - before.bytes, now.waiting - before.waiting};
}

void profile_note(call_kind kind, communicator *served_on, double began) {
    _Atomic int64_t *tally = tallies[kind];
    tally[served_on ? NANOSECONDS : PASSED_NANOSECONDS] += nanoseconds(covey_seconds() - began);
    tally[served_on ? SERVED : PASSED]++;
    covey_usage spent = take_usage(served_on);
    tally[BYTES] += (int64_t)spent.bytes;
    tally[WAITING] += nanoseconds(spent.waiting);
    tracing_note(names[kind], began, served_on ? &spent : NULL);
}

static void print_row(const char *name, const int64_t *sums, int ranks) {
    double mean = 1e-9 / ranks;
    fprintf(stderr, "%-24s %10" PRId64 " %14" PRId64 " %10.6f %10.6f %10" PRId64 " %10.6f\n", name,
            sums[SERVED], sums[BYTES], (double)sums[NANOSECONDS] * mean,
            (double)sums[WAITING] * mean, sums[PASSED], (double)sums[PASSED_NANOSECONDS] * mean);
}

void profile_report(void) {
    const mpi_library *mpi = beneath();
    int rank, ranks;
    mpi->Comm_rank(mpi->world, &rank);
    mpi->Comm_size(mpi->world, &ranks);
    int64_t own[CALL_KINDS][FIGURES], sums[CALL_KINDS][FIGURES], total[FIGURES] = {0};
    for (int kind = 0; kind < CALL_KINDS; kind++)
        for (int i = 0; i < FIGURES; i++) own[kind][i] = tallies[kind][i];
    mpi->Reduce(own, sums, CALL_KINDS * FIGURES, MPI_INT64_T, MPI_SUM, 0, mpi->world);
    if (rank != 0) return;

    fprintf(stderr,
            "covey profile of %d rank%s: calls and bytes are sums, seconds are means\n"
            "%-24s %10s %14s %10s %10s %10s %10s\n",
            ranks, ranks == 1 ? "" : "s", "collective", "served", "bytes", "seconds", "waiting",
            "passed on", "seconds");
    for (int kind = 0; kind < CALL_KINDS; kind++) {
        if (sums[kind][SERVED] || sums[kind][PASSED]) print_row(names[kind], sums[kind], ranks);
        for (int i = 0; i < FIGURES; i++) total[i] += sums[kind][i];
    }
    print_row("total", total, ranks);
    fprintf(stderr, "covey served %" PRId64 " calls and passed on %" PRId64 "\n", total[SERVED],
            total[PASSED]);
}
