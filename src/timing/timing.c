/* Merges the ranks' ledgers into one report. */
#include "core/group.h"
#include "timing/phases.h"

#include <covey/merge.h>
#include <covey/timing.h>
#include <stdlib.h>
#include <string.h>

enum { CALLS, BYTES, SECONDS, COMPUTE, COMMUNICATION, WAITING, FIGURES };

/* A summary of consecutive ranks is a string of entries: the total, then one for each kind of call,
 * all without a path, and then one for each phase. Until the end, a spread's mean is a sum. */
typedef struct entry {
    covey_spread figures[FIGURES];
    size_t bytes;   /* to the next entry */
    int first_rank; /* of the summary */
    char path[];
} entry;

enum { FIXED_ENTRIES = 1 + OPERATIONS };

static size_t entry_bytes(const char *path) {
    return sizeof(entry) + (strlen(path) / _Alignof(entry) + 1) * _Alignof(entry);
}

static entry *entry_at(const void *summary, size_t offset) {
    return (entry *)((const char *)summary + offset);
}

/* The summary has room for it. It is that of one rank with nothing to show. */
static entry *append(covey_value *summary, const char *path, int rank) {
    entry *added = memset(entry_at(summary->data, summary->bytes), 0, entry_bytes(path));
    for (int i = 0; i < FIGURES; i++)
        added->figures[i].min_rank = added->figures[i].max_rank = rank;
    added->first_rank = rank;
    summary->bytes += added->bytes = entry_bytes(path);
    memcpy(added->path, path, strlen(path) + 1);
    return added;
}

static void fill(entry *own, uint64_t calls, uint64_t ticks, tally inside, double tick_seconds) {
    double seconds = (double)ticks * tick_seconds, talking = (double)inside.ticks * tick_seconds;
    double values[FIGURES] = {(double)calls, (double)inside.bytes,
                              seconds,       seconds - talking,
                              talking,       (double)inside.waiting * tick_seconds};
    for (int i = 0; i < FIGURES; i++)
        own->figures[i].min = own->figures[i].mean = own->figures[i].max = values[i];
}

/* Its data is NULL if memory is short. */
static covey_value summarise(const ledger *own, phases *named, int rank) {
    tally sum = phases_settle(named, own);
    uint64_t ticks = named->mark_ticks - own->start_ticks;
    double tick_seconds = ticks ? (covey_seconds() - own->start_seconds) / (double)ticks : 0;
    size_t bytes = FIXED_ENTRIES * entry_bytes("");
    for (int i = 0; i < named->count; i++) bytes += entry_bytes(named->all[i].path);
    covey_value summary = {malloc(bytes), 0};
    if (!summary.data) return summary;

    fill(append(&summary, "", rank), sum.calls, ticks, sum, tick_seconds);
    for (int kind = 0; kind < OPERATIONS; kind++) {
        tally each = kind == OPERATION_TIMING ? (tally){0} : own->operations[kind];
        fill(append(&summary, "", rank), each.calls, each.ticks, each, tick_seconds);
    }
    for (const phase *each = named->all; each < named->all + named->count; each++)
        fill(append(&summary, each->path, rank), each->entries, each->ticks, each->inside,
             tick_seconds);
    return summary;
}

/* Ties go to the lower rank. `right` is NULL if the ranks from `right_rank` on have no such entry.
 */
static void include(entry *left, const entry *right, int right_rank) {
    for (int i = 0; i < FIGURES; i++) {
        covey_spread *to = &left->figures[i];
        covey_spread from =
            right ? right->figures[i] : (covey_spread){0, 0, 0, right_rank, right_rank};
        if (from.min < to->min) {
            to->min = from.min;
            to->min_rank = from.min_rank;
        }
        if (from.max > to->max) {
            to->max = from.max;
            to->max_rank = from.max_rank;
        }
        to->mean += from.mean;
    }
}

/* Tries the offset `likely` first, which settles it for the entries without a path. */
static const entry *find(const void *summary, size_t bytes, const char *path, size_t likely) {
    if (likely < bytes && strcmp(entry_at(summary, likely)->path, path) == 0)
        return entry_at(summary, likely);
    for (size_t at = 0; at < bytes; at += entry_at(summary, at)->bytes)
        if (strcmp(entry_at(summary, at)->path, path) == 0) return entry_at(summary, at);
    return NULL;
}

