#include "shared_memory.h"

#include "node/pipe.h"
#include "waiting.h"
#include <simgrid/actor.h>
#include <xbt/dynar.h>
#include <xbt/sysdep.h>

/* SimGrid charges the receiver no overhead for a larger message. */
enum { EAGER_BYTES = 65536 };

static message_costs costs;
static xbt_dynar_t *paid; /* by rank: the readers that have paid for their current fragment */
static const _Atomic int always = 1;

void shared_memory_begin(int ranks, message_costs within_host) {
    costs = within_host;
    if (!paid) paid = xbt_malloc0((size_t)ranks * sizeof(xbt_dynar_t));
    paid[own_rank()] = xbt_dynar_new(sizeof(pipe_reader *), NULL);
}

static int rank_at(const node *own, int seat) { return own_rank() - own->seat + seat; }

/* The fragments of one message share its overhead. */
static double overhead_of(const fragment *slot) {
    return costs.overhead *
           (slot->size.bytes < slot->total ? (double)slot->size.bytes / slot->total : 1);
}

/* No other rank has run since the post, so the fragment can be hidden until it is paid for. */
static void after_writing(pipe_writer *writer) {
    fragment *slot = &writer->slots[(writer->posted - 1) & writer->slot_mask];
    slot->sequence--;
    sg_actor_sleep_for(overhead_of(slot) + (double)slot->size.bytes / costs.bytes_per_second);
    slot->sequence++;
    for (int i = 0; i < writer->readers; i++)
        if (i != writer->own) tell_of_news(rank_at(writer->node, writer->seats[i]));
}

/* Returns the reader's place among those that have paid. */
static unsigned pay_to_read(const pipe_reader *reader, const fragment *slot) {
    xbt_dynar_t list = paid[own_rank()];
    unsigned place;
    const pipe_reader *each;
    xbt_dynar_foreach(list, place, each) {
        if (each == reader) return place;
    }
    xbt_dynar_push(list, &reader);
    if (slot->total < EAGER_BYTES) sg_actor_sleep_for(overhead_of(slot));
    return place;
}

const char *paid_pipe_data(const pipe_reader *reader, const fragment *slot) {
    if (!reader->carrier) pay_to_read(reader, slot);
    return (pipe_data)(reader, slot);
}

/* An empty fragment is paid for only here. */
static void after_reading(pipe_reader *reader) {
    const fragment *slot = &reader->slots[(reader->taken - 1) & reader->slot_mask];
    xbt_dynar_remove_at(paid[own_rank()], (int)pay_to_read(reader, slot), NULL);
    tell_of_news(rank_at(reader->node, reader->seat));
}

/* The linker sends the library's calls here. A pipe between hosts then gets its carrier's `tell`.
 */
__typeof__(pipe_open_writer) __wrap_pipe_open_writer, __real_pipe_open_writer;
__typeof__(pipe_open_reader) __wrap_pipe_open_reader, __real_pipe_open_reader;

void __wrap_pipe_open_writer(pipe_writer *writer, node *owner, char *memory, pipe_shape shape,
                             const int *seats, int own) {
    __real_pipe_open_writer(writer, owner, memory, shape, seats, own);
    if (!seats) return;
    writer->listeners = &always;
    writer->tell = after_writing;
    writer->cold_from = UINT32_MAX; /* thousands of ranks share this machine's memory */
}

void __wrap_pipe_open_reader(pipe_reader *reader, node *owner, char *memory, pipe_shape shape,
                             int receipt, int seat) {
    __real_pipe_open_reader(reader, owner, memory, shape, receipt, seat);
    reader->listeners = &always;
    reader->tell = after_reading;
}
