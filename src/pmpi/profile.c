#include "pmpi/profile.h"

#include "pmpi/trace.h"
#include <inttypes.h>
#include <stdio.h>

enum { SERVED, BYTES, NANOSECONDS, WAITING, PASSED, PASSED_NANOSECONDS, FIGURES };

/* The rows of the tallies: the collectives, the point-to-point calls, and the wall time. */
enum { FIRST_MESSAGE_ROW = CALL_KINDS, WALL_ROW = FIRST_MESSAGE_ROW + MESSAGE_KINDS, ROWS };

bool profile_is_on;
atomic_bool profile_is_settled;
_Thread_local int profile_depth;

#define CALL_NAME(name) "MPI_" #name,
static const char *const names[] = {"MPI_Barrier", COUNTED_COLLECTIVES(CALL_NAME)};
static const char *const message_names[] = {"send, start", "receive", "probe", "wait, test"};

static _Atomic int64_t tallies[ROWS][FIGURES];
static double program_began;

static int64_t nanoseconds(double seconds) { return (int64_t)(seconds * 1e9); }

void profile_begin(void) {
    program_began = covey_seconds();
    profile_is_settled = true;
}

void profile_end(void) {
    tallies[WALL_ROW][NANOSECONDS] = nanoseconds(covey_seconds() - program_began);
}

double profile_enter(void) {
    profile_depth++;
    return covey_seconds();
}

void profile_note_message(message_kind kind, double began) {
    profile_depth--;
    _Atomic int64_t *tally = tallies[FIRST_MESSAGE_ROW + kind];
    tally[PASSED_NANOSECONDS] += nanoseconds(covey_seconds() - began);
    tally[PASSED]++;
}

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
    profile_depth--;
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

/* Returns the nanoseconds of all. */
static int64_t print_messages(int64_t (*sums)[FIGURES], int ranks) {
    int64_t total = 0;
    for (int kind = 0, printed = 0; kind < MESSAGE_KINDS; kind++) {
        if (sums[kind][PASSED] == 0) continue;
        if (!printed++) fprintf(stderr, "%-24s %10s %10s\n", "point-to-point", "calls", "seconds");
        fprintf(stderr, "%-24s %10" PRId64 " %10.6f\n", message_names[kind], sums[kind][PASSED],
                (double)sums[kind][PASSED_NANOSECONDS] * 1e-9 / ranks);
        total += sums[kind][PASSED_NANOSECONDS];
    }
    return total;
}

void profile_report(void) {
    const mpi_library *mpi = beneath();
    int rank, ranks;
    mpi->Comm_rank(mpi->world, &rank);
    mpi->Comm_size(mpi->world, &ranks);
    int64_t own[ROWS][FIGURES], sums[ROWS][FIGURES], total[FIGURES] = {0};
    for (int kind = 0; kind < ROWS; kind++)
        for (int i = 0; i < FIGURES; i++) own[kind][i] = tallies[kind][i];
    mpi->Reduce(own, sums, ROWS * FIGURES, MPI_INT64_T, MPI_SUM, 0, mpi->world);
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
    int64_t messages = print_messages(&sums[FIRST_MESSAGE_ROW], ranks);
    double wall = (double)sums[WALL_ROW][NANOSECONDS], percent = wall > 0 ? 100 / wall : 0;
    fprintf(stderr,
            "wall time %.6f s: %.1f%% in served collectives, %.1f%% in those passed on, %.1f%% "
            "point-to-point\n",
            wall * 1e-9 / ranks, (double)total[NANOSECONDS] * percent,
            (double)total[PASSED_NANOSECONDS] * percent, (double)messages * percent);
    fprintf(stderr, "covey served %" PRId64 " calls and passed on %" PRId64 "\n", total[SERVED],
            total[PASSED]);
}
