#include "pmpi/moves.h"

#include "pmpi/host.h"
#include <stdio.h>
#include <stdlib.h>

/* One side of a call, as bytes: in the program's own buffer if it can be, or else in a copy. */
typedef struct staging {
    const side *given;
    int blocks;
    const datatype *type; /* of the block last asked for */
    size_t *bytes, *offsets;
    char *base;
    size_t total, span; /* the bytes of all blocks, and from `base` to their end */
    bool copied;
} staging;

HOT_INLINE void begin_staging(staging *self, const side *given, int blocks, size_t *arrays,
                              size_t ranks) {
    *self = (staging){given, blocks, .bytes = arrays, .offsets = arrays + ranks};
}

typedef struct block {
    void *buffer;
    size_t count;
    const datatype *type;
} block;

/* False if the arguments are wrong. */
HOT_INLINE bool find_block(staging *self, int index, block *found) {
    const side *given = self->given;
    bool uniform = given->form == SIDE_UNIFORM, typed = given->form == SIDE_TYPED;
    MPI_Count count = uniform ? given->count : count_at(given->counts, given->large, index);
    *found = (block){.count = (size_t)count};
    if (count <= 0) return count == 0;
    if (typed && (!self->type || self->type->handle != given->types[index]))
        self->type = datatype_find(given->types[index]);
    if (!self->type) return false;
    uintptr_t place = uniform
                          ? (uintptr_t)count * (uintptr_t)index
                          : (uintptr_t)displacement_at(given->displacements, given->large, index);
    found->buffer =
        (void *)((uintptr_t)given->buffer + place * (typed ? 1 : (uintptr_t)self->type->extent));
    found->type = self->type;
    return true;
}

HOT_INLINE bool is_well_formed(staging *self) {
    const side *given = self->given;
    if (given->buffer == MPI_IN_PLACE) return false;
    if (given->form != SIDE_UNIFORM && (!given->counts || !given->displacements)) return false;
    if (given->form == SIDE_TYPED) return given->types;
    self->type = datatype_find(given->type);
    return self->type;
}

/* The usual case of a v call, one plain array and no negative displacement, in one short pass. */
HOT_INLINE bool measure_array(staging *self) {
    const side *given = self->given;
    size_t size = self->type->size, total = 0, end = 0;
    for (int i = 0; i < self->blocks; i++) {
        MPI_Count count = count_at(given->counts, given->large, i);
        MPI_Aint place = displacement_at(given->displacements, given->large, i);
        if (!is_plain_count(count) || !is_plain_count(place)) return false;
        size_t bytes = self->bytes[i] = (size_t)count * size;
        size_t offset = self->offsets[i] = (size_t)place * size;
        total += bytes;
        if (offset + bytes > end) end = offset + bytes;
    }
    self->base = (char *)given->buffer;
    self->total = total;
    self->span = end;
    return true;
}

/* Finds the blocks in the program's buffer. False if the arguments are wrong. */
HOT_INLINE bool measure(staging *self) {
    if (self->blocks == 0) return true;
    if (!is_well_formed(self)) return false;
    if (self->given->form == SIDE_LISTED && self->given->buffer &&
        datatype_predefined(self->given->type) && self->type->tight && measure_array(self))
        return true;
    uintptr_t low = UINTPTR_MAX, high = 0;
    for (int i = 0; i < self->blocks; i++) {
        block each;
        self->bytes[i] = self->offsets[i] = 0;
        if (!find_block(self, i, &each)) return false;
        if (each.count == 0 || each.type->size == 0) continue;
        uintptr_t start = (uintptr_t)datatype_start(each.type, each.buffer);
        if (!start || __builtin_mul_overflow(each.count, each.type->size, &self->bytes[i]) ||
            __builtin_add_overflow(self->total, self->bytes[i], &self->total))
            return false;
        bool must_abut = self->given->form == SIDE_UNIFORM && i > 0;
        self->copied |= !datatype_is_run(each.type, each.count) || (must_abut && start != high);
        self->offsets[i] = start;
        if (start < low) low = start;
        if (start + self->bytes[i] > high) high = start + self->bytes[i];
    }
    if (self->total == 0) return true;
    /* Displacements may be negative, and covey's offsets may not. */
    for (int i = 0; i < self->blocks; i++) self->offsets[i] -= self->bytes[i] ? low : 0;
    self->base = (char *)low;
    self->span = high - low;
    return true;
}

HOT_INLINE char *block_start(const staging *self, int index) {
    return self->bytes[index] ? self->base + self->offsets[index] : NULL;
}

HOT_INLINE bool make_copy(staging *self) {
    if (!self->copied) return true;
    for (size_t i = 0, offset = 0; i < (size_t)self->blocks; offset += self->bytes[i++])
        self->offsets[i] = offset;
    self->base = malloc(self->total);
    return self->base;
}

static bool convert_blocks(staging *self, int first, int end, bool packs) {
    for (int i = first; i < end; i++) {
        block each;
        if (self->bytes[i] == 0 || !find_block(self, i, &each) || each.count == 0) continue;
        if (packs ? !datatype_pack(each.type, each.buffer, each.count, block_start(self, i))
                  : !datatype_unpack(each.type, block_start(self, i), each.count, each.buffer))
            return false;
    }
    return true;
}

typedef struct move {
    communicator *on;
    call_kind kind;
    int root;
    bool in_place; /* then the side that holds MPI_IN_PLACE has no blocks */
    staging in, out;
} move;

HOT_INLINE bool is_exchange(call_kind kind) {
    return kind == CALL_Alltoall || kind == CALL_Alltoallv || kind == CALL_Alltoallw;
}

