#include "coll/algorithm.h"

#include <stdio.h>
#include <string.h>

/* Each row is an algorithm and when it suits a task that it serves. `bytes` is the size of the
 * input on any one rank, and `result` of the output, so neither must decide for a call whose ranks
 * differ in it. `parts` is the hosts, or the ranks where a reduction cannot go by host. */
#define ALGORITHM_TABLE(ROW)                                                                       \
    ROW(flat, ranks <= 2 ? bytes < (self->is_users ? USER_FLAT_BYTES : LEND_BYTES)                 \
                         : ranks <= FLAT_RANKS && bytes <= FLAT_BYTES)                             \
    ROW(sliced, true)                                                                              \
    ROW(doubling, bytes <= (ranks == 2 ? PAIR_DOUBLING_BYTES : SMALLEST_SLICE))                    \
    ROW(owners, hosts == 1 || (parts <= FEW_HOSTS && bytes <= SMALLEST_SLICE && !crumbs))          \
    ROW(tree, scatters                                                                             \
                  ? parts > FEW_HOSTS && self->in.count <= FEW_HOSTS &&bytes <= SMALL_BLOCK_BYTES  \
                  : bytes <= SMALLEST_SLICE)                                                       \
    ROW(blockwise, parts <= FEW_HOSTS ? !crumbs : bytes >= (size_t)parts * SMALLEST_SLICE)         \
    ROW(dealing, true)                                                                             \
    ROW(rails,                                                                                     \
        parts <= FEW_HOSTS || (parts <= 4 * FEW_HOSTS && bytes >= (size_t)parts * SMALLEST_SLICE)) \
    ROW(halving, true)                                                                             \
    ROW(prefixes, hosts == 1 || ranks <= 2 ||                                                      \
                      (hosts == ranks && ranks <= 2 * FEW_HOSTS && bytes <= SMALL_BLOCK_BYTES))    \
    ROW(subtotals, true)                                                                           \
    ROW(scattered, hosts > FEW_HOSTS && result >= 16 * (size_t)SMALLEST_SLICE &&                   \
                       result >= (size_t)hosts * SMALLEST_SLICE / 4)                               \
    ROW(mirrored, hosts > 2 && result >= 2 * (size_t)SMALLEST_SLICE)                               \
    ROW(leaders, hosts > 1 && (hosts == ranks || result < (size_t)ranks * SMALLEST_SLICE / 2))     \
    ROW(relayed, hosts > 1)                                                                        \
    ROW(spread, true)                                                                              \
    ROW(branches, hosts > 1 && ranks > 4 && block <= SMALL_BLOCK_BYTES)                            \
    ROW(hubs, block <= SMALL_BLOCK_BYTES && (hosts <= MOST_HUB_HOSTS || block > 8))                \
    ROW(bruck, hosts > 1 && ranks > FEW_HOSTS && block <= SMALL_BLOCK_BYTES / 2)                   \
    ROW(pairs, true)                                                                               \
    ROW(merge, true)                                                                               \
    ROW(exchange, true)

#define DECLARE(NAME, SUITS) extern const algorithm NAME##_algorithm;
ALGORITHM_TABLE(DECLARE)

#define LIST(NAME, SUITS) &NAME##_algorithm,
static const algorithm *const table[] = {ALGORITHM_TABLE(LIST)};
enum { ROWS = sizeof table / sizeof(algorithm *) };

const algorithm *algorithm_numbered(int number) {
    return number >= 1 && number <= ROWS ? table[number - 1] : NULL;
}

static bool serves(const algorithm *row, const task *self) {
    return row && row->calls >> self->kind & 1 && (!row->serves || row->serves(self));
}

const algorithm *algorithm_choose(const task *self, int forced) {
    if (serves(algorithm_numbered(forced), self)) return algorithm_numbered(forced);
    int ranks = self->size, hosts = task_hosts(self)->domains, parts = task_partials(self);
    size_t bytes = self->in.bytes, result = self->out.bytes;
    size_t block = task_block_bytes(self);
    bool scatters = self->kind == OPERATION_REDUCE_SCATTER;
    /* Many small blocks, for each of which every rank would pay a message within its host. */
    bool crumbs = scatters && ranks > 2 * FEW_HOSTS && bytes < (size_t)ranks * SMALLEST_SLICE / 2;
#define TRY(NAME, SUITS)                                                                           \
    if (serves(&NAME##_algorithm, self) && (SUITS)) return &NAME##_algorithm;
    ALGORITHM_TABLE(TRY)
    return NULL;
}

covey_status algorithm_plan(const algorithm *chosen, const task *self, call_plan *made) {
    plan_clear(made);
    chosen->plan(made, self);
    size_t element = self->wide_size > WINDOW_BYTES ? self->wide_size : WINDOW_BYTES;
    return plan_check(
        made, (plan_bounds){self->size, self->in.extent, self->out.extent, WORK_WINDOWS * element});
}

static bool is_named(const char *name, const char *start, const char *end) {
    return strlen(name) == (size_t)(end - start) && memcmp(name, start, strlen(name)) == 0;
}

/* Returns whether the item forces any call. */
static bool read_choice(const char *item, const char *end, algorithm_choices *choices) {
    const char *equals = memchr(item, '=', (size_t)(end - item));
    bool any = false;
    for (int row = 0; row < ROWS; row++)
        for (operation kind = 0; kind < OPERATIONS; kind++) {
            if (!(table[row]->calls >> kind & 1) ||
                !is_named(table[row]->name, equals ? equals + 1 : item, end) ||
                (equals && !is_named(operation_name(kind), item, equals)))
                continue;
            choices->forced[kind] = (uint8_t)(row + 1);
            any = true;
        }
    return any;
}

covey_status algorithm_read_choices(const char *list, algorithm_choices *choices) {
    *choices = (algorithm_choices){{0}};
    for (const char *item = list, *end; item && *item; item = *end ? end + 1 : end) {
        end = strchrnul(item, ',');
        if (read_choice(item, end, choices)) continue;
#define NAMES(NAME, SUITS) ", " #NAME
        return covey_set_error(COVEY_ERR_ARGUMENT,
                               "COVEY_ALGORITHM has '%.*s', which is neither an algorithm nor "
                               "CALL=ALGORITHM for a call that it plans; the algorithms are %s",
                               (int)(end - item), item, &ALGORITHM_TABLE(NAMES)[2]);
    }
    return COVEY_OK;
}
