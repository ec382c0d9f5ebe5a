/* The conformance suite's cases. Each is the function of one rank, and runs unchanged on every back
 * end. */
#ifndef COVEY_TESTS_HARNESS_H
#define COVEY_TESTS_HARNESS_H

#include <covey/covey.h>
#include <stdint.h>

typedef struct test_case {
    const char *name;
    covey_rank_fn *run;
    int fewest_ranks, most_ranks;
    bool fails; /* the group is meant to fail, so covey_run's status is not the verdict */
} test_case;

void register_case(const test_case *added);

#define DEFINE_CASE(NAME, FEWEST_RANKS, MOST_RANKS, FAILS)                                         \
    static covey_status NAME(covey_group *group, int rank, int ranks);                             \
    static covey_status run_##NAME(covey_group *group, void *arg) {                                \
        (void)arg;                                                                                 \
        return NAME(group, covey_rank(group), covey_size(group));                                  \
    }                                                                                              \
    __attribute__((constructor)) static void register_##NAME(void) {                               \
        static const test_case entry = {#NAME, run_##NAME, FEWEST_RANKS, MOST_RANKS, FAILS};       \
        register_case(&entry);                                                                     \
    }                                                                                              \
    static covey_status NAME(covey_group *group, __attribute__((unused)) int rank,                 \
                             __attribute__((unused)) int ranks)

/* The body sees `group`, `rank` and `ranks`. */
#define CASE(NAME, FEWEST_RANKS) DEFINE_CASE(NAME, FEWEST_RANKS, COVEY_MAX_HOST_RANKS, false)
#define FAILING_CASE(NAME, FEWEST_RANKS) DEFINE_CASE(NAME, FEWEST_RANKS, COVEY_MAX_HOST_RANKS, true)

/* Marks the case as failed, from any thread. */
covey_status expectation_failed(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#define EXPECT(CONDITION, ...)                                                                     \
    do {                                                                                           \
        if (!(CONDITION)) return expectation_failed(__FILE__, __LINE__, __VA_ARGS__);              \
    } while (0)

/* The call fails with `WANTED`, and the message has each of the given words. */
#define EXPECT_ERROR(CALL, WANTED, ...)                                                            \
    COVEY_TRY(expect_error(__FILE__, __LINE__, CALL, WANTED, (const char *[]){__VA_ARGS__, NULL}))
covey_status expect_error(const char *file, int line, covey_status status, covey_status wanted,
                          const char *const *words);

/* "rank 3" */
typedef struct rank_name {
    char text[24];
} rank_name;
rank_name name_rank(int rank);

/* SplitMix64. */
static inline uint64_t random_next(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static inline size_t random_below(uint64_t *state, size_t limit) {
    return (size_t)(random_next(state) % limit);
}

static inline uint64_t random_at(uint64_t seed, uint64_t a, uint64_t b) {
    uint64_t state = seed ^ a << 40;
    state = random_next(&state) ^ b;
    return random_next(&state);
}

void sleep_seconds(double seconds);

/* Now and then sleeps, rarely for so long that the others go to sleep too. */
void random_delay(uint64_t *state, int ranks);

/* Memory at a random alignment, from malloc or covey_alloc, filled with GUARD_BYTE and fenced by
 * more of it. */
enum { GUARD_BYTE = 0xa5 };
typedef struct guarded {
    unsigned char *data;
    size_t bytes;
    unsigned char *block;
    covey_group *lender; /* NULL if from malloc */
} guarded;

guarded guarded_create(covey_group *group, size_t bytes, uint64_t *state);

/* Frees it, and returns whether the fences were whole. */
bool guarded_destroy(guarded *self);

bool is_untouched(const unsigned char *memory, size_t bytes);

/* Byte counts on both sides of each switch between algorithms, ascending, up to `limit`. */
enum { MOST_SWITCH_SIZES = 64 };
size_t switch_sizes(size_t limit, size_t sizes[MOST_SWITCH_SIZES]);

/* Half the time NULL, which makes a nonblocking call block; `finish` waits in the other half. */
static inline covey_request **maybe_request(uint64_t *state, covey_request **request) {
    *request = NULL;
    return random_below(state, 2) ? request : NULL;
}

static inline covey_status finish(covey_status started, covey_request **request) {
    return started == COVEY_OK ? covey_wait(request) : started;
}

#endif
