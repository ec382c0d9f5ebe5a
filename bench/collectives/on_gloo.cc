#include "subjects.h"

#include <cstring>
#include <gloo/allgather.h>
#include <gloo/allreduce.h>
#include <gloo/allreduce_ring.h>
#include <gloo/alltoall.h>
#include <gloo/barrier.h>
#include <gloo/broadcast.h>
#include <gloo/math.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/rendezvous/prefix_store.h>
#include <gloo/transport/tcp/device.h>
#include <sched.h>

namespace {

// Polled sockets block, so a message must fit their buffers or both ends would wait to write.
constexpr size_t largest_polled_bytes = 64 << 10;

struct connection {
    std::shared_ptr<gloo::rendezvous::Context> context;
    bool polled;
    std::unique_ptr<gloo::Algorithm> ring; // set up once for a buffer and a count
    size_t ring_count;
};

template <typename T> void polled_allreduce(connection &self, const cycle &c) {
    T *out = reinterpret_cast<T *>(c.out);
    if (!self.ring || self.ring_count != c.count) {
        self.ring.reset(new gloo::AllreduceRing<T>(self.context, {out}, static_cast<int>(c.count)));
        self.ring_count = c.count;
    }
    if (!c.in_place) std::memcpy(c.out, c.in, c.count * sizeof(T));
    self.ring->run();
}

template <typename T> void call(connection &self, const cycle &c) {
    T *in = reinterpret_cast<T *>(c.in), *out = reinterpret_cast<T *>(c.out);
    if (self.polled) {
        polled_allreduce<T>(self, c);
    } else if (c.op == CYCLE_ALLREDUCE) {
        gloo::AllreduceOptions options(self.context);
        if (!c.in_place) options.setInput(in, c.count);
        options.setOutput(out, c.count);
        options.setReduceFunction(
            static_cast<void (*)(void *, const void *, const void *, size_t)>(gloo::sum<T>));
        gloo::allreduce(options);
    } else if (c.op == CYCLE_BROADCAST) {
        gloo::BroadcastOptions options(self.context);
        options.setOutput(c.rank ? out : in, c.count);
        options.setRoot(0);
        gloo::broadcast(options);
    } else if (c.op == CYCLE_ALLGATHER) {
        gloo::AllgatherOptions options(self.context);
        if (!c.in_place) options.setInput(in, c.block);
        options.setOutput(out, c.count);
        gloo::allgather(options);
    } else if (c.op == CYCLE_ALLTOALL) {
        gloo::AlltoallOptions options(self.context);
        options.setInput(in, c.count);
        options.setOutput(out, c.count);
        gloo::alltoall(options);
    } else {
        gloo::BarrierOptions options(self.context);
        gloo::barrier(options);
    }
}

covey_status call_gloo(void *context, const cycle *c) try {
    auto typed = c->type == COVEY_F32   ? call<float>
                 : c->type == COVEY_F64 ? call<double>
                                        : call<int32_t>;
    typed(*static_cast<connection *>(context), *c);
    return COVEY_OK;
} catch (const std::exception &error) {
    return covey_set_error(COVEY_ERR_SYSTEM, "Gloo failed: %s", error.what());
}

} // namespace

bool gloo_can_run(const cycle *what, bool polled) {
    if (polled)
        return what->op == CYCLE_ALLREDUCE &&
               what->count * covey_type_size(what->type) <= largest_polled_bytes;
    return what->op == CYCLE_BARRIER || what->op == CYCLE_ALLREDUCE ||
           what->op == CYCLE_BROADCAST || what->op == CYCLE_ALLGATHER ||
           (what->op == CYCLE_ALLTOALL && !what->in_place);
}

cycle_subject subject_on_gloo(const char *folder, int rank, int ranks, bool polled, bool crowded) {
    // Gloo's network thread spins on a lock. If it may preempt the holder, a call takes a whole
    // time slice, so it inherits a policy under which it does not.
    sched_param priority{};
    sched_setscheduler(0, SCHED_BATCH, &priority);
    auto device = gloo::transport::tcp::CreateDevice("127.0.0.1");
    sched_setscheduler(0, SCHED_OTHER, &priority);
    gloo::rendezvous::FileStore files(folder);
    gloo::rendezvous::PrefixStore store(polled ? "polled" : "plain", files);
    auto context = std::make_shared<gloo::rendezvous::Context>(rank, ranks);
    context->connectFullMesh(store, device);
    for (int peer = 0; polled && peer < ranks; peer++)
        if (peer != rank) context->getPair(peer)->setSync(true, !crowded);
    return {call_gloo, subject_on_mpi(true, ranks).largest,
            new connection{context, polled, nullptr, 0}};
}
