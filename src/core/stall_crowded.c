/* Brief waits where ranks outnumber cores, and a switch between ranks is the main cost. */
#include "core/stall.h"

#include <sched.h>
#include <time.h>

/* Whether the peer, or a rank that has yet to begin this call, is waiting for this core. */
static bool core_is_needed(const covey_group *group, int peer) {
    mesh_member *members = group->mesh.header->members, *own = &members[group->mesh.index];
    int core = sched_getcpu();
    if (atomic_load_explicit(&own->core, memory_order_relaxed) != core)
        atomic_store_explicit(&own->core, core, memory_order_relaxed);
    uint64_t calls = call_log_count(group->log);
    for (int i = 0; i < group->mesh.size; i++)
        if (atomic_load_explicit(&members[i].core, memory_order_relaxed) == core &&
            (i == group_hosts(group)->index_of[peer] || call_log_count(&members[i].log) < calls))
            return true;
    return false;
}

const fragment *stall_in_crowd(covey_group *group, int peer, const pipe_reader *reader) {
    ledger *account = &group->family->ledger;
    uint64_t start = ledger_now(account);
    const fragment *slot = NULL;
    for (unsigned yields = 0; !slot && yields < QUICK_YIELDS; yields++) {
        /* To give the core away costs a switch to every rank on it. */
        unsigned spins = core_is_needed(group, peer) ? 0 : CROWDED_SPIN_STEPS;
        for (; !slot && spins > 0; spins--) {
            clock_pause();
            slot = pipe_peek(reader);
        }
        if (slot || !stall_yield(group->family)) break;
        slot = pipe_peek(reader);
    }
    account->waiting += ledger_now(account) - start;
    return slot;
}

/* A sender far ahead of its readers would take a turn on the core for each fragment that they free.
 * So it sees how fast they go, and sleeps until half the pipe should be free. */
void stall_for_room_in_crowd(covey_group *group, pipe_writer *writer) {
    ledger *account = &group->family->ledger;
    uint64_t start = ledger_now(account);
    uint32_t before = writer->acknowledged, half = (writer->posted - before) / 2;
    double began = covey_seconds();
    for (unsigned yields = 0; writer->acknowledged == before && yields < QUICK_YIELDS; yields++) {
        if (!stall_yield(group->family)) break;
        pipe_drained(writer);
    }
    uint32_t freed = writer->acknowledged - before;
    if (freed > 0 && freed < half) {
        double nap = (covey_seconds() - began) * (half - freed) / freed - TIMER_SLACK_SECONDS;
        if (nap > FIRST_NAP_SECONDS) nap = FIRST_NAP_SECONDS;
        if (nap > 0) nanosleep(&(struct timespec){0, (long)(nap * 1e9)}, NULL);
    }
    account->waiting += ledger_now(account) - start;
}
