/* The plans of a group's recent calls. A call like an earlier one replays that one's plan. */
#ifndef COVEY_COLL_KEPT_PLANS_H
#define COVEY_COLL_KEPT_PLANS_H

#include "coll/algorithm.h"
#include "coll/collective.h"

enum { KEPT_PLAN_BITS = 5 };

/* With the lists, all that a plan depends on. */
typedef struct plan_key {
    uint64_t what, count, op, bytes;
} plan_key;

typedef struct kept_plan {
    plan_key key;       /* all zero if there is none */
    call_record record; /* the call as it enters the log */
    call_plan steps;    /* bound */
    char *lists;
    size_t list_bytes;
} kept_plan;

/* Starts as all zero, but for `choices`. */
typedef struct kept_plans {
    kept_plan slots[1 << KEPT_PLAN_BITS];
    kept_plan latest; /* one that is not worth keeping */
    size_t charged;   /* bytes of the large plans in the slots */
    algorithm_choices choices;
} kept_plans;

void kept_plans_destroy(kept_plans *self);

HOT_INLINE plan_key plan_key_of(const collective *call, bool may_have_lists) {
    uint64_t layout = call->in_place;
    if (may_have_lists) layout |= (uint64_t)call->shifts << 1 | (uint64_t) !!call->in.offsets << 2;
    return (plan_key){call->what | layout * (1 << 24), call->call.count, call->call.op,
                      call->in.bytes + call->out.bytes};
}

HOT_INLINE kept_plan *kept_plans_slot(kept_plans *self, plan_key key) {
    uint64_t mixed = (key.what + (key.bytes << 16)) * 0x9e3779b97f4a7c15;
    return &self->slots[mixed >> (64 - KEPT_PLAN_BITS)];
}

HOT_INLINE bool kept_plan_has_lists(const kept_plan *kept, const collective *call) {
    size_t at = 0;
#pragma GCC unroll 5
    for (int which = 0; which < CALL_LISTS; which++) {
        call_list list = collective_list(call, which);
        if (!list.items) continue;
        if (list.bytes > kept->list_bytes - at) return false;
        for (size_t i = 0; i < list.bytes; i += sizeof(int), at += sizeof(int))
            if (memcmp(kept->lists + at, (const char *)list.items + i, sizeof(int)) != 0)
                return false;
    }
    return at == kept->list_bytes;
}

/* NULL unless the call's plan is kept. */
HOT_INLINE const kept_plan *kept_plans_find(kept_plans *self, const collective *call,
                                            bool may_have_lists) {
    plan_key key = plan_key_of(call, may_have_lists);
    const kept_plan *kept = kept_plans_slot(self, key);
    bool same = kept->key.what == key.what && kept->key.count == key.count &&
                kept->key.op == key.op && kept->key.bytes == key.bytes;
    return same && (!may_have_lists || kept_plan_has_lists(kept, call)) ? kept : NULL;
}

/* The plan of one of the call's windows, which lasts until the next is asked for. NULL once it has
 * failed the family. */
const kept_plan *kept_plans_get(kept_plans *self, const collective *call, size_t window);

#endif
