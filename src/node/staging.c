#include "node/staging.h"

#include "os/clock.h"

typedef enum store_kind { STORE_STRING, STORE_CACHED, STORE_STREAMING, STORE_KINDS } store_kind;

enum {
    TRIES = 2,         /* of each kind in a contest; the better counts */
    SHORTEST_REST = 8, /* copies between contests */
    LONGEST_REST = 2048
};

typedef struct chooser {
    store_kind best, challenger;
    unsigned rest, rested, tried;
    float cost[STORE_KINDS];
} chooser;

static _Thread_local chooser staging, delivering;

static void copy_with(store_kind kind, char *to, const void *from, size_t bytes) {
    (kind == STORE_CACHED   ? copy_kernels.cached
     : kind == STORE_STRING ? copy_kernels.string
                            : copy_kernels.streaming)(to, from, bytes);
}

/* One contest may be noise, so a kind takes over by winning two in a row. */
static void judge(chooser *self, unsigned kinds) {
    store_kind winner = self->best;
    self->cost[winner] *= 0.9f;
    for (store_kind kind = 0; kind < kinds; kind++)
        if (self->cost[kind] < self->cost[winner]) winner = kind;
    if (winner != self->best)
        self->rest = SHORTEST_REST;
    else if (self->rest < LONGEST_REST)
        self->rest = self->rest ? 4 * self->rest : SHORTEST_REST;
    if (winner == self->challenger) self->best = winner;
    self->challenger = winner;
    self->rested = self->tried = 0;
}

static void copy_chosen(chooser *self, unsigned kinds, char *to, const void *from, size_t bytes) {
    if (self->rested++ < self->rest) {
        copy_with(self->best, to, from, bytes);
        return;
    }
    /* A call's copies differ in where their source lies, so a kind's tries follow each other. */
    store_kind kind = self->tried / TRIES;
    uint64_t start = clock_ticks_after_stores();
    copy_with(kind, to, from, bytes);
    float cost = (float)(clock_ticks_after_stores() - start) / (float)bytes;
    if (kind == STORE_STREAMING) cost *= 1.5f; /* the reader pays too: it must go to memory */
    if (self->tried % TRIES == 0 || cost < self->cost[kind]) self->cost[kind] = cost;
    if (++self->tried == kinds * TRIES) judge(self, kinds);
}

void stage_many(char *room, const void *from, size_t bytes) {
    copy_chosen(&staging, STORE_KINDS, room, from, bytes);
}

void deliver_many(char *out, const void *from, size_t bytes, bool streaming) {
    if (streaming)
        copy_kernels.streaming(out, from, bytes);
    else
        copy_chosen(&delivering, STORE_STREAMING, out, from, bytes);
}
