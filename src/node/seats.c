#include "node/seats.h"

#include "node/sleep.h"
#include "os/process.h"
#include <covey/system.h>

#define VACATING_NAP_SECONDS 0.1

/* Linux walks all of a file's locks for each seat, so large hosts call the roll less often. */
static double roll_call_seconds(int seats) { return 0.01 + 3e-4 * seats; }

void seats_call_roll(const node *self) {
    if (self->file == ARENA_PRIVATE) return;
    _Atomic double *last = &self->roster->last_roll_call;
    double then = atomic_load(last), now = covey_seconds();
    /* A process in another time namespace may have left a time that is yet to come. */
    if (now >= then && now - then < roll_call_seconds(self->seats)) return;
    if (!atomic_compare_exchange_strong(last, &then, now)) return;
    for (int seat = 0; seat < self->seats; seat++) {
        pid_t pid;
        int taken = SEAT_TAKEN;
        if (seat != self->seat && seat_state_of(self, seat) == SEAT_TAKEN &&
            !process_holds(self->file, seat, &pid))
            atomic_compare_exchange_strong(&self->roster->seats[seat].state, &taken, SEAT_DEAD);
    }
}

void seats_declare_complete(const node *self) {
    atomic_store(&self->roster->complete, true);
    sleep_wake_all(self);
}

bool seat_vacate(const node *self) {
    return atomic_exchange(&self->roster->seats[self->seat].state, SEAT_VACATED) != SEAT_VACATED &&
           atomic_fetch_add(&self->roster->vacated, 1) + 1 == self->seats;
}

int seats_vacate_together(epoch current) {
    const node *self = current.node;
    if (seat_vacate(self)) sleep_wake_all(self);
    for (;;) {
        uint32_t armed = sleep_arm(self);
        if (epoch_failed(current) || atomic_load(&self->roster->vacated) == self->seats) return -1;
        seats_call_roll(self);
        bool all_vacated = true;
        for (int seat = 0; seat < self->seats; seat++) {
            seat_state state = seat_state_of(self, seat);
            if (state == SEAT_DEAD) return seat;
            all_vacated &= state == SEAT_VACATED;
        }
        if (all_vacated) return -1;
        sleep_nap(self, armed, VACATING_NAP_SECONDS);
    }
}
