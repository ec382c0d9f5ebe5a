#include "node/epoch.h"

#include "node/sleep.h"
#include <assert.h>
#include <sched.h>
#include <stdio.h>

static failure *failure_at(const node *owner, int index) {
    return (failure *)&owner->roster->seats[owner->seats] + index;
}

static int number_of(epoch self) { return (int)(self.failure - self.node->roster->failures); }

covey_status epoch_next(epoch failed, epoch *next) {
    assert(epoch_failed(failed));
    if (number_of(failed) + 1 == MOST_EPOCHS)
        return covey_set_error(COVEY_ERR_SYSTEM, "a job outlives at most %d failures",
                               MOST_EPOCHS - 1);
    *next = (epoch){failed.failure + 1, failed.node};
    return COVEY_OK;
}

/* Each seat fills an entry of its own before it competes, so a rank that dies here blocks nobody.
 * The winner's entry is then the epoch's for good, and the winner takes the epoch's spare. */
void epoch_fail(epoch self, const failure *what) {
    node *owner = self.node;
    pthread_mutex_lock(&owner->failing);
    failure *entry = failure_at(owner, owner->spare_failure);
    *entry = *what;
    entry->seat = owner->seat;
    int none = 0;
    bool counts = atomic_compare_exchange_strong(self.failure, &none, owner->spare_failure + 1);
    if (counts) owner->spare_failure = owner->seats + number_of(self);
    pthread_mutex_unlock(&owner->failing);
    if (counts) sleep_wake_all(owner);
}

void epoch_fail_with(epoch self, covey_status status, const char *message) {
    failure what = {.status = status, .cause = status};
    snprintf(what.message, sizeof what.message, "%s", message);
    epoch_fail(self, &what);
}

static const failure *recorded(epoch self) {
    assert(epoch_failed(self));
    return failure_at(self.node, atomic_load(self.failure) - 1);
}

bool epoch_failed_here(epoch self) {
    return epoch_failed(self) && recorded(self)->seat == self.node->seat;
}

const failure *epoch_failure(epoch self) {
    const node *owner = self.node;
    for (int seat = 0; owner->file == ARENA_PRIVATE && seat < owner->seats; seat++)
        while (atomic_load(&owner->roster->seats[seat].borrowing)) sched_yield();
    return recorded(self);
}

static _Atomic int *borrowing(epoch self) {
    return &self.node->roster->seats[self.node->seat].borrowing;
}

bool epoch_borrow_begin(epoch self) {
    atomic_fetch_add(borrowing(self), 1);
    return !atomic_load(self.failure) || epoch_borrow_end(self);
}

bool epoch_borrow_end(epoch self) {
    assert(atomic_load(borrowing(self)) > 0);
    atomic_fetch_sub(borrowing(self), 1);
    return !atomic_load(self.failure);
}
