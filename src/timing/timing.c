/* Gathers every rank's ledger into one report. */
#include "core/group.h"
#include "timing/phases.h"

#include <covey/collectives.h>
#include <covey/timing.h>
#include <stdlib.h>
#include <string.h>

enum { CALLS, BYTES, SECONDS, COMPUTE, COMMUNICATION, WAITING, FIGURES };

/* A rank sends the total, a row for each kind of call, and a row and a path for each phase. */
typedef struct figures {
    double values[FIGURES];
} figures;

enum { FIXED_ROWS = 1 + OPERATIONS };

static figures figures_of(uint64_t calls, uint64_t ticks, tally inside, double tick_seconds) {
    double seconds = (double)ticks * tick_seconds, talking = (double)inside.ticks * tick_seconds;
    return (figures){{(double)calls, (double)inside.bytes, seconds, seconds - talking, talking,
                      (double)inside.waiting * tick_seconds}};
}

static char *put(char *to, const void *from, size_t bytes) {
    return (char *)memcpy(to, from, bytes) + bytes;
}

static char *pack_ledger(const ledger *own, phases *named, size_t *bytes) {
    tally sum = phases_settle(named, own);
    uint64_t ticks = named->mark_ticks - own->start_ticks;
    double tick_seconds = ticks ? (covey_seconds() - own->start_seconds) / (double)ticks : 0;
    *bytes = (size_t)(FIXED_ROWS + named->count) * sizeof(figures);
    for (int i = 0; i < named->count; i++) *bytes += strlen(named->all[i].path) + 1;
    char *packed = malloc(*bytes);
    if (!packed) return NULL;

    figures row = figures_of(sum.calls, ticks, sum, tick_seconds);
    char *next = put(packed, &row, sizeof row);
    for (int kind = 0; kind < OPERATIONS; kind++) {
        tally each = kind == OPERATION_TIMING ? (tally){0} : own->operations[kind];
        row = figures_of(each.calls, each.ticks, each, tick_seconds);
        next = put(next, &row, sizeof row);
    }
    for (int i = 0; i < named->count; i++) {
        const phase *each = &named->all[i];
        row = figures_of(each->entries, each->ticks, each->inside, tick_seconds);
        next = put(put(next, &row, sizeof row), each->path, strlen(each->path) + 1);
    }
    return packed;
}

static void include(covey_timing_row *row, const figures *from, int rank, int ranks) {
    covey_spread *spreads[FIGURES] = {&row->calls,   &row->bytes,         &row->seconds,
                                      &row->compute, &row->communication, &row->waiting};
    for (int i = 0; i < FIGURES; i++) {
        covey_spread *spread = spreads[i];
        double value = from->values[i];
        if (rank == 0 || value < spread->min) {
            spread->min = value;
            spread->min_rank = rank;
        }
        if (rank == 0 || value > spread->max) {
            spread->max = value;
            spread->max_rank = rank;
        }
        spread->mean += value;
        if (rank == ranks - 1) spread->mean /= ranks;
    }
}

const covey_timing_row *covey_timing_phase(const covey_timing *timing, const char *path) {
    for (size_t i = 0; timing && path && i < timing->phase_count; i++)
        if (strcmp(timing->phases[i].name, path) == 0) return &timing->phases[i];
    return NULL;
}

static const char *first_phase(const char *packed) { return packed + FIXED_ROWS * sizeof(figures); }
static const char *path_at(const char *entry) { return entry + sizeof(figures); }
static const char *next_phase(const char *entry) { return strchr(path_at(entry), '\0') + 1; }

static bool list_phases(covey_timing *timing, const char *packed, const char *end) {
    for (const char *entry = first_phase(packed); entry < end; entry = next_phase(entry)) {
        if (covey_timing_phase(timing, path_at(entry))) continue;
        covey_timing_row *rows = realloc(timing->phases, (timing->phase_count + 1) * sizeof *rows);
        if (rows) timing->phases = rows;
        char *path = rows ? strdup(path_at(entry)) : NULL;
        if (!path) return false;
        rows[timing->phase_count++] = (covey_timing_row){.name = path};
    }
    return true;
}

