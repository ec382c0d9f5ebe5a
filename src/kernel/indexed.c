#include "kernel/indexed.h"

#include "os/sizes.h"
#include <stdlib.h>
#include <string.h>

enum {
    SHORTEST_MEAN_RUN = 16, /* below this, a call of memcpy per run costs more than it saves */
    COMBINE_BYTES = 4096,
    CACHED_BYTES = 2 << 20, /* of an array; beyond, a gather prefetches */
    PREFETCH_ENTRIES = 64,
    RADIX_BITS = 11,
    FEWEST_ARRANGED = 256
};

#define SPECIALISED static inline __attribute__((always_inline))

bool index_list_init(index_list *self, const size_t *indices, size_t first, size_t count) {
    *self = (index_list){.count = count};
    if (count == 0) return true;
    size_t runs = 1, bits = indices ? indices[0] : 0;
    for (size_t i = 1; indices && i < count; i++) {
        runs += indices[i] != indices[i - 1] + 1;
        bits |= indices[i];
    }
    if (indices && runs > count / SHORTEST_MEAN_RUN && bits <= UINT32_MAX) {
        self->spread = bits;
        self->narrow = calloc(count + PREFETCH_ENTRIES, sizeof *self->narrow);
        for (size_t i = 0; self->narrow && i < count; i++) self->narrow[i] = (uint32_t)indices[i];
        return self->narrow;
    }
    self->runs = malloc((runs + 1) * sizeof *self->runs);
    if (!self->runs) return false;
    self->runs[self->run_count++] = (index_run){0, indices ? indices[0] : first};
    for (size_t i = 1; indices && i < count; i++)
        if (indices[i] != indices[i - 1] + 1)
            self->runs[self->run_count++] = (index_run){i, indices[i]};
    self->runs[self->run_count] = (index_run){count, 0};
    return true;
}

void index_list_destroy(index_list *self) {
    free(self->narrow);
    free(self->runs);
}

/* Walks entries [position, end) of a list of runs, a stretch of memory at a time. */
typedef struct run_walk {
    const index_run *run;
    size_t position, end;
    char *start;
    size_t bytes;
} run_walk;

static run_walk walk_runs(const index_list *list, size_t first, size_t count) {
    size_t low = 0, high = list->run_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(list->runs[middle].position <= first ? &low : &high) = middle;
    }
    return (run_walk){.run = list->runs + low, .position = first, .end = first + count};
}

static inline bool next_run(run_walk *walk, indexed side) {
    if (walk->position == walk->end) return false;
    const index_run *run = walk->run++;
    size_t count = smaller(run[1].position, walk->end) - walk->position;
    walk->start = side.array + (run->index + walk->position - run->position) * side.element_size;
    walk->bytes = count * side.element_size;
    walk->position += count;
    return true;
}

/* With a constant size, each memcpy is a load and a store. */
#define FOR_SIZE(size, LOOP, ...)                                                                  \
    switch (size) {                                                                                \
    case 1: LOOP(__VA_ARGS__, 1); break;                                                           \
    case 2: LOOP(__VA_ARGS__, 2); break;                                                           \
    case 4: LOOP(__VA_ARGS__, 4); break;                                                           \
    case 8: LOOP(__VA_ARGS__, 8); break;                                                           \
    case 12: LOOP(__VA_ARGS__, 12); break;                                                         \
    case 16: LOOP(__VA_ARGS__, 16); break;                                                         \
    case 24: LOOP(__VA_ARGS__, 24); break;                                                         \
    case 32: LOOP(__VA_ARGS__, 32); break;                                                         \
    case 64: LOOP(__VA_ARGS__, 64); break;                                                         \
    default: LOOP(__VA_ARGS__, size);                                                              \
    }

SPECIALISED void gather_loop(char *restrict to, const char *restrict array, const uint32_t *at,
                             size_t count, size_t size) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) memcpy(to + i * size, array + at[i] * size, size);
}

SPECIALISED void scatter_loop(char *restrict array, const char *restrict from, const uint32_t *at,
                              size_t count, size_t size) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) memcpy(array + at[i] * size, from + i * size, size);
}

SPECIALISED void far_gather_loop(char *restrict to, const char *restrict array, const uint32_t *at,
                                 size_t count, size_t size) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(array + at[i + PREFETCH_ENTRIES] * size);
        memcpy(to + i * size, array + at[i] * size, size);
    }
}

void indexed_gather(indexed from, void *to, size_t first, size_t count) {
    if (from.list->narrow && from.list->spread * from.element_size > CACHED_BYTES) {
        FOR_SIZE(from.element_size, far_gather_loop, to, from.array, from.list->narrow + first,
                 count);
        return;
    }
    if (from.list->narrow) {
        FOR_SIZE(from.element_size, gather_loop, to, from.array, from.list->narrow + first, count);
        return;
    }
    char *next = to;
    for (run_walk walk = walk_runs(from.list, first, count); next_run(&walk, from);
         next += walk.bytes)
        memcpy(next, walk.start, walk.bytes);
}

