/* Large reductions between hosts, in which no link carries much more than the vector each way.
 *
 * Each rail takes a slice of the vector, which its rank on each host folds for that host. The hosts
 * then form bands, which are subtrees of the fold: as many of the widest as fit, and then one for
 * each binary digit of the rest. So 100 hosts may be six bands of 16 and one of 4. Within a band,
 * neighbours share out what they hold, nearest first, until each has the band's fold of one range.
 * Last, each piece of the slice is collected from its holder in every band. */
#ifndef COVEY_COLL_HALVES_H
#define COVEY_COLL_HALVES_H

#include "coll/routes.h"

/* Elements of the input. */
typedef struct range {
    size_t first, end;
} range;

static inline size_t range_count(range self) {
    return self.end > self.first ? self.end - self.first : 0;
}

static inline range range_within(range a, range b) {
    return (range){a.first > b.first ? a.first : b.first, a.end < b.end ? a.end : b.end};
}

/* One of that many equal parts. The parts of a multiple of that number nest within them. */
static inline range range_part(range whole, int part, int parts) {
    size_t count = range_count(whole);
    return (range){whole.first + count * (size_t)part / (size_t)parts,
                   whole.first + count * ((size_t)part + 1) / (size_t)parts};
}

/* Memory that holds the elements from `first` on. */
typedef struct store {
    port start;
    size_t first, element_size;
} store;

static inline port store_at(store self, range part) {
    return port_after(self.start, (part.first - self.first) * self.element_size);
}

typedef struct halves {
    call_plan *made;
    const task *task;
    range window;
    int rails, radix, widest;
    team team;
    bool on_rail; /* if not, the team's rail is no rail */
    range slice;
    store value; /* this rank's partial results */
    bool raw;    /* they are inputs instead, on every rank */
} halves;

/* The widest band that leaves few enough to collect from. */
int halves_widest(const task *self, int radix);

/* As many as the vector's size and the smallest host allow. */
int halves_rails(const task *self);

/* Whether a reduce-scatter's blocks are even enough that no owner's link would carry much over the
 * vector, if each collected from that many. */
bool halves_owners_can_collect(const task *self, int sources);

/* Plans all up to the collecting, for the task's window. */
halves halves_begin(call_plan *made, const task *self, int rails, int radix, int widest);

/* What this rank then holds. */
range halves_held(const halves *self);

/* A piece lies within one of the `widest` equal parts of a rail's slice. Its holders offer it to
 * the rank that collects it, whose step is then open for a sink. */
void halves_offer(const halves *self, range piece, int collector);
void halves_collect(const halves *self, int rail, int part, range piece);

/* A whole allreduce, reduce or reduce-scatter: the hosts of the widest bands collect equal pieces,
 * and the results go back the way that the inputs came. */
void halves_reduce(call_plan *made, const task *self, int radix, int widest);

/* A broadcast among single ranks as the second half of that: the root hands out the pieces. */
void halves_broadcast(call_plan *made, const task *self, int radix, int widest);

#endif