/* The index of the block that this rank sends to itself. */
HOT_INLINE int own_block(const move *self, const staging *part) {
    return part->blocks > 1 ? self->on->rank : 0;
}

HOT_INLINE covey_status run(const move *self) {
    covey_group *group = self->on->group;
    const staging *in = self->in.blocks ? &self->in : &self->out;
    const staging *out = self->out.blocks ? &self->out : &self->in;
    /* Where a rank has one block, it may lie within the other side. */
    size_t bytes = in->bytes[own_block(self, in)];
    char *own_in = block_start(in, own_block(self, in));
    char *own_out = block_start(out, own_block(self, out));
    switch (self->kind) {
    case CALL_Gatherv:
        return covey_gatherv(group, own_in, bytes, out->base, out->bytes, out->offsets, COVEY_U8,
                             self->root);
    case CALL_Scatterv:
        return covey_scatterv(group, in->base, in->bytes, in->offsets, own_out, bytes, COVEY_U8,
                              self->root);
    case CALL_Allgatherv:
        return covey_allgatherv(group, own_in, out->base, out->bytes, out->offsets, COVEY_U8);
    case CALL_Alltoallv:
    case CALL_Alltoallw:
        return covey_alltoallv(group, in->base, in->bytes, in->offsets, out->base, out->bytes,
                               out->offsets, COVEY_U8);
    case CALL_Scatter: return move_bytes(group, self->kind, in->base, own_out, bytes, self->root);
    case CALL_Alltoall: return move_bytes(group, self->kind, in->base, out->base, bytes, 0);
    default: return move_bytes(group, self->kind, own_in, out->base, bytes, self->root);
    }
}

/* Whether input and output are one in a way that MPI's check for it sees. */
HOT_INLINE bool is_aliased(const move *self) {
    const side *send = self->in.given, *receive = self->out.given;
    if (self->kind == CALL_Alltoallv || self->kind == CALL_Alltoallw)
        return send->buffer == receive->buffer && send->counts == receive->counts &&
               send->displacements == receive->displacements && send->type == receive->type &&
               send->types == receive->types && self->in.total > 0;
    const char *own = block_start(&self->in, own_block(self, &self->in));
    return own && own == block_start(&self->out, own_block(self, &self->out));
}

static bool pack(move *self) {
    if (self->in.copied && !convert_blocks(&self->in, 0, self->in.blocks, true)) return false;
    if (!self->in_place || !self->out.copied) return true;
    bool all = is_exchange(self->kind);
    int own = self->on->rank;
    return convert_blocks(&self->out, all ? 0 : own, all ? self->out.blocks : own + 1, true);
}

static SLOW_PATH int run_on_copies(move *self) {
    bool has_in = make_copy(&self->in), has_out = make_copy(&self->out);
    int result = has_in && has_out && pack(self)
                     ? communicator_result(self->on, run(self))
                     : communicator_abort(self->on, "there is no memory to pack its data in");
    if (result == MPI_SUCCESS && self->out.copied &&
        !convert_blocks(&self->out, 0, self->out.blocks, false))
        result = communicator_abort(self->on, "MPI could not unpack its data");
    if (self->in.copied) free(self->in.base);
    if (self->out.copied) free(self->out.base);
    return result;
}

static SLOW_PATH int refuse_own_block(communicator *on, size_t sent, size_t received) {
    char reason[96];
    snprintf(reason, sizeof reason, "it sends itself %zu bytes, but expects %zu", sent, received);
    return communicator_abort(on, reason);
}

/* The size of the call as far as every rank knows it. */
HOT_INLINE size_t agreed_bytes(const move *self) {
    if (self->kind == CALL_Allgatherv) return self->out.total;
    if (self->in.given->form != SIDE_UNIFORM || self->out.given->form != SIDE_UNIFORM) return 0;
    return whole_bytes(self->on, self->kind, (self->in.blocks ? &self->in : &self->out)->bytes[0]);
}

int move_sides(communicator *on, call_kind kind, const side *send, const side *receive, int root) {
    if ((unsigned)root >= (unsigned)on->size) return PASS_ON;
    size_t *arrays = on->scratch, ranks = (size_t)on->size;
    move self; /* filled in parts, since zeroing it whole takes a slow string instruction */
    self.on = on;
    self.kind = kind;
    self.root = root;
    begin_staging(&self.in, send, blocks_sent(on, kind, root), arrays, ranks);
    begin_staging(&self.out, receive, blocks_received(on, kind, root), arrays + 2 * ranks, ranks);
    staging *in = &self.in, *out = &self.out;
    bool scatters = kind == CALL_Scatter || kind == CALL_Scatterv;
    self.in_place =
        in->blocks && out->blocks && (scatters ? receive : send)->buffer == MPI_IN_PLACE;
    if (self.in_place) (scatters ? out : in)->blocks = 0;
    if (!measure(in) || !measure(out)) return PASS_ON;

    size_t sent = 0, received = 0;
    if (in->blocks && out->blocks) {
        sent = in->bytes[own_block(&self, in)];
        received = out->bytes[own_block(&self, out)];
        /* All ranks see this fault in such a call, so MPI can judge it. */
        if (sent != received && (kind == CALL_Allgather || kind == CALL_Alltoall)) return PASS_ON;
        if (host.refuses_aliases && is_aliased(&self)) return PASS_ON;
        in->copied |= !out->copied && ranges_meet(in->base, in->span, out->base, out->span);
    }
    if (!communicator_is_ready(on, kind, agreed_bytes(&self))) return PASS_ON;
    if (sent != received) return refuse_own_block(on, sent, received);
    return in->copied || out->copied ? run_on_copies(&self) : communicator_result(on, run(&self));
}
