#include "core/inspection.h"

#include "core/mismatch.h"
#include "message/matcher.h"
#include "net/remote.h"

presence group_presence(covey_group *group, int peer) {
    /* The death of a rank on another host is for MPI to find. */
    if (!group_is_local(group, peer))
        return remote_has_left(group->remote, peer) ? RANK_LEFT : RANK_PRESENT;
    int index = group->topology.local_index[peer];
    /* In this order: a rank that leaves and then exits has not died. */
    bool lost = node_seat_is_lost(group->family->node, group->seats[index]);
    if (atomic_load(&group->mesh.header->members[index].left)) return RANK_LEFT;
    return lost ? RANK_DIED : RANK_PRESENT;
}

typedef struct peer_state {
    presence presence;
    bool moved_on; /* it has begun a later call, so it has done all that it will for this one */
} peer_state;

static peer_state state_of(const inspection *found, covey_group *group, int peer) {
    return (peer_state){group_presence(group, peer),
                        found->collective &&
                            call_log_count(group_log(group, peer)) > call_log_count(group->log)};
}

static void judge(inspection *found, covey_group *group, int peer, peer_state state) {
    if (state.presence == RANK_PRESENT && !state.moved_on) {
        if (!found->collective) rank_list_add(&found->late, group_job_rank(group, peer));
        if (found->collective && !group_is_local(group, peer) && !mismatch_find(group, peer))
            remote_suspect(group->remote, peer);
        return;
    }
    if (mismatch_find(group, peer)) return;
    if (state.moved_on)
        mismatch_unexplained(group, peer);
    else
        family_fail(group->family, COVEY_ERR_RANK_LOST,
                    "rank %d %s while rank %d waited for it in %s", group_job_rank(group, peer),
                    state.presence == RANK_LEFT ? "left" : "died",
                    group_job_rank(group, group->rank), found->activity);
}

void inspect_reader(inspection *found, covey_group *group, int peer, const pipe_reader *reader) {
    if (peer == group->rank || pipe_peek(reader)) return;
    peer_state state = state_of(found, group, peer);
    if (!pipe_peek(reader)) judge(found, group, peer, state);
}

void inspect_writer(inspection *found, covey_group *group, int peer, pipe_writer *writer) {
    if (pipe_drained(writer)) return;
    const int *neighbours = topology_ranks(&group->topology, group->topology.host_of[group->rank]);
    for (int i = 0; i < writer->readers; i++) {
        int reader = writer->own < 0 ? peer : neighbours[i];
        if (reader == group->rank || !pipe_lags(writer, i)) continue;
        /* Receipts come with the answer. */
        if (!group_is_local(group, reader)) remote_suspect(group->remote, reader);
        peer_state state = state_of(found, group, reader);
        if (pipe_lags(writer, i)) judge(found, group, reader, state);
    }
}

static void inspect_remote_calls(inspection *found, covey_group *group) {
    remote_consult(group->remote, REMOTE_ALL);
    for (int peer = 0; peer < group->size; peer++)
        if (!group_is_local(group, peer) && !mismatch_find(group, peer) &&
            remote_calls(group->remote, peer) < call_log_count(group->log))
            rank_list_add(&found->late, group_job_rank(group, peer));
}

void inspect_calls(inspection *found, covey_group *group) {
    if (found->overdue && group->remote) inspect_remote_calls(found, group);
    const int *neighbours = topology_ranks(&group->topology, group->topology.host_of[group->rank]);
    for (int i = 0; i < group->mesh.size; i++) {
        if (mismatch_find(group, neighbours[i])) return;
        if (call_log_count(group_log(group, neighbours[i])) < call_log_count(group->log))
            rank_list_add(&found->late, group_job_rank(group, neighbours[i]));
    }
}

static void fail_overdue(const covey_group *group, const inspection *found) {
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

void family_inspect(family *self, const covey_group *overdue) {
    inspection found = {.overdue = overdue};
    for (covey_group *each = self->groups; each; each = each->next_in_family) matcher_relieve(each);
    for (engine *each = self->engines; each; each = each->next) each->class->inspect(each, &found);
    if (overdue) fail_overdue(overdue, &found);
}
