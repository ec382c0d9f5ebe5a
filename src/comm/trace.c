#include "comm/trace.h"

#include "comm/group.h"
#include "comm/timeline.h"
#include <covey/collectives.h>
#include <covey/message.h>
#include <covey/timing.h>

/* All ranks have just met, so one that stays away this long was not told to trace. */
#define MEETING_SECONDS 30.0

static covey_status begin_recording(covey_group **group, const char *path) {
    covey_group *first = *group;
    family *owner = first->family;
    timeline *events = NULL;
    covey_status status = timeline_create(clock_ticks, first->rank == 0 ? path : NULL, &events);
    if (status != COVEY_OK) family_fail(owner, status, "%s", covey_error());
    /* A run inside a rank is part of that rank's work, which only the calling thread can tell.
     * This call also holds the others back until rank 0 has tried the file. */
    uint8_t nested = group_runs_rank();
    status = covey_broadcast(first, &nested, 1, COVEY_U8, 0);
    /* A peer that is ahead may fail during the split. That is for the program's calls to report. */
    covey_group *twin = NULL;
    if (status != COVEY_OK || nested || covey_group_split(first, 0, 0, &twin) != COVEY_OK) {
        timeline_destroy(events);
        return status;
    }
    owner->ledger.timeline = events;
    owner->trace_group = first;
    *group = twin;
    return COVEY_OK;
}

covey_status trace_open(covey_group **group) {
    const char *path = timeline_wanted();
    if (!path) return COVEY_OK;
    covey_group *first = *group;
    first->deadline = covey_is_threads(first) ? 0 : MEETING_SECONDS;
    operation before = ledger_enter_outer(&first->family->ledger, OPERATION_TIMING);
    covey_status status = begin_recording(group, path);
    ledger_leave_outer(&first->family->ledger, before);
    first->deadline = (*group)->deadline = 0;
    covey_timing_reset(first);
    return status;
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

static covey_status save(covey_group *group, const timeline *events) {
    COVEY_TRY(family_check(group->family));
    COVEY_TRY(timeline_save(
        events, &(timeline_link){group->rank, group->size, group, send_text, receive_text}));
    return covey_barrier(group); /* so every rank learns whether the file is there */
}

void trace_close_if_last(family *owner) {
    covey_group *group = owner->trace_group;
    if (!group || owner->groups != group) return;
    timeline *events = ledger_take_timeline(&owner->ledger);
    owner->trace_group = NULL;
    family_set_idle(owner, NULL, NULL, 0); /* its context may be gone */
    covey_status status = save(group, events);
    if (status != COVEY_OK && !node_failed(owner->node))
        family_fail(owner, status, "%s", covey_error());
    timeline_destroy(events);
    covey_group_free(group);
}
