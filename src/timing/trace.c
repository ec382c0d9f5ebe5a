#include "timing/trace.h"

#include "core/group.h"
#include "timing/phases.h"
#include <covey/collectives.h>
#include <covey/message.h>
#include <covey/timing.h>
#include <stdlib.h>

/* What a job's threads have left behind. */
typedef struct trace_pool {
    _Atomic int staying;
    int size;
    timeline **timelines;
    phases *phases; /* they own the names in the timelines */
    struct trace *traces;
} trace_pool;

typedef struct trace {
    family_part part;
    trace_pool *pool;   /* of threads */
    covey_group *group; /* of processes */
} trace;

static covey_status create_timeline(int rank, timeline **events) {
    return timeline_create(clock_ticks, rank == 0 ? timeline_wanted() : NULL, events);
}

static void add_call(ledger *account, operation kind, uint64_t start, uint64_t bytes) {
    timeline_add(account->phases->timeline, EVENT_CALL,
                 (timeline_event){.name = operation_name(account->outer ? account->outer : kind),
                                  .begin = start,
                                  .end = clock_ticks(),
                                  .bytes = bytes,
                                  .waiting = account->waiting});
}

/* The family has its phases by now, so the trace ends before they do. */
static void begin_recording(trace *self, family *owner, timeline *events) {
    owner->ledger.phases->timeline = events;
    owner->ledger.observe = add_call;
    family_add_part(owner, &self->part);
}

static void fail_on_error(family *owner, covey_status status) {
    if (status != COVEY_OK) family_fail(owner, status, "%s", covey_error());
}

static void destroy_pool(trace_pool *pool) {
    for (int rank = 0; rank < pool->size; rank++) {
        timeline_destroy(pool->timelines[rank]);
        phases_clear(&pool->phases[rank]);
    }
    free((void *)pool->timelines);
    free(pool->phases);
    free(pool->traces);
    free(pool);
}

static void leave_in_pool(family_part *part, family *owner) {
    trace_pool *pool = ((trace *)part)->pool;
    phases *own = owner->ledger.phases;
    owner->ledger.observe = NULL;
    pool->phases[owner->node->seat] = *own;
    own->all = NULL;
    own->count = 0;
    if (atomic_fetch_sub(&pool->staying, 1) > 1) return;
    if (!family_has_failed(owner))
        fail_on_error(owner, timeline_save_all(pool->timelines, pool->size));
    destroy_pool(pool);
}

covey_status trace_open_threads(covey_group **groups, int ranks) {
    trace_pool *pool = malloc(sizeof *pool);
    if (!pool) return error_no_memory();
    *pool = (trace_pool){.staying = ranks,
                         .timelines = calloc((size_t)ranks, sizeof(timeline *)),
                         .phases = calloc((size_t)ranks, sizeof(phases)),
                         .traces = calloc((size_t)ranks, sizeof(trace))};
    covey_status status =
        pool->timelines && pool->phases && pool->traces ? COVEY_OK : error_no_memory();
    for (; status == COVEY_OK && pool->size < ranks; pool->size++)
        status = phases_of(groups[pool->size]->family)
                     ? create_timeline(pool->size, &pool->timelines[pool->size])
                     : error_no_memory();
    if (status != COVEY_OK) {
        destroy_pool(pool);
        return status;
    }
    for (int rank = 0; rank < ranks; rank++) {
        pool->traces[rank] = (trace){.part.end = leave_in_pool, .pool = pool};
        begin_recording(&pool->traces[rank], groups[rank]->family, pool->timelines[rank]);
    }
    return COVEY_OK; /* NOLINT(clang-analyzer-unix.Malloc): there is at least one rank */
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

static void end_together(family_part *part, family *owner) {
    covey_group *group = ((trace *)part)->group;
    timeline *events = owner->ledger.phases->timeline;
    owner->ledger.observe = NULL;
    fail_on_error(owner, save_together(group, events));
    timeline_destroy(events);
    covey_group_free(group);
    free(part);
}

covey_status trace_open_processes(covey_group **group) {
    covey_group *first = *group, *twin = NULL;
    family *owner = first->family;
    timeline *events = NULL;
    trace *self = phases_of(owner) ? malloc(sizeof *self) : NULL;
    covey_status status = self ? create_timeline(first->rank, &events) : error_no_memory();
    if (status != COVEY_OK) {
        free(self);
        fail_on_error(owner, status);
        *group = NULL;
        return covey_group_free(first);
    }
    /* A peer that is ahead may fail during the split. That is for the program's calls to report. */
    if (covey_group_stand_in(first, &twin) != COVEY_OK) {
        free(self);
        timeline_destroy(events);
        return COVEY_OK;
    }
    covey_timing_reset(first);
    first->is_part = true;
    owner->program_groups--;
    *self = (trace){.part.end = end_together, .group = first};
    begin_recording(self, owner, events);
    *group = twin;
    return COVEY_OK;
}
