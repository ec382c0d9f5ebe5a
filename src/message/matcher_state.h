/* What matcher.c, which moves messages, shares with matcher_care.c. */
#ifndef COVEY_MESSAGE_MATCHER_STATE_H
#define COVEY_MESSAGE_MATCHER_STATE_H

#include "core/flow.h"
#include "core/peers.h"
#include "message/matcher.h"
#include <stdlib.h>

enum {
    EAGER_BYTES = 256 << 10, /* below, the round trip of an offer shows */
    RELIEF_BYTES = 32 << 20, /* of early messages that no receive forced this rank to take */
    RELIEF_LOOKS = 4096      /* in vain, after which a relief ends */
};

/* A stamp is a tag, a kind and an offer's number. */
typedef enum stamp_kind { WHOLE, OFFER, BLOCKING_OFFER, ACCEPTANCE } stamp_kind;

static inline uint64_t stamp_of(stamp_kind kind, int tag, uint32_t number) {
    return (uint32_t)tag | (uint64_t)kind << 32 | (uint64_t)number << 34;
}
static inline int tag_of(uint64_t stamp) { return (int)(uint32_t)stamp; }
static inline stamp_kind kind_of(uint64_t stamp) { return stamp >> 32 & 3; }
static inline uint32_t number_of(uint64_t stamp) { return (uint32_t)(stamp >> 34); }

typedef struct transit_list {
    transit *first, *last;
} transit_list;

typedef struct bulk {
    flow_set set;
    flow flow;
    flow_end ends[2];
} bulk;

typedef struct channel {
    transit_list outbox;  /* wait for room in the pipe */
    transit_list offered; /* sends that wait for an acceptance */
    transit_list posted;  /* receives that name this peer */
    transit_list early;
    transit *arriving;       /* has had some of its fragments */
    const transit *blocking; /* the send in the outbox that this rank blocks in, or NULL */
    uint32_t offers;
    bool listed; /* in `busy` */
} channel;

struct matcher {
    engine engine;
    transit_list wild;    /* receives from any source */
    transit_list flowing; /* in LANE_BULK */
    uint64_t next_order;
    size_t early_count, early_bytes;
    int relief_looks, next_source;
    int *busy, busy_count; /* the peers that something waits for */
    channel channels[];
};

static inline void append(transit_list *list, transit *added) {
    added->next = NULL;
    *(list->first ? &list->last->next : &list->first) = added;
    list->last = added;
}

/* An item of a list and the one before it. `item` is NULL past the end. */
typedef struct cursor {
    transit_list *list;
    transit *before, *item;
} cursor;

static inline cursor front_of(transit_list *list) { return (cursor){list, NULL, list->first}; }
static inline cursor after(cursor at) { return (cursor){at.list, at.item, at.item->next}; }

static inline transit *take_out(cursor at) {
    *(at.before ? &at.before->next : &at.list->first) = at.item->next;
    if (at.list->last == at.item) at.list->last = at.before;
    return at.item;
}

static inline void *out_of_memory(covey_group *group) {
    family_fail(group->family, COVEY_ERR_MEMORY, "rank %d is out of memory",
                group_job_rank(group, group->rank));
    return NULL;
}

static inline void *allocate(covey_group *group, size_t bytes) {
    void *memory = malloc(bytes);
    return memory ? memory : out_of_memory(group);
}

static inline bool is_early(const transit *self) { return self->request.kind == OPERATION_NONE; }

static inline void free_early(matcher *self, transit *early) {
    self->early_bytes -= sizeof *early + (early->data ? early->about.bytes : 0);
    free(early);
}

bool matcher_advance(engine *base);
bool matcher_read_from_all(matcher *self);

/* With `holds_bytes`, it has room for them. NULL, with the family failed, when out of memory. */
transit *matcher_create_early(matcher *self, covey_envelope about, uint64_t stamp,
                              bool holds_bytes);

/* Asks for an offer's bytes. `receive` has its envelope and its `bulk`. */
void matcher_accept(matcher *self, transit *receive, uint64_t offer);

#endif