void indexed_scatter(indexed to, const void *from, size_t first, size_t count) {
    if (to.list->narrow) {
        FOR_SIZE(to.element_size, scatter_loop, to.array, from, to.list->narrow + first, count);
        return;
    }
    const char *next = from;
    for (run_walk walk = walk_runs(to.list, first, count); next_run(&walk, to); next += walk.bytes)
        memcpy(walk.start, next, walk.bytes);
}

/* Sums are most of what is combined, and need no detour through a buffer. */
#define DEFINE_ADD(NAME, T)                                                                        \
    SPECIALISED void NAME(char *array, const char *from, const uint32_t *at, size_t count,         \
                          size_t size) {                                                           \
        for (size_t i = 0; i < count; i++)                                                         \
            for (size_t part = 0; part < size; part += sizeof(T)) {                                \
                char *place = array + at[i] * size + part;                                         \
                T sum, value;                                                                      \
                memcpy(&sum, place, sizeof sum);                                                   \
                memcpy(&value, from + i * size + part, sizeof value);                              \
                sum += value;                                                                      \
                memcpy(place, &sum, sizeof sum);                                                   \
            }                                                                                      \
    }
DEFINE_ADD(add_f32, float)
DEFINE_ADD(add_f64, double)

static bool add(indexed to, const char *from, const uint32_t *at, size_t count,
                const reducer *how) {
    size_t size = to.element_size;
    if (size > 32) return false; /* the vector loops are quicker */
    if (how == &(*builtin_reducers)[COVEY_F32][COVEY_SUM]) {
        size == 4 ? add_f32(to.array, from, at, count, 4)
                  : add_f32(to.array, from, at, count, size);
    } else if (how == &(*builtin_reducers)[COVEY_F64][COVEY_SUM]) {
        size == 8 ? add_f64(to.array, from, at, count, 8)
                  : add_f64(to.array, from, at, count, size);
    } else {
        return false;
    }
    return true;
}

size_t indexed_combine_scratch_bytes(const reducer *how) {
    return COMBINE_BYTES + fold_scratch_bytes(&(fold){.reducer = how, .ranks = 2}, 2);
}

static void combine_bytes(const reducer *how, char *left, const char *right, size_t bytes,
                          char *scratch) {
    fold_inputs(&(fold){.reducer = how, .ranks = 2}, left, (const char *[]){left, right}, 2,
                bytes / how->size, scratch + COMBINE_BYTES);
}

void indexed_combine(indexed to, const void *from, size_t first, size_t count, const reducer *how,
                     char *scratch) {
    const char *next = from;
    if (!to.list->narrow) {
        for (run_walk walk = walk_runs(to.list, first, count); next_run(&walk, to);
             next += walk.bytes)
            combine_bytes(how, walk.start, next, walk.bytes, scratch);
        return;
    }
    const uint32_t *at = to.list->narrow;
    if (add(to, from, at + first, count, how)) return;
    /* While indices ascend none repeats, so their elements can be combined at once. */
    size_t size = to.element_size, most = size < 64 ? COMBINE_BYTES / size : 1;
    for (size_t end = first + count, batch; first < end; first += batch, next += batch * size) {
        batch = 1;
        while (batch < most && first + batch < end && at[first + batch] > at[first + batch - 1])
            batch++;
        if (batch == 1) {
            combine_bytes(how, to.array + at[first] * size, next, size, scratch);
            continue;
        }
        indexed_gather(to, scratch, first, batch);
        combine_bytes(how, scratch, next, batch * size, scratch);
        indexed_scatter(to, scratch, first, batch);
    }
}

typedef struct pair_arrays {
    size_t *keys, *others;
} pair_arrays;

static void radix_pass(pair_arrays from, pair_arrays to, size_t count, unsigned shift) {
    size_t starts[1 << RADIX_BITS] = {0}, mask = (1 << RADIX_BITS) - 1;
    for (size_t i = 0; i < count; i++) starts[from.keys[i] >> shift & mask]++;
    for (size_t digit = 0, sum = 0; digit <= mask; digit++) {
        sum += starts[digit];
        starts[digit] = sum - starts[digit];
    }
    for (size_t i = 0; i < count; i++) {
        size_t place = starts[from.keys[i] >> shift & mask]++;
        to.keys[place] = from.keys[i];
        to.others[place] = from.others[i];
    }
}

/* Sorting by target leaves only one side of the move in random order, and that side only reads. */
bool index_pairs_arrange(size_t *sources, size_t *targets, size_t count) {
    if (count < FEWEST_ARRANGED) return true;
    size_t bits = targets[0];
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        bits |= targets[i];
        sorted &= targets[i] >= targets[i - 1];
    }
    if (sorted) return true;
    size_t *spare = malloc(2 * count * sizeof *spare);
    if (!spare) return false;
    pair_arrays sides[2] = {{targets, sources}, {spare, spare + count}};
    int current = 0;
    for (unsigned shift = 0; bits; shift += RADIX_BITS, bits >>= RADIX_BITS, current ^= 1)
        radix_pass(sides[current], sides[!current], count, shift);
    if (current) {
        memcpy(targets, spare, count * sizeof *spare);
        memcpy(sources, spare + count, count * sizeof *spare);
    }
    free(spare);
    return true;
}