static size_t offset_after(const void *summary, const entry *found) {
    return (size_t)((const char *)found - (const char *)summary) + found->bytes;
}

static covey_status merge(covey_value *left, const void *right, size_t right_bytes, void *unused) {
    (void)unused;
    void *grown = realloc(left->data, left->bytes + right_bytes);
    if (!grown) return error_no_memory();
    left->data = grown;
    for (size_t at = 0, likely = 0; at < right_bytes; at += entry_at(right, at)->bytes) {
        const char *path = entry_at(right, at)->path;
        const entry *known = find(grown, left->bytes, path, likely);
        likely =
            offset_after(grown, known ? known : append(left, path, entry_at(grown, 0)->first_rank));
    }
    for (size_t at = 0, likely = 0; at < left->bytes; at += entry_at(grown, at)->bytes) {
        const entry *other = find(right, right_bytes, entry_at(grown, at)->path, likely);
        if (other) likely = offset_after(right, other);
        include(entry_at(grown, at), other, entry_at(right, 0)->first_rank);
    }
    return COVEY_OK;
}

static covey_timing_row row_of(const entry *merged, const char *name, int ranks) {
    covey_spread all[FIGURES];
    for (int i = 0; i < FIGURES; i++) {
        all[i] = merged->figures[i];
        all[i].mean /= ranks;
    }
    return (covey_timing_row){name,         all[CALLS],         all[BYTES],  all[SECONDS],
                              all[COMPUTE], all[COMMUNICATION], all[WAITING]};
}

static bool make_report(covey_value summary, covey_timing *timing) {
    timing->operations = calloc(OPERATIONS, sizeof *timing->operations);
    timing->phases = calloc(summary.bytes / sizeof(entry), sizeof *timing->phases);
    if (!timing->operations || !timing->phases) return false;
    timing->total = row_of(summary.data, "total", timing->ranks);
    size_t at = entry_bytes("");
    for (int kind = 0; kind < OPERATIONS; kind++, at += entry_bytes("")) {
        covey_timing_row row =
            row_of(entry_at(summary.data, at), operation_name(kind), timing->ranks);
        if (row.calls.max > 0 || row.seconds.max > 0)
            timing->operations[timing->operation_count++] = row;
    }
    for (; at < summary.bytes; at += entry_at(summary.data, at)->bytes) {
        char *path = strdup(entry_at(summary.data, at)->path);
        if (!path) return false;
        timing->phases[timing->phase_count++] =
            row_of(entry_at(summary.data, at), path, timing->ranks);
    }
    return true;
}

static covey_status gather(covey_group *group, covey_value own, covey_timing *timing) {
    tally *merges = &group->family->ledger.operations[OPERATION_ALLMERGE], before = *merges;
    covey_value all;
    covey_status status = covey_allmerge(group, own.data, own.bytes, merge, NULL, &all);
    *merges = before; /* a merge counts itself, even inside another call */
    timing->ranks = group->size;
    if (status == COVEY_OK && !make_report(all, timing)) status = error_no_memory();
    free(all.data);
    return status;
}

covey_status covey_timing_gather(covey_group *group, covey_timing **timing) {
    if (!group) return group_missing();
    if (!timing)
        return group_refuse(group, COVEY_ERR_ARGUMENT,
                            "timing_gather needs a place for its result");
    ledger *own = &group->family->ledger;
    phases *named = phases_of(group->family);
    covey_value summary = named ? summarise(own, named, group->rank) : (covey_value){0};
    *timing = calloc(1, sizeof **timing);
    operation before = ledger_enter_outer(own, OPERATION_TIMING);
    covey_status status = summary.data && *timing
                              ? gather(group, summary, *timing)
                              : group_refuse(group, COVEY_ERR_MEMORY, "out of memory");
    ledger_leave_outer(own, before);
    free(summary.data);
    if (status != COVEY_OK) {
        covey_timing_free(*timing);
        *timing = NULL;
    }
    return status;
}

const covey_timing_row *covey_timing_phase(const covey_timing *timing, const char *path) {
    for (size_t i = 0; timing && path && i < timing->phase_count; i++)
        if (strcmp(timing->phases[i].name, path) == 0) return &timing->phases[i];
    return NULL;
}

void covey_timing_free(covey_timing *timing) {
    if (!timing) return;
    for (size_t i = 0; i < timing->phase_count; i++) free((char *)timing->phases[i].name);
    free(timing->phases);
    free(timing->operations);
    free(timing);
}
