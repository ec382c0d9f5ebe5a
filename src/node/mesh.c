#include "node/mesh.h"

#include "node/places.h"
#include "node/sleep.h"

enum {
    RING_BUDGET = 2 << 20, /* per member and lane */
    LARGEST_RING = 512 << 10,
    SMALLEST_RING = 16 << 10,
    RING_BYTES_PER_SLOT = 1024,
    MOST_SLOTS = 128
};

/* The pipes to that many peers fit one budget. */
static pipe_shape mesh_pair_shape(int peers) {
    uint32_t ring = LARGEST_RING;
    while (ring > SMALLEST_RING && (size_t)ring * (size_t)peers > RING_BUDGET) ring /= 2;
    uint32_t slots = ring / RING_BYTES_PER_SLOT;
    return (pipe_shape){1, slots < MOST_SLOTS ? slots : MOST_SLOTS, ring};
}

static pipe_shape shape_of(int size, lane which) {
    pipe_shape shape = mesh_pair_shape(size);
    if (which == LANE_SPREAD) shape.receipts = (uint32_t)size;
    return shape;
}

static size_t pipe_offset(int size, lane which, int from, int to) {
    size_t members = (size_t)size, pair_bytes = pipe_bytes(mesh_pair_shape(size));
    size_t lane_start = sizeof(mesh_header) + members * sizeof(mesh_member) +
                        (size_t)which * members * members * pair_bytes;
    if (which == LANE_SPREAD) return lane_start + (size_t)from * pipe_bytes(shape_of(size, which));
    return lane_start + ((size_t)from * members + (size_t)to) * pair_bytes;
}

size_t mesh_bytes(int size) { return arena_round(pipe_offset(size, LANE_SPREAD, size, 0)); }

covey_status mesh_open(mesh *self, node *owner, uint64_t place, const int *seats, int size,
                       int index) {
    void *memory = NULL;
    COVEY_TRY(place_open(owner, place, mesh_bytes(size), &memory));
    *self = (mesh){owner, memory, place, index, size, seats};
    return COVEY_OK;
}

void mesh_leave(mesh *self) {
    atomic_store(&self->header->members[self->index].left, true);
    if (atomic_load(&self->node->roster->sleepers))
        for (int i = 0; i < self->size; i++) sleep_wake(self->node, self->seats[i]);
}

void mesh_close(mesh *self) {
    bool last = atomic_fetch_add(&self->header->closed, 1) + 1 == self->size;
    place_close(self->node, self->place, mesh_bytes(self->size), self->header, last);
}

void mesh_open_writer(const mesh *self, lane which, int to, pipe_writer *writer) {
    char *memory = (char *)self->header + pipe_offset(self->size, which, self->index, to);
    pipe_shape shape = shape_of(self->size, which);
    if (which == LANE_SPREAD)
        pipe_open_writer(writer, self->node, memory, shape, self->seats, self->index);
    else
        pipe_open_writer(writer, self->node, memory, shape,
                         to == self->index ? NULL : &self->seats[to], -1);
}

void mesh_open_reader(const mesh *self, lane which, int from, pipe_reader *reader) {
    char *memory = (char *)self->header + pipe_offset(self->size, which, from, self->index);
    pipe_open_reader(reader, self->node, memory, shape_of(self->size, which),
                     which == LANE_SPREAD ? self->index : 0, self->seats[from]);
}
