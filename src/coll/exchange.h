/* What a plan holds. exchange_plan.c makes plans, and exchange_run.c runs them. */
#ifndef COVEY_COLL_EXCHANGE_H
#define COVEY_COLL_EXCHANGE_H

#include "coll/plan.h"
#include "core/group.h"
#include "kernel/indexed.h"
#include <covey/exchange.h>

typedef struct exchange_peer {
    int peer;
    index_list list;
    size_t offset; /* the entries of the peers before it */
} exchange_peer;

/* The lists into one array that are not empty, in rank order. */
typedef struct exchange_side {
    exchange_peer *peers;
    int peer_count;
    size_t entries, length;
} exchange_side;

/* One direction. Each has its own lists, because each has its own best order. */
typedef struct exchange_leg {
    exchange_side send, receive;
    bool ordered; /* two sources may store to one element, so they take turns */
    call_plan steps;
} exchange_leg;

typedef struct exchange_run exchange_run;

struct covey_exchange {
    covey_group *group; /* NULL once it has been freed */
    family *family;
    size_t element_size;
    uint32_t identity;    /* the same on all ranks */
    bool overlapping;     /* an index may be both sent and received */
    exchange_leg legs[2]; /* forward and reverse */
    exchange_run *runs;   /* as many as were ever pending at once */
    engine tie;           /* attached to the group only to hear of its end */
};

/* Makes the steps of a leg whose sides are ready. The counts are by rank. */
covey_status exchange_plan_leg(const covey_exchange *owner, exchange_leg *leg,
                               const size_t *send_counts, const size_t *receive_counts);

/* Waits for those that are pending. */
void exchange_free_runs(covey_exchange *plan);

#endif
