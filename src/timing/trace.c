#include "timing/trace.h"

#include "core/group.h"
#include "timing/timeline.h"
#include <covey/collectives.h>
#include <covey/message.h>
#include <covey/timing.h>
#include <stdlib.h>

/* What a job's threads have left behind. */
struct trace_pool {
    _Atomic int staying;
    int size;
    timeline **timelines;
    ledger *ledgers; /* they own the names of the phases */
};

/* A job inside a rank is part of that rank's work. */
bool trace_is_wanted(void) { return timeline_wanted() && !group_runs_rank(); }

static covey_status create_timeline(int rank, timeline **events) {
    return timeline_create(clock_ticks, rank == 0 ? timeline_wanted() : NULL, events);
}

static void destroy_pool(trace_pool *pool) {
    for (int rank = 0; rank < pool->size; rank++) {
        timeline_destroy(pool->timelines[rank]);
        ledger_destroy(&pool->ledgers[rank]);
    }
    free((void *)pool->timelines);
    free(pool->ledgers);
    free(pool);
}

covey_status trace_open_threads(covey_group **groups, int ranks) {
    trace_pool *pool = malloc(sizeof *pool);
    if (!pool) return error_no_memory();
    *pool = (trace_pool){.staying = ranks,
                         .timelines = calloc((size_t)ranks, sizeof(timeline *)),
                         .ledgers = calloc((size_t)ranks, sizeof(ledger))};
    covey_status status = pool->timelines && pool->ledgers ? COVEY_OK : error_no_memory();
    for (; status == COVEY_OK && pool->size < ranks; pool->size++)
        status = create_timeline(pool->size, &pool->timelines[pool->size]);
    if (status != COVEY_OK) {
        destroy_pool(pool);
        return status;
    }
    for (int rank = 0; rank < ranks; rank++) {
        groups[rank]->family->trace_pool = pool;
        groups[rank]->family->ledger.timeline = pool->timelines[rank];
    }
    return COVEY_OK; /* NOLINT(clang-analyzer-unix.Malloc): there is at least one rank */
}

static covey_status leave_in_pool(family *owner) {
    trace_pool *pool = owner->trace_pool;
    owner->trace_pool = NULL;
    pool->ledgers[owner->node->seat] = owner->ledger;
    ledger_init(&owner->ledger);
    if (atomic_fetch_sub(&pool->staying, 1) > 1) return COVEY_OK;
    covey_status status =
        node_failed(owner->node) ? COVEY_OK : timeline_save_all(pool->timelines, pool->size);
    destroy_pool(pool);
    return status;
}

covey_status trace_open_processes(covey_group **group) {
    covey_group *first = *group, *twin = NULL;
    family *owner = first->family;
    timeline *events = NULL;
    covey_status status = create_timeline(first->rank, &events);
    if (status != COVEY_OK) {
        family_fail(owner, status, "%s", covey_error());
        *group = NULL;
        return covey_group_free(first);
    }
    /* A peer that is ahead may fail during the split. That is for the program's calls to report. */
    if (covey_group_split(first, 0, 0, &twin) != COVEY_OK) {
        timeline_destroy(events);
        return COVEY_OK;
    }
    covey_timing_reset(first);
    owner->ledger.timeline = events;
    owner->trace_group = first;
    *group = twin;
    return COVEY_OK;
}

static covey_status send_text(void *group, int peer, const void *data, size_t bytes) {
    return covey_send(group, data, bytes, peer, 0);
}

static covey_status receive_text(void *group, int peer, void *data, size_t *bytes) {
    covey_envelope about;
    COVEY_TRY(covey_receive(group, data, *bytes, peer, 0, &about));
    *bytes = about.bytes;
    return COVEY_OK;
}

static covey_status save_together(covey_group *group, const timeline *events) {
    COVEY_TRY(family_check(group->family));
    COVEY_TRY(timeline_save(
        events, &(timeline_link){group->rank, group->size, group, send_text, receive_text}));
    return covey_barrier(group); /* so every rank learns whether the file is there */
}

static void fail_on_error(family *owner, covey_status status) {
    if (status != COVEY_OK && !node_failed(owner->node))
        family_fail(owner, status, "%s", covey_error());
}

void trace_close_if_last(family *owner) {
    if (owner->trace_pool && !owner->groups) fail_on_error(owner, leave_in_pool(owner));
    covey_group *group = owner->trace_group;
    if (!group || owner->groups != group) return;
    timeline *events = ledger_take_timeline(&owner->ledger);
    owner->trace_group = NULL;
    fail_on_error(owner, save_together(group, events));
    timeline_destroy(events);
    covey_group_free(group);
}
