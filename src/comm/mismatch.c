#include "comm/mismatch.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static call_text describe_numbered(const call_log *log, uint64_t number) {
    call_record record;
    bool known = number > 0 && call_log_read(log, number, &record);
    call_text out;
    snprintf(out.text, sizeof out.text, "call %" PRIu64 "%s%.160s", number, known ? ", " : "",
             known ? call_describe(&record).text : "");
    return out;
}

call_text call_describe_latest(const call_log *log) {
    return describe_numbered(log, call_log_count(log));
}

static bool histories_differ(const call_log *a, const call_log *b, uint64_t number,
                             call_record *in_a, call_record *in_b) {
    return number > 0 && call_log_read(a, number, in_a) && call_log_read(b, number, in_b) &&
           in_a->history != in_b->history;
}

bool mismatch_find(covey_group *group, int peer) {
    const call_log *own = group->log, *other = group_log(group, peer);
    uint64_t number = call_log_count(other);
    if (call_log_count(own) < number) number = call_log_count(own);
    call_record mine, theirs, my_earlier, their_earlier;
    if (!histories_differ(own, other, number, &mine, &theirs)) return false;
    for (; histories_differ(own, other, number - 1, &my_earlier, &their_earlier); number--) {
        mine = my_earlier;
        theirs = their_earlier;
    }
    if (memcmp(mine.words, theirs.words, sizeof mine.words) == 0)
        mismatch_unexplained(group, peer);
    else
        family_fail(group->family, COVEY_ERR_MISMATCH,
                    "mismatch in call %" PRIu64 ": rank %d called %s, but rank %d called %s",
                    number, group_label(group, group->rank), call_describe(&mine).text,
                    group_label(group, peer), call_describe(&theirs).text);
    return true;
}

void mismatch_in_fragment(covey_group *group, int peer, const fragment *slot, uint64_t label,
                          uint64_t total) {
    if (slot->label == label)
        family_fail(group->family, COVEY_ERR_MISMATCH,
                    "mismatch in %s: rank %d sends %" PRIu64 " bytes, but rank %d expects %" PRIu64,
                    call_describe_latest(group->log).text, group_label(group, peer), slot->total,
                    group_label(group, group->rank), total);
    else if (!mismatch_find(group, peer))
        mismatch_unexplained(group, peer);
}

void mismatch_unexplained(covey_group *group, int peer) {
    family_fail(group->family, COVEY_ERR_MISMATCH,
                "mismatch in an earlier call: rank %d is at %s, and rank %d is at %s",
                group_label(group, group->rank), call_describe_latest(group->log).text,
                group_label(group, peer), call_describe_latest(group_log(group, peer)).text);
}

void mismatch_at_leaving(covey_group *group, int peer) {
    bool peer_left =
        atomic_load(&group->mesh.header->members[group->topology.local_index[peer]].left);
    if (mismatch_find(group, peer)) return;
    uint64_t mine = call_log_count(group->log), theirs = call_log_count(group_log(group, peer));
    if (mine == theirs || (theirs < mine && !peer_left)) return;
    int early = mine < theirs ? group->rank : peer, other = mine < theirs ? peer : group->rank;
    family_fail(
        group->family, COVEY_ERR_RANK_LOST, "rank %d left without joining rank %d in %s",
        group_label(group, early), group_label(group, other),
        describe_numbered(group_log(group, other), (mine < theirs ? mine : theirs) + 1).text);
}
