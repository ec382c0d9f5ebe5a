/* Seeded random calls of every move, in which each rank picks its own layouts. */
#include "program.h"

#include <stdio.h>

enum { ROUNDS = 2000, MOST_RANKS = 8, UNTOUCHED = 0x5a };
typedef enum kind {
    BCAST,
    GATHER,
    SCATTER,
    ALLGATHER,
    ALLTOALL,
    GATHERV,
    SCATTERV,
    ALLGATHERV,
    ALLTOALLV,
    ALLTOALLW,
    KINDS
} kind;

static unsigned trial;
static kind called;
static int root, most_units;
static bool in_place;

static bool is_exchange(void) { return called == ALLTOALL || called >= ALLTOALLV; }
static bool scatters(void) { return called == SCATTER || called == SCATTERV; }
static bool gathers(void) { return called == GATHER || called == GATHERV; }

/* Names what goes from one rank to another, alike for all who get the same. */
static unsigned stream(int from, int to) {
    return (unsigned)(from * MOST_RANKS + (is_exchange() || scatters() ? to : 0));
}

static int units(int from, int to) {
    if (called < GATHERV) return most_units;
    unsigned pair = is_exchange() && in_place && from > to ? stream(to, from) : stream(from, to);
    return (int)(noise(trial, pair, 1) % (unsigned)(most_units + 1));
}

typedef struct side {
    char *memory, *origin;
    size_t bytes;
    int counts[MOST_RANKS], places[MOST_RANKS];
    MPI_Datatype types[MOST_RANKS];
    MPI_Aint offsets[MOST_RANKS]; /* in bytes, from `origin` */
} side;

static int units_of(bool sends, int peer) { return sends ? units(rank, peer) : units(peer, rank); }

/* Listed blocks lie in reverse order, often on both sides of the origin. */
static void lay_out(side *self, bool sends, int blocks) {
    size_t slot = (size_t)(most_units + 1) * WIDEST_UNIT;
    self->bytes = 2 * slot * (size_t)(blocks + 1);
    self->memory = memset(zeroed(self->bytes), UNTOUCHED, self->bytes);
    self->origin = self->memory + self->bytes / 2;
    int middle = noise(trial, (unsigned)rank, 8) % 2 ? blocks - 1 : (blocks - 1) / 2;
    for (int i = 0; i < blocks; i++) {
        unsigned pick = noise(trial, (unsigned)rank * 2 + sends, called == ALLTOALLW ? i : 0);
        const layout *chosen = layout_at(noise(trial, 0, 2) % 3 == 0 ? 0 : pick);
        self->types[i] = chosen->type;
        self->counts[i] = units_of(sends, blocks > 1            ? i
                                          : sends && !gathers() ? rank
                                                                : root) *
                          chosen->per_unit;
        if (called == ALLTOALLW) {
            self->offsets[i] = self->places[i] = (blocks - 1 - 2 * i) * (int)slot;
            continue;
        }
        self->places[i] = called < GATHERV ? i * self->counts[i]
                          : blocks > 1     ? (middle - i) * (most_units + 1) * chosen->per_unit
                                           : 0;
        self->offsets[i] = self->places[i] * chosen->extent;
    }
}

static void write_block(const side *self, char *memory, int block, int from, int to) {
    int ints = units(from, to) * UNIT_INTS, position = 0;
    if (ints == 0) return;
    unsigned *values = zeroed((size_t)ints * sizeof *values);
    for (int i = 0; i < ints; i++) values[i] = noise(trial, stream(from, to), (unsigned)i);
    MPI_Unpack(values, ints * (int)sizeof *values, &position,
               memory + (self->origin - self->memory) + self->offsets[block], self->counts[block],
               self->types[block], MPI_COMM_SELF);
    free(values);
}

/* Moves the origin into the datatype, for a call with MPI_BOTTOM. */
static MPI_Datatype make_absolute(const side *self) {
    MPI_Aint address;
    MPI_Datatype made;
    MPI_Get_address(self->origin, &address);
    MPI_Type_create_hindexed_block(1, 1, &address, self->types[0], &made);
    MPI_Type_commit(&made);
    return made;
}

typedef struct arguments {
    void *buffer;
    MPI_Datatype type;
    const side *side;
} arguments;

