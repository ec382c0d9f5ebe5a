/* What travels between hosts: packets, which are small and keep their order, and wires' pieces. */
#ifndef COVEY_NET_PACKET_H
#define COVEY_NET_PACKET_H

#include "core/transport.h"
#include "node/call_log.h"
#include <stdlib.h>

typedef enum packet_kind {
    PACKET_FRAGMENT,  /* then the fragment's bytes */
    PACKET_WIRE,      /* a fragment that announces a wire; then its `wire_terms` */
    PACKET_RECEIPT,   /* only `taken` */
    PACKET_FAREWELL,  /* the sender has left; then an `answer` */
    PACKET_QUESTION,  /* asks for an answer or a farewell */
    PACKET_ANSWER,    /* then an `answer` */
    PACKET_DESERTED,  /* to the parent: the sender and all below it have left */
    PACKET_DISMISSAL, /* to the children: all have left */
    /* These belong to no group. */
    PACKET_FAILURE,       /* then a `failure` */
    PACKET_WAIT_QUESTION, /* then a `wait_question` */
    PACKET_WAIT_ANSWER    /* then a `wait_answer` */
} packet_kind;

typedef struct packet_header {
    uint8_t kind, lane;
    int from;          /* the sender's rank in the group */
    uint32_t sequence; /* among the packets of this pair of ranks */
    uint32_t taken; /* with a fragment or a receipt: those of the lane that the sender has read */
    uint64_t group;
    uint64_t stamp, total;
    uint64_t calls; /* that the sender has begun, and the latest of them */
    call_record latest;
} packet_header;

/* Whether the packet can end a wait. The others cannot, and must not put a deadline off. */
static inline bool is_news(const packet_header *header) { return header->kind <= PACKET_FAREWELL; }

typedef enum block_role {
    BLOCK_ARRIVING,
    BLOCK_LEAVING,
    BLOCK_LEAVING_AWAITED, /* the sender's calls do not return before it has gone */
    BLOCK_PIECE,           /* a wire's, under way */
    BLOCK_PIECE_ENDED,
    BLOCK_PIECE_DROPPED /* under way, but no wire's any more */
} block_role;

/* A transfer, and the memory for it unless that is the caller's. */
typedef struct block {
    transfer transfer;
    struct block *next;
    struct block **place; /* what points to it among the unsent */
    size_t capacity;
    block_role role;
    double posted;      /* of a piece: when, */
    uint64_t delivered; /* and the bytes that had ended in its direction by then */
    _Alignas(16) char data[];
} block;

static inline void block_list_append(block **list, block *added) {
    while (*list) list = &(*list)->next;
    *list = added;
    added->next = NULL;
}

static inline void block_list_free(block *list) {
    for (block *next; list; list = next) {
        next = list->next;
        free(list);
    }
}

static inline const packet_header *header_of(const block *packet) {
    return (const packet_header *)packet->data;
}

static inline const char *body_of(const block *packet) {
    return packet->data + sizeof(packet_header);
}

static inline size_t body_bytes(const block *packet) {
    return packet->transfer.bytes - sizeof(packet_header);
}

#endif
