/* The one channel that everything travels through: one writer, and one or more readers that each
 * see every fragment.
 *
 * A fragment is a slot, plus bytes that lie in the slot itself, in the pipe's ring, or in memory
 * that the writer lends. The slot's sequence number is its flag, so a small fragment costs one
 * cache-line transfer.
 *
 * Ordering: the writer fills the bytes and the slot, then stores the sequence with release; a
 * reader loads it with acquire. A reader stores its count of finished fragments with release; the
 * writer loads that with acquire before it reuses a slot or ring bytes, and only when it runs out
 * of room. Each line has one writer. All zero is an empty pipe. Counters wrap. */
#ifndef COVEY_NODE_PIPE_H
#define COVEY_NODE_PIPE_H

#include "node/node.h"
#include "os/hot.h"
#include <assert.h>

enum { PIPE_INLINE_BYTES = 96, PIPE_LINE = 64 };

typedef enum fragment_kind {
    FRAGMENT_INLINE,
    FRAGMENT_STAGED,
    FRAGMENT_CARRIED, /* at an address of the carrier's, until it has been read */
    FRAGMENT_WIRED,   /* no bytes: the carrier has them come by another way */
    FRAGMENT_ADDRESS, /* lent: an address that readers can use */
    FRAGMENT_SHARED,  /* lent: an offset in the arena */
    FRAGMENT_PULL     /* lent: an address in the writer's process, for the kernel to copy */
} fragment_kind;

/* One word, so that writing it does not first read a line that the reader holds. */
typedef struct fragment_size {
    uint64_t bytes : 56, kind : 8;
} fragment_size;

typedef struct fragment {
    APART _Atomic uint32_t sequence;
    uint32_t position; /* of the staged bytes, or of the ring's head */
    uint64_t stamp;    /* the sender's to choose, like `total` */
    uint64_t total;
    fragment_size size;
    union {
        char payload[PIPE_INLINE_BYTES];
        uint64_t loan;
    };
} fragment;

typedef struct pipe_receipt {
    APART _Atomic uint32_t taken;
} pipe_receipt;

/* The memory of a pipe is its receipts, its slots and its ring. Both sizes are powers of two. */
typedef struct pipe_shape {
    uint32_t receipts, slots, ring_bytes;
} pipe_shape;

HOT_INLINE size_t pipe_bytes(pipe_shape shape) {
    return shape.receipts * sizeof(pipe_receipt) + shape.slots * sizeof(fragment) +
           shape.ring_bytes;
}

/* Users of one end take turns, in the order in which they drew a turn. */
typedef struct pipe_turns {
    uint32_t drawn, served;
} pipe_turns;

typedef struct pipe_writer pipe_writer;
typedef struct pipe_reader pipe_reader;

struct pipe_writer {
    fragment *slots;
    char *ring;
    uint32_t slot_mask, ring_bytes;
    uint32_t ring_mask, capacity;  /* the most that pipe_reserve takes */
    uint32_t posted, acknowledged; /* fragments */
    uint32_t head, tail;           /* ring bytes */
    uint32_t cold_from;            /* where pipe_warm is next due, on the first lap */
    pipe_turns turns;
    const _Atomic int *listeners; /* while that is not 0, each post calls `tell` */
    void (*tell)(pipe_writer *self);
    void *carrier; /* takes the fragments to a reader that shares no memory; else NULL */
    node *node;
    const pipe_receipt *receipts;
    const int *seats; /* of each receipt's reader; NULL if the reader is in this rank */
    int readers, own; /* receipt `own` is unused; -1 if all are in use */
    void *spill;      /* holds a fragment too large for the ring */
    size_t spill_bytes;
};

struct pipe_reader {
    const fragment *slots;
    const char *ring;
    uint32_t slot_mask, ring_bytes;
    uint32_t taken;
    int seat;      /* the writer's */
    size_t offset; /* bytes consumed of the current fragment */
    pipe_turns turns;
    const _Atomic int *listeners; /* while that is not 0, each finished fragment calls `tell` */
    void (*tell)(pipe_reader *self);
    void *carrier;
    node *node;
    pipe_receipt *receipt;
};

/* Ends whose other end is at a seat of this node, and is woken there. */
void pipe_open_writer(pipe_writer *writer, node *owner, char *memory, pipe_shape shape,
                      const int *seats, int own);
