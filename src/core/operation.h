/* The kinds of call, as timing reports and error messages name them. */
#ifndef COVEY_CORE_OPERATION_H
#define COVEY_CORE_OPERATION_H

#include "node/call_log.h"
#include <stddef.h>

/* What a call's description shows. */
enum {
    SHOWS_COUNT = 1,
    SHOWS_TYPE = 2,
    SHOWS_OP = 4,
    SHOWS_ROOT = 8,
    SHOWS_COUNTS = 16,
    SHOWS_PLAN = 32
};

/* An exchange's signature has these in place of a count. */
enum { EXCHANGE_REVERSED = 1, EXCHANGE_COMBINES = 2 };

#define OPERATION_LIST(X)                                                                          \
    X(NONE, "none", 0)                                                                             \
    X(BARRIER, "barrier", 0)                                                                       \
    X(BROADCAST, "broadcast", SHOWS_COUNT | SHOWS_TYPE | SHOWS_ROOT)                               \
    X(REDUCE, "reduce", SHOWS_COUNT | SHOWS_TYPE | SHOWS_OP | SHOWS_ROOT)                          \
    X(ALLREDUCE, "allreduce", SHOWS_COUNT | SHOWS_TYPE | SHOWS_OP)                                 \
    X(SCAN, "scan", SHOWS_COUNT | SHOWS_TYPE | SHOWS_OP)                                           \
    X(EXSCAN, "exscan", SHOWS_COUNT | SHOWS_TYPE | SHOWS_OP)                                       \
    X(REDUCE_SCATTER, "reduce_scatter", SHOWS_COUNT | SHOWS_TYPE | SHOWS_OP | SHOWS_COUNTS)        \
    X(GATHER, "gather", SHOWS_COUNT | SHOWS_TYPE | SHOWS_ROOT)                                     \
    X(GATHERV, "gatherv", SHOWS_TYPE | SHOWS_ROOT)                                                 \
    X(SCATTER, "scatter", SHOWS_COUNT | SHOWS_TYPE | SHOWS_ROOT)                                   \
    X(SCATTERV, "scatterv", SHOWS_TYPE | SHOWS_ROOT)                                               \
    X(ALLGATHER, "allgather", SHOWS_COUNT | SHOWS_TYPE)                                            \
    X(ALLGATHERV, "allgatherv", SHOWS_COUNT | SHOWS_TYPE | SHOWS_COUNTS)                           \
    X(ALLTOALL, "alltoall", SHOWS_COUNT | SHOWS_TYPE)                                              \
    X(ALLTOALLV, "alltoallv", SHOWS_TYPE)                                                          \
    X(ALLMERGE, "allmerge", 0)                                                                     \
    X(EXCHANGE, "exchange", SHOWS_PLAN)                                                            \
    X(EXCHANGE_PLAN, "exchange_plan", 0)                                                           \
    X(SEND, "send", 0)                                                                             \
    X(RECEIVE, "receive", 0)                                                                       \
    X(PROBE, "probe", 0)                                                                           \
    X(MAILBOX_CREATE, "mailbox_create", 0)                                                         \
    X(MAILBOX_SEND, "mailbox_send", 0)                                                             \
    X(MAILBOX_SERVE, "mailbox_serve", 0)                                                           \
    X(MAILBOX_SETTLE, "mailbox_settle", 0)                                                         \
    X(SPLIT, "split", 0)                                                                           \
    X(TIMING, "timing_gather", 0)                                                                  \
    X(WAIT, "wait", 0)

#define OPERATION_ENUM(NAME, TEXT, SHOWS) OPERATION_##NAME,
typedef enum operation { OPERATION_LIST(OPERATION_ENUM) OPERATIONS } operation;

const char *operation_name(operation kind);

/* What all ranks must agree on in a collective call. */
typedef struct signature {
    uint8_t kind;
    uint8_t outer; /* the call that this one is a step of, or OPERATION_NONE */
    uint8_t type;
    uint8_t forced; /* 0, or which algorithm COVEY_ALGORITHM has chosen */
    int root;
    uint64_t count;
    uint32_t op;     /* an operator's identity */
    uint32_t counts; /* a hash of the counts per rank */
} signature;

static inline uint64_t signature_what(const signature *call) {
    return call->kind | (uint64_t)call->outer << 8 | (uint64_t)call->type << 16 |
           (uint64_t)call->forced << 24 | (uint64_t)call->root << 32;
}

/* Its `history` is that of this call alone. */
static inline call_record signature_record(const signature *call) {
    uint64_t what = signature_what(call), how = call->op | (uint64_t)call->counts << 32;
    return (call_record){call_mix(call_mix(call_mix(0, what), call->count), how),
                         {what, call->count, how}};
}

typedef struct call_text {
    char text[192];
} call_text;

/* Such as "allreduce(count 8, f32, sum)". */
call_text call_describe(const call_record *record);

#endif