#define ONE(a) (a).buffer, (a).side->counts[0], (a).type
#define LISTED(a, list) (a).buffer, list[0], list[1], (a).type
#define TYPED(a, list) (a).buffer, list[0], list[1], (a).side->types
#define CALL(suffix, Count, Place)                                                                 \
    Count in_counts[MOST_RANKS], out_counts[MOST_RANKS];                                           \
    Place in_places[MOST_RANKS], out_places[MOST_RANKS];                                           \
    for (int i = 0; i < MOST_RANKS; i++) {                                                         \
        in_counts[i] = in.side->counts[i], in_places[i] = in.side->places[i];                      \
        out_counts[i] = out.side->counts[i], out_places[i] = out.side->places[i];                  \
    }                                                                                              \
    const void *ins[] = {in_counts, in_places}, *outs[] = {out_counts, out_places};                \
    MPI_Comm world = MPI_COMM_WORLD;                                                               \
    switch (called) {                                                                              \
    case BCAST: return MPI_Bcast##suffix(ONE(rank == root ? in : out), root, world);               \
    case GATHER: return MPI_Gather##suffix(ONE(in), ONE(out), root, world);                        \
    case SCATTER: return MPI_Scatter##suffix(ONE(in), ONE(out), root, world);                      \
    case ALLGATHER: return MPI_Allgather##suffix(ONE(in), ONE(out), world);                        \
    case ALLTOALL: return MPI_Alltoall##suffix(ONE(in), ONE(out), world);                          \
    case GATHERV: return MPI_Gatherv##suffix(ONE(in), LISTED(out, outs), root, world);             \
    case SCATTERV: return MPI_Scatterv##suffix(LISTED(in, ins), ONE(out), root, world);            \
    case ALLGATHERV: return MPI_Allgatherv##suffix(ONE(in), LISTED(out, outs), world);             \
    case ALLTOALLV: return MPI_Alltoallv##suffix(LISTED(in, ins), LISTED(out, outs), world);       \
    default: return MPI_Alltoallw##suffix(TYPED(in, ins), TYPED(out, outs), world);                \
    }

static int call(arguments in, arguments out) {
#if MPI_VERSION >= 4
    if (noise(trial, (unsigned)rank, 3) % 2) {
        CALL(_c, MPI_Count, MPI_Aint)
    }
#endif
    CALL(, int, int)
}

static void call_on(const side *in, int sent, const side *out, int received) {
    bool bottom = called != ALLTOALLW && noise(trial, (unsigned)rank, 4) % 5 == 0;
    arguments both[] = {{NULL, MPI_DATATYPE_NULL, in}, {NULL, MPI_DATATYPE_NULL, out}};
    bool used[] = {sent > 0, received > 0};
    if (in_place && sent && received) {
        used[scatters()] = false;
        both[scatters()].buffer = MPI_IN_PLACE;
    }
    for (int i = 0; i < 2; i++) {
        if (!used[i]) continue;
        both[i].buffer = bottom ? MPI_BOTTOM : both[i].side->origin;
        both[i].type = bottom ? make_absolute(both[i].side) : both[i].side->types[0];
    }
    CHECK(call(both[0], both[1]) == MPI_SUCCESS);
    for (int i = 0; i < 2; i++)
        if (used[i] && bottom) MPI_Type_free(&both[i].type);
}

static void try_one(void) {
    bool is_root = rank == root;
    int sent = called == BCAST ? is_root : scatters() ? is_root * ranks : is_exchange() ? ranks : 1;
    int received = called == BCAST ? !is_root
                   : scatters()    ? 1
                   : gathers()     ? is_root * ranks
                                   : ranks;
    side in = {0}, out = {0};
    lay_out(&in, true, sent);
    lay_out(&out, false, received);
    for (int i = 0; i < sent; i++) write_block(&in, in.memory, i, rank, i);
    for (int i = 0; in_place && received > 1 && i < received; i++)
        if (is_exchange() || i == rank) write_block(&out, out.memory, i, rank, i);

    char *input = memcpy(zeroed(in.bytes), in.memory, in.bytes);
    char *expected = memcpy(zeroed(out.bytes), out.memory, out.bytes);
    for (int i = 0; i < received && !(in_place && scatters() && is_root); i++)
        write_block(&out, expected, i, received > 1 ? i : root, rank);
    call_on(&in, sent, &out, received);
    CHECK(memcmp(out.memory, expected, out.bytes) == 0);
    CHECK(memcmp(in.memory, input, in.bytes) == 0);
    free(input);
    free(expected);
    free(in.memory);
    free(out.memory);
}

void moves(void) {
    CHECK(ranks <= MOST_RANKS);
    for (trial = 0; trial < ROUNDS; trial++) {
        called = (kind)(trial % KINDS);
        root = (int)(noise(trial, 0, 5) % (unsigned)ranks);
        in_place = noise(trial, 0, 6) % 3 == 0;
        most_units = trial % 97 == 0 ? 3000 : (int)(noise(trial, 0, 7) % 4);
        snprintf(context, sizeof context, "move %u", trial);
        try_one();
    }
}

/* Over 2 GiB: packed on one rank and contiguous on the other. */
void huge(void) {
    enum { ROW = 1 << 20, ROWS = 2049 };
    MPI_Datatype whole;
    int stride = ROW + 64 * rank;
    MPI_Type_vector(ROWS, ROW, stride, MPI_CHAR, &whole);
    MPI_Type_commit(&whole);
    char *data = zeroed((size_t)ROWS * (size_t)stride);
    for (size_t row = 0; rank == 0 && row < ROWS; row++)
        data[row * ROW + row] = (char)(row % 100 + 1);
    MPI_Bcast(data, 1, whole, 0, MPI_COMM_WORLD);
    for (size_t row = 0; row < ROWS; row++)
        CHECK(data[row * (size_t)stride + row] == (char)(row % 100 + 1));
    free(data);
    MPI_Type_free(&whole);
}
