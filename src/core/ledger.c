#include "core/ledger.h"

#include <string.h>

void ledger_start(ledger *self) {
    memset(self->operations, 0, sizeof self->operations);
    self->start_seconds = covey_seconds();
    self->start_ticks = clock_ticks();
}

operation ledger_enter_outer(ledger *self, operation kind) {
    operation before = self->outer;
    if (before == OPERATION_NONE) {
        self->outer = kind;
        self->operations[kind].calls++;
    }
    return before;
}

void ledger_leave_outer(ledger *self, operation before) { self->outer = before; }

tally ledger_total(const ledger *self) {
    tally sum = {0};
    for (int kind = 0; kind < OPERATIONS; kind++)
        if (kind != OPERATION_TIMING) tally_add(&sum, &self->operations[kind], &(tally){0});
    return sum;
}
