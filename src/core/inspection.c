#include "core/inspection.h"

#include "core/deadlock.h"
#include "core/mismatch.h"
#include "node/seats.h"
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

enum { NAMED_MEMBERS = 4 };

void inspect_work(inspection *found, covey_group *group, uint64_t call, bool awaited,
                  const char *format, ...) {
    found->group = group;
    found->call = call;
    found->is_aside = false;
    found->weight = 8 * awaited + 4 * (group == found->waiting_in) + 1;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(found->activity, sizeof found->activity, format, arguments);
    va_end(arguments);
}

/* One split makes groups of one name, so a part of the family also lists its first ranks. */
static rank_list_text describe_members(const covey_group *group) {
    rank_list_text out = {""};
    if (group->size == group->family->first->size) return out;
    rank_list members = {.more = group->size > NAMED_MEMBERS};
    for (int rank = 0; rank < group->size && rank < NAMED_MEMBERS; rank++)
        rank_list_add(&members, group_job_rank(group, rank));
    snprintf(out.text, sizeof out.text, " (%.80s)", rank_list_describe(&members).text);
    return out;
}

void inspect_blocker(inspection *found, int peer, bool among_others) {
    if (found->is_aside) return;
    const covey_group *group = found->group;
    if (!among_others) inspect_refresh(found, peer, true);
    deadlock_set_add(group->family, &found->note.awaited, group->first_ranks[peer]);
    *(group_is_local(group, peer) ? &found->awaits_this_host : &found->awaits_other_hosts) = true;
    int weight = peer == group->rank ? 1 : found->weight + (among_others ? 1 : 2);
    if (weight <= found->note_weight) return;
    found->note_weight = weight;
    found->note.next = group->first_ranks[peer];
    found->note.among_others = among_others;
    found->note.next_job_rank = group_job_rank(group, peer);
    snprintf(found->note.activity, sizeof found->note.activity, "%.128s on group %s%.48s",
             found->activity, group->name, describe_members(group).text);
}

typedef struct peer_state {
    presence presence;
    bool moved_on; /* it has finished this call, so it has done all that it will for it */
} peer_state;

static peer_state state_of(const inspection *found, int peer) {
    presence now = peer_presence(found->group, peer);
    return (peer_state){now, found->call &&
                                 call_log_finished(peer_log(found->group, peer)) >= found->call};
}

void inspect_refresh(inspection *found, int peer, bool matters) {
    double asked = peer_refresh(found->group, peer);
    if (matters && asked < found->refreshed) found->refreshed = asked;
}

static void fail_lost(const inspection *found, int peer, presence how) {
    covey_group *group = found->group;
    family_fail(group->family, COVEY_ERR_RANK_LOST, "rank %d %s while rank %d waited for it in %s",
                group_job_rank(group, peer), how == RANK_LEFT ? "left" : "died",
                group_job_rank(group, group->rank), found->activity);
}

static void judge(inspection *found, int peer, peer_state state) {
    covey_group *group = found->group;
    bool absent = state.presence != RANK_PRESENT;
    if (!found->call && !absent) {
        rank_list_add(&found->late, group_job_rank(group, peer));
        return;
    }
    if (mismatch_find(group, peer)) return;
    if (state.moved_on)
        mismatch_unexplained(group, peer);
    else if (absent)
        fail_lost(found, peer, state.presence);
    else
        inspect_refresh(found, peer, false);
}

bool inspect_reader(inspection *found, int peer, const pipe_reader *reader) {
    if (reader && pipe_peek(reader)) return false;
    if (peer == found->group->rank) return true;
    peer_state state = state_of(found, peer);
    if (reader && pipe_peek(reader)) return false;
    judge(found, peer, state);
    return true;
}

void inspect_writer(inspection *found, int peer, pipe_writer *writer, bool blocked) {
    if (pipe_drained(writer)) return;
    const covey_group *group = found->group;
    for (int i = 0; i < writer->readers; i++) {
        int reader = writer->own < 0 ? peer : group_neighbours(group)[i];
        if (!pipe_lags(writer, i)) continue;
        if (blocked) inspect_blocker(found, reader, false);
        if (reader == group->rank) continue;
        inspect_refresh(found, reader, false); /* receipts come with the answer */
        peer_state state = state_of(found, reader);
        if (pipe_lags(writer, i)) judge(found, reader, state);
    }
}

void inspect_wire_taker(inspection *found, int peer) {
    inspect_blocker(found, peer, false);
    peer_state state = state_of(found, peer);
    /* A peer that has finished has it all, and the transport is about to say so. */
    if (state.moved_on)
        found->moved = true;
    else
        judge(found, peer, state);
}

static void inspect_call_of(inspection *found, int peer) {
    covey_group *group = found->group;
    peer_state state = state_of(found, peer);
    if (mismatch_find(group, peer)) return;
    if (state.presence != RANK_PRESENT && !state.moved_on) fail_lost(found, peer, state.presence);
    if (call_log_count(peer_log(group, peer)) < found->call)
        rank_list_add(&found->late, group_job_rank(group, peer));
}

void inspect_calls(inspection *found) {
    covey_group *group = found->group;
    if (found->overdue) peer_consult(group, ALL_PEERS);
    int count = found->overdue ? group->size : group->mesh.size;
    for (int i = 0; i < count && !family_has_failed(group->family); i++)
        inspect_call_of(found, found->overdue ? i : group_neighbours(group)[i]);
    for (int which = 0; group->remote && which < RELATIVES; which++) {
        int relative = group->family->other_hosts->relative(group, which);
        if (relative >= 0 && peer_presence(group, relative) == RANK_LEFT)
            inspect_call_of(found, relative);
    }
}

static void fail_overdue(const inspection *found) {
    const covey_group *group = found->waiting_in;
    int rank = group_job_rank(group, group->rank);
    if (found->late.count == 0)
        family_fail(group->family, COVEY_ERR_DEADLINE,
                    "rank %d's deadline of %g s passed; all ranks arrived, but one has stalled",
                    rank, group->deadline);
    else
        family_fail(group->family, COVEY_ERR_DEADLINE,
                    "rank %d's deadline of %g s passed; not arrived: %s", rank, group->deadline,
                    rank_list_describe(&found->late).text);
}

void family_inspect(family *self, inspection *found) {
    found->refreshed = INFINITY;
    seats_call_roll(self->node);
    for (covey_group *each = self->groups; self->relieve && each; each = each->next_in_family)
        found->moved |= self->relieve(each);
    for (engine *each = self->engines; each; each = each->next) each->class->inspect(each, found);
    if (found->overdue) fail_overdue(found);
}