static void include_rank(covey_timing *timing, int rank, const char *packed, const char *end) {
    figures row;
    for (int i = 0; i < FIXED_ROWS; i++) {
        memcpy(&row, packed + (size_t)i * sizeof row, sizeof row);
        include(i ? &timing->operations[i - 1] : &timing->total, &row, rank, timing->ranks);
    }
    for (size_t i = 0; i < timing->phase_count; i++) {
        const char *entry = first_phase(packed);
        while (entry < end && strcmp(path_at(entry), timing->phases[i].name) != 0)
            entry = next_phase(entry);
        row = (figures){{0}};
        if (entry < end) memcpy(&row, entry, sizeof row);
        include(&timing->phases[i], &row, rank, timing->ranks);
    }
}

static bool summarise(covey_timing *timing, const char *all, const size_t *sizes) {
    timing->total.name = "total";
    timing->operations = calloc(OPERATIONS, sizeof *timing->operations);
    if (!timing->operations) return false;
    const char *packed = all;
    for (int rank = 0; rank < timing->ranks; packed += sizes[rank++])
        if (!list_phases(timing, packed, packed + sizes[rank])) return false;
    packed = all;
    for (int rank = 0; rank < timing->ranks; packed += sizes[rank++])
        include_rank(timing, rank, packed, packed + sizes[rank]);
    for (int kind = 0; kind < OPERATIONS; kind++) {
        timing->operations[kind].name = operation_name(kind);
        if (timing->operations[kind].calls.max > 0 || timing->operations[kind].seconds.max > 0)
            timing->operations[timing->operation_count++] = timing->operations[kind];
    }
    return true;
}

static covey_status gather(covey_group *group, const char *own, size_t bytes, size_t *sizes,
                           covey_timing *timing) {
    COVEY_TRY(covey_allgather(group, &bytes, sizes, sizeof bytes, COVEY_U8));
    size_t total = 0;
    for (int rank = 0; rank < group->size; rank++) total += sizes[rank];
    char *all = malloc(total + 1);
    if (!all) return group_refuse(group, COVEY_ERR_MEMORY, "out of memory");
    covey_status status = covey_allgatherv(group, own, all, sizes, NULL, COVEY_U8);
    timing->ranks = group->size;
    if (status == COVEY_OK && !summarise(timing, all, sizes)) status = error_no_memory();
    free(all);
    return status;
}

covey_status covey_timing_gather(covey_group *group, covey_timing **timing) {
    if (!group) return group_missing();
    if (!timing)
        return group_refuse(group, COVEY_ERR_ARGUMENT,
                            "timing_gather needs a place for its result");
    ledger *own = &group->family->ledger;
    size_t bytes = 0, *sizes = calloc((size_t)group->size, sizeof *sizes);
    phases *named = phases_of(group->family);
    char *packed = named ? pack_ledger(own, named, &bytes) : NULL;
    *timing = calloc(1, sizeof **timing);
    operation before = ledger_enter_outer(own, OPERATION_TIMING);
    covey_status status = sizes && packed && *timing
                              ? gather(group, packed, bytes, sizes, *timing)
                              : group_refuse(group, COVEY_ERR_MEMORY, "out of memory");
    ledger_leave_outer(own, before);
    free(sizes);
    free(packed);
    if (status != COVEY_OK) {
        covey_timing_free(*timing);
        *timing = NULL;
    }
    return status;
}

void covey_timing_free(covey_timing *timing) {
    if (!timing) return;
    for (size_t i = 0; i < timing->phase_count; i++) free((char *)timing->phases[i].name);
    free(timing->phases);
    free(timing->operations);
    free(timing);
}
