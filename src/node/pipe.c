#include "node/pipe.h"

#include "node/sleep.h"
#include "os/process.h"

enum { WARM_AFTER_BYTES = 8 << 10, WARM_STEP_BYTES = 128 << 10 };

static const _Atomic int always = 1;

static void wake_readers(pipe_writer *writer) {
    for (int i = 0; writer->seats && i < writer->readers; i++)
        if (i != writer->own) sleep_wake(writer->node, writer->seats[i]);
}

static void wake_writer(pipe_reader *reader) { sleep_wake(reader->node, reader->seat); }

void pipe_open_writer(pipe_writer *writer, node *owner, char *memory, pipe_shape shape,
                      const int *seats, int own) {
    pipe_receipt *receipts = (pipe_receipt *)memory;
    fragment *slots = (fragment *)(receipts + shape.receipts);
    *writer = (pipe_writer){.slots = slots,
                            .ring = (char *)(slots + shape.slots),
                            .slot_mask = shape.slots - 1,
                            .ring_bytes = shape.ring_bytes,
                            .ring_mask = shape.ring_bytes - 1,
                            .capacity = shape.ring_bytes / 2,
                            .cold_from = WARM_AFTER_BYTES,
                            .listeners = &owner->roster->sleepers,
                            .tell = wake_readers,
                            .node = owner,
                            .receipts = receipts,
                            .seats = seats,
                            .readers = (int)shape.receipts,
                            .own = own};
}

void pipe_open_reader(pipe_reader *reader, node *owner, char *memory, pipe_shape shape, int receipt,
                      int seat) {
    pipe_receipt *receipts = (pipe_receipt *)memory;
    fragment *slots = (fragment *)(receipts + shape.receipts);
    *reader = (pipe_reader){.slots = slots,
                            .ring = (char *)(slots + shape.slots),
                            .slot_mask = shape.slots - 1,
                            .ring_bytes = shape.ring_bytes,
                            .node = owner,
                            .listeners = &owner->roster->sleepers,
                            .tell = wake_writer,
                            .receipt = &receipts[receipt],
                            .seat = seat};
}

void pipe_carry_writer(pipe_writer *writer, void *carrier, void (*tell)(pipe_writer *), char *room,
                       uint32_t capacity) {
    writer->ring = room;
    writer->ring_mask = 0;
    writer->capacity = capacity;
    writer->cold_from = UINT32_MAX;
    writer->listeners = &always;
    writer->tell = tell;
    writer->carrier = carrier;
}

void pipe_carry_reader(pipe_reader *reader, void *carrier, void (*tell)(pipe_reader *)) {
    reader->listeners = &always;
    reader->tell = tell;
    reader->carrier = carrier;
}

void pipe_close_writer(pipe_writer *writer) {
    if (writer->spill) heap_free(&writer->node->heap, writer->spill);
    writer->spill = NULL;
    writer->spill_bytes = 0;
}

static uint32_t unfinished(const pipe_writer *writer, int index) {
    if (index == writer->own) return 0;
    return writer->posted -
           atomic_load_explicit(&writer->receipts[index].taken, memory_order_acquire);
}

bool pipe_drained(pipe_writer *writer) {
    uint32_t most = 0;
    for (int i = 0; i < writer->readers; i++) {
        uint32_t behind = unfinished(writer, i);
        assert(behind <= writer->posted - writer->acknowledged);
        if (behind > most) most = behind;
    }
    writer->acknowledged = writer->posted - most;
    writer->tail =
        most ? writer->slots[writer->acknowledged & writer->slot_mask].position : writer->head;
    return most == 0;
}

bool pipe_lags(pipe_writer *writer, int index) {
    uint32_t behind = unfinished(writer, index);
    return behind > 0 && behind >= writer->posted - writer->acknowledged;
}

void pipe_warm(pipe_writer *writer) {
    uint32_t start = writer->head,
             rest = start < writer->ring_bytes ? writer->ring_bytes - start : 0;
    if (rest) arena_populate(writer->ring + start, rest < WARM_STEP_BYTES ? rest : WARM_STEP_BYTES);
    writer->cold_from = rest <= WARM_STEP_BYTES ? UINT32_MAX : start + WARM_STEP_BYTES;
}

fragment_kind pipe_reach(pipe_writer *writer, const void *memory, size_t bytes, uint64_t *loan) {
    node *owner = writer->node;
    *loan = (uintptr_t)memory;
    if (writer->carrier) return FRAGMENT_STAGED;
    if (owner->file == ARENA_PRIVATE || !writer->seats) return FRAGMENT_ADDRESS;
    if (heap_locate(&owner->heap, memory, bytes, loan)) return FRAGMENT_SHARED;
    for (int i = 0; i < writer->readers; i++)
        if (i != writer->own && !atomic_load(&owner->roster->seats[writer->seats[i]].can_pull))
            return FRAGMENT_STAGED;
    return FRAGMENT_PULL;
}

void pipe_lend(pipe_writer *writer, fragment_kind kind, uint64_t loan, size_t bytes, uint64_t stamp,
               uint64_t total) {
    writer->slots[writer->posted & writer->slot_mask].loan = loan;
    pipe_publish(writer, kind, writer->head, bytes, stamp, total);
}

covey_status pipe_reserve_spill(pipe_writer *writer, size_t bytes, char **room) {
    *room = NULL;
    if (!pipe_drained(writer)) return COVEY_OK;
    if (writer->spill_bytes < bytes) {
        pipe_close_writer(writer);
        COVEY_TRY(heap_allocate(&writer->node->heap, bytes, &writer->spill));
        writer->spill_bytes = bytes;
    }
    *room = writer->spill;
    return COVEY_OK;
}

void pipe_post_spill(pipe_writer *writer, size_t bytes, uint64_t stamp, uint64_t total) {
    uint64_t loan;
    fragment_kind kind = pipe_reach(writer, writer->spill, bytes, &loan);
    pipe_lend(writer, kind, loan, bytes, stamp, total);
}

const char *pipe_lent_data(const pipe_reader *reader, const fragment *slot) {
    if (slot->size.kind <= FRAGMENT_ADDRESS)
        return (const char *)(uintptr_t)slot->loan + reader->offset;
    const char *view = heap_view(&reader->node->heap, slot->loan, slot->size.bytes);
    return view ? view + reader->offset : NULL;
}

bool pipe_pull(const pipe_reader *reader, const fragment *slot, void *to, size_t bytes) {
    pid_t pid;
    return process_holds(reader->node->file, reader->seat, &pid) &&
           process_read(pid, to, slot->loan + reader->offset, bytes);
}
