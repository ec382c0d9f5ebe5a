#include "core/mismatch.h"

#include "core/peers.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The copy of a remote rank's log has gaps, which are all zero. */
static bool read_known(const call_log *log, uint64_t number, call_record *record) {
    return number > 0 && call_log_read(log, number, record) && record->history != 0;
}

static caller caller_of(covey_group *group, int rank) {
    return (caller){group_job_rank(group, rank), peer_log(group, rank)};
}

call_text call_describe_numbered(const call_log *log, uint64_t number) {
    call_record record;
    bool known = read_known(log, number, &record);
    call_text out;
    snprintf(out.text, sizeof out.text, "call %" PRIu64 "%s%.160s", number, known ? ", " : "",
             known ? call_describe(&record).text : "");
    return out;
}

static call_text call_describe_latest(const call_log *log) {
    return call_describe_numbered(log, call_log_count(log));
}

static bool histories_differ(const call_log *a, const call_log *b, uint64_t number,
                             call_record *in_a, call_record *in_b) {
    return read_known(a, number, in_a) && read_known(b, number, in_b) &&
           in_a->history != in_b->history;
}

static void fail_unexplained(family *owner, caller own, caller other) {
    family_fail(owner, COVEY_ERR_MISMATCH,
                "mismatch in an earlier call: rank %d is at %s, and rank %d is at %s", own.job_rank,
                call_describe_latest(own.log).text, other.job_rank,
                call_describe_latest(other.log).text);
}

/* `group` is NULL if it may be gone. */
static bool fail_if_different(family *owner, const covey_group *group, caller own, caller other) {
    uint64_t number = call_log_count(other.log);
    if (call_log_count(own.log) < number) number = call_log_count(own.log);
    call_record mine, theirs, my_earlier, their_earlier;
    if (!histories_differ(own.log, other.log, number, &mine, &theirs)) return false;
    for (; histories_differ(own.log, other.log, number - 1, &my_earlier, &their_earlier);
         number--) {
        mine = my_earlier;
        theirs = their_earlier;
    }
    bool is_named = group && strcmp(group->name, FIRST_GROUP_NAME) != 0;
    if (memcmp(mine.words, theirs.words, sizeof mine.words) == 0)
        fail_unexplained(owner, own, other);
    else
        family_fail(owner, COVEY_ERR_MISMATCH,
                    "mismatch in call %" PRIu64 "%s%s: rank %d called %s, but rank %d called %s",
                    number, is_named ? " on group " : "", is_named ? group->name : "", own.job_rank,
                    call_describe(&mine).text, other.job_rank, call_describe(&theirs).text);
    return true;
}

bool mismatch_find(covey_group *group, int peer) {
    return fail_if_different(group->family, group, caller_of(group, group->rank),
                             caller_of(group, peer));
}

void mismatch_in_fragment(covey_group *group, int peer, const fragment *slot, uint64_t call,
                          uint64_t stamp, uint64_t total) {
    if (slot->stamp == stamp) {
        family_fail(group->family, COVEY_ERR_MISMATCH,
                    "mismatch in %s: rank %d sends %" PRIu64 " bytes, but rank %d expects %" PRIu64,
                    call_describe_numbered(group->log, call).text, group_job_rank(group, peer),
                    slot->total, group_job_rank(group, group->rank), total);
        return;
    }
    peer_consult(group, peer);
    if (!mismatch_find(group, peer)) mismatch_unexplained(group, peer);
}

void mismatch_unexplained(covey_group *group, int peer) {
    fail_unexplained(group->family, caller_of(group, group->rank), caller_of(group, peer));
}

void mismatch_between_leavers(family *owner, caller own, caller other, bool other_left) {
    if (fail_if_different(owner, NULL, own, other)) return;
    uint64_t mine = call_log_count(own.log), theirs = call_log_count(other.log);
    if (mine == theirs || (theirs < mine && !other_left)) return;
    caller early = mine < theirs ? own : other, late = mine < theirs ? other : own;
    family_fail(owner, COVEY_ERR_RANK_LOST, "rank %d left without joining rank %d in %s",
                early.job_rank, late.job_rank,
                call_describe_numbered(late.log, (mine < theirs ? mine : theirs) + 1).text);
}

void mismatch_at_leaving(covey_group *group, int peer) {
    bool peer_left = atomic_load(&group_neighbour(group, peer)->left);
    mismatch_between_leavers(group->family, caller_of(group, group->rank), caller_of(group, peer),
                             peer_left);
}
