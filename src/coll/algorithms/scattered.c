/* A large broadcast among hosts of one rank: the root scatters, and the others double back
 * (halves.h). That takes twice the data's time on a link, but no pipeline has to fill. */
#include "coll/halves.h"

enum { RADIX = 4 };

static void make_plan(call_plan *made, const task *self) {
    halves_broadcast(made, self, RADIX,
                     self->size <= 4 * FEW_HOSTS ? 1 : halves_widest(self, RADIX));
}

static bool serves(const task *self) {
    return self->size > 1 && task_hosts(self)->domains == self->size;
}

const algorithm scattered_algorithm = {"scattered", CALLS(BROADCAST), serves, make_plan};