void pipe_open_reader(pipe_reader *reader, node *owner, char *memory, pipe_shape shape, int receipt,
                      int seat);

/* Turns an open end over to a carrier, which hears of every post or every finished fragment. The
 * writer's ring then only counts bytes, and needs no memory: each fragment is written to `room`. */
void pipe_carry_writer(pipe_writer *writer, void *carrier, void (*tell)(pipe_writer *), char *room,
                       uint32_t capacity);
void pipe_carry_reader(pipe_reader *reader, void *carrier, void (*tell)(pipe_reader *));

void pipe_close_writer(pipe_writer *writer);

HOT_INLINE size_t pipe_capacity(const pipe_writer *writer) { return writer->capacity; }

/* Reads the receipts. Returns whether every reader has finished every fragment. */
SLOW_PATH bool pipe_drained(pipe_writer *writer);

/* Whether reader `index` is among those furthest behind, and has not finished. */
bool pipe_lags(pipe_writer *writer, int index);

/* Faults in the next stretch of a ring that is in real use. A reader's fault then maps many pages,
 * where it would map one at a time behind a writer of small messages. */
SLOW_PATH void pipe_warm(pipe_writer *writer);

HOT_INLINE uint32_t pipe_staging_position(uint32_t head, uint32_t ring_bytes, size_t bytes) {
    uint32_t to_end = ring_bytes - (head & (ring_bytes - 1));
    return bytes <= to_end ? head : head + to_end;
}

HOT_INLINE bool pipe_has_room(const pipe_writer *writer, size_t bytes) {
    assert(bytes <= pipe_capacity(writer) && writer->head - writer->tail <= writer->ring_bytes);
    if (writer->posted - writer->acknowledged > writer->slot_mask) return false;
    if (bytes <= PIPE_INLINE_BYTES) return true;
    uint32_t position = pipe_staging_position(writer->head, writer->ring_bytes, bytes);
    return position + (uint32_t)bytes - writer->tail <= writer->ring_bytes;
}

/* The room that pipe_reserve has found. */
HOT_INLINE char *pipe_room(const pipe_writer *writer, size_t bytes) {
    if (bytes <= PIPE_INLINE_BYTES)
        return writer->slots[writer->posted & writer->slot_mask].payload;
    uint32_t position = pipe_staging_position(writer->head, writer->ring_bytes, bytes);
    return writer->ring + (position & writer->ring_mask);
}

/* Where to write the next fragment's bytes, or NULL while there is no room. Commits to nothing. */
HOT_INLINE char *pipe_reserve(pipe_writer *writer, size_t bytes) {
    if (pipe_has_room(writer, bytes)) return pipe_room(writer, bytes);
    pipe_drained(writer);
    return pipe_has_room(writer, bytes) ? pipe_room(writer, bytes) : NULL;
}

HOT_INLINE void pipe_publish(pipe_writer *writer, fragment_kind kind, uint32_t position,
                             size_t bytes, uint64_t stamp, uint64_t total) {
    fragment *slot = &writer->slots[writer->posted & writer->slot_mask];
    assert(writer->posted - writer->acknowledged <= writer->slot_mask);
    slot->position = position;
    slot->stamp = stamp;
    slot->total = total;
    slot->size = (fragment_size){bytes, kind};
    atomic_store_explicit(&slot->sequence, ++writer->posted, memory_order_release);
    if (atomic_load_explicit(writer->listeners, memory_order_relaxed)) writer->tell(writer);
}

/* Sends what was written after pipe_reserve of the same size. */
HOT_INLINE void pipe_post(pipe_writer *writer, size_t bytes, uint64_t stamp, uint64_t total) {
    assert(pipe_has_room(writer, bytes));
    uint32_t position = writer->head;
    bool staged = bytes > PIPE_INLINE_BYTES;
    if (staged) {
        position = pipe_staging_position(position, writer->ring_bytes, bytes);
        writer->head = position + (((uint32_t)bytes + PIPE_LINE - 1) & -(uint32_t)PIPE_LINE);
    }
    pipe_publish(writer, staged ? FRAGMENT_STAGED : FRAGMENT_INLINE, position, bytes, stamp, total);
    if (writer->head > writer->cold_from) pipe_warm(writer);
}

HOT_INLINE void claim_line(const void *line) {
#if defined(__x86_64__)
    __asm__("prefetchw %0" : : "m"(*(const char *)line));
#else
    __builtin_prefetch(line, 1);
#endif
}

