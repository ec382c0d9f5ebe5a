/* A small alltoall by Bruck's method. A rank lists its blocks by how far each has to go, and a
 * round moves them by one digit of that distance. */
#include "coll/routes.h"

enum { MOST_RANKS_IN_FOURS = 4096 };

typedef struct bruck {
    call_plan *made;
    port list;
    size_t block;
    int size, gap, radix;
} bruck;

/* Copies the blocks that have a digit to or from one run of memory. Returns their bytes. */
static size_t pack(const bruck *self, int digit, port packed, bool unpacks) {
    int period = self->gap * self->radix, after = self->size - digit * self->gap;
    int whole = after / period + (after % period >= self->gap);
    int rest = after - whole * period > 0 ? after - whole * period : 0;
    size_t run = (size_t)self->gap * self->block, apart = (size_t)period * self->block;
    port listed = port_after(self->list, (size_t)digit * run);
    port listed_rest = port_after(listed, (size_t)whole * apart);
    port packed_rest = port_after(packed, (size_t)whole * run);
    flow_runs last = {.bytes = (size_t)rest * self->block};
    if (unpacks) {
        plan_runs(self->made, packed, listed, (size_t)whole,
                  (flow_runs){run, (ptrdiff_t)run, (ptrdiff_t)apart});
        plan_runs(self->made, packed_rest, listed_rest, 1, last);
    } else {
        plan_runs(self->made, listed, packed, (size_t)whole,
                  (flow_runs){run, (ptrdiff_t)apart, (ptrdiff_t)run});
        plan_runs(self->made, listed_rest, packed_rest, 1, last);
    }
    return (size_t)whole * run + last.bytes;
}

static void plan_round(const bruck *self, int rank, port sent, port received) {
    size_t starts[5] = {0};
    int digits = 1;
    for (; digits < self->radix && digits * self->gap < self->size; digits++)
        starts[digits + 1] =
            starts[digits] + pack(self, digits, port_after(sent, starts[digits]), false);
    plan_phase(self->made);
    for (int i = 1; i < digits; i++)
        route_send(self->made, port_after(sent, starts[i]), (rank + i * self->gap) % self->size,
                   step_of(starts[i + 1] - starts[i], 1));
    for (int i = 1; i < digits; i++)
        route_receive(self->made, (rank + self->size - i * self->gap) % self->size,
                      port_after(received, starts[i]), step_of(starts[i + 1] - starts[i], 1));
    plan_phase(self->made);
    for (int i = 1; i < digits; i++) pack(self, i, port_after(received, starts[i]), true);
    plan_phase(self->made);
}

static void make_plan(call_plan *made, const task *self) {
    size_t block = task_block_bytes(self), bytes = self->in.bytes, own = (size_t)self->rank * block;
    if (!block) return;
    port list = plan_work(made, bytes), sent = plan_work(made, bytes),
         received = plan_work(made, bytes);
    plan_runs(made, port_at(AREA_IN, own), list, 1, (flow_runs){.bytes = bytes - own});
    plan_runs(made, port_at(AREA_IN, 0), port_after(list, bytes - own), 1,
              (flow_runs){.bytes = own});
    plan_phase(made);
    bruck each = {made, list, block, self->size, 1, self->size <= MOST_RANKS_IN_FOURS ? 4 : 2};
    for (; each.gap < self->size; each.gap *= each.radix)
        plan_round(&each, self->rank, sent, received);

    /* The list is now by how far each block has come. */
    flow_runs backwards = {block, (ptrdiff_t)block, -(ptrdiff_t)block};
    plan_runs(made, list, port_at(AREA_OUT, own), (size_t)self->rank + 1, backwards);
    plan_runs(made, port_after(list, own + block), port_at(AREA_OUT, bytes - block),
              (size_t)(self->size - self->rank - 1), backwards);
}

static bool serves(const task *self) { return self->in.bytes <= WINDOW_BYTES; }

const algorithm bruck_algorithm = {"bruck", CALLS(ALLTOALL), serves, make_plan};