/* Takes the lines of another small fragment like the last from the readers, so that writing it will
 * not wait. That pays for a writer that runs ahead; a reader already polling would take them back.
 */
HOT_INLINE void pipe_claim_next(const pipe_writer *writer, size_t bytes) {
    const fragment *slot = &writer->slots[writer->posted & writer->slot_mask];
    claim_line(slot);
    if (bytes > PIPE_INLINE_BYTES)
        for (uint32_t at = 0; at < bytes; at += PIPE_LINE)
            claim_line(writer->ring + ((writer->head + at) & writer->ring_mask));
    else if (offsetof(fragment, payload) + bytes > PIPE_LINE)
        claim_line((const char *)slot + PIPE_LINE);
}

/* How the readers could reach `memory`: a lent kind and its loan, or FRAGMENT_STAGED if not. */
fragment_kind pipe_reach(pipe_writer *writer, const void *memory, size_t bytes, uint64_t *loan);

/* Lends memory, after pipe_reserve of 0 bytes. It stays unchanged until the pipe has drained. */
void pipe_lend(pipe_writer *writer, fragment_kind kind, uint64_t loan, size_t bytes, uint64_t stamp,
               uint64_t total);

/* Like pipe_reserve and pipe_post, for more than pipe_capacity. The memory is lent, so the writer
 * must see the pipe drained before it closes. *room is NULL while there is none. */
covey_status pipe_reserve_spill(pipe_writer *writer, size_t bytes, char **room);
void pipe_post_spill(pipe_writer *writer, size_t bytes, uint64_t stamp, uint64_t total);

/* The current fragment, once it has come. */
HOT_INLINE const fragment *pipe_current(const pipe_reader *reader) {
    return &reader->slots[reader->taken & reader->slot_mask];
}

/* The current fragment, or NULL if it has not come. */
HOT_INLINE const fragment *pipe_peek(const pipe_reader *reader) {
    const fragment *slot = pipe_current(reader);
    bool arrived = atomic_load_explicit(&slot->sequence, memory_order_acquire) == reader->taken + 1;
    return arrived ? slot : NULL;
}

/* Fetches a later slot, so that a reader whose writer runs ahead does not wait for each in turn.
 * One that is not yet written is still in the reader's cache. */
HOT_INLINE void pipe_look_ahead(const pipe_reader *reader) {
    const char *slot = (const char *)&reader->slots[(reader->taken + 6) & reader->slot_mask];
    __builtin_prefetch(slot);
    __builtin_prefetch(slot + PIPE_LINE);
}

HOT_INLINE bool fragment_is_lent(const fragment *slot) { return slot->size.kind >= FRAGMENT_WIRED; }

SLOW_PATH const char *pipe_lent_data(const pipe_reader *reader, const fragment *slot);

/* The unread bytes of any fragment but a FRAGMENT_PULL. Read lent ones within epoch_borrow_begin
 * and epoch_borrow_end; for those it is NULL, with the message set, on failure. */
HOT_INLINE const char *pipe_data(const pipe_reader *reader, const fragment *slot) {
    if (slot->size.kind == FRAGMENT_INLINE) return slot->payload + reader->offset;
    if (slot->size.kind != FRAGMENT_STAGED) return pipe_lent_data(reader, slot);
    return reader->ring + (slot->position & (reader->ring_bytes - 1)) + reader->offset;
}

/* Copies the next bytes of a FRAGMENT_PULL. */
bool pipe_pull(const pipe_reader *reader, const fragment *slot, void *to, size_t bytes);

/* Marks the current fragment as read. Its slot is then the writer's again. */
HOT_INLINE void pipe_skip(pipe_reader *reader) {
    assert(pipe_peek(reader));
    reader->offset = 0;
    atomic_store_explicit(&reader->receipt->taken, ++reader->taken, memory_order_release);
    if (atomic_load_explicit(reader->listeners, memory_order_relaxed)) reader->tell(reader);
}

/* Marks some of its bytes as read. */
HOT_INLINE void pipe_consume(pipe_reader *reader, const fragment *slot, size_t bytes) {
    assert(bytes <= slot->size.bytes - reader->offset);
    reader->offset += bytes;
    if (reader->offset == slot->size.bytes) pipe_skip(reader);
}

#endif
