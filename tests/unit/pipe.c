/* Drives both ends of a pipe from one thread, against a plain list of what was posted. */
#include "node/pipe.h"
#include "conformance/harness.h"
#include "node/sleep.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { READERS = 3, SLOTS = 8, RING_BYTES = 1024 };
static const pipe_shape shape = {READERS, SLOTS, RING_BYTES};
static const int seats[READERS] = {0, 1, 2};

/* Seat 0 writes to the other two. */
typedef struct bench {
    node *nodes[READERS];
    char *memory;
    pipe_writer writer;
    pipe_reader readers[READERS];
} bench;

static int set_up(void **state) {
    bench *self = *state = calloc(1, sizeof *self);
    if (!self || node_create_threads(READERS, self->nodes) != COVEY_OK) return -1;
    if (!(self->memory = aligned_alloc(128, pipe_bytes(shape)))) return -1;
    memset(self->memory, 0, pipe_bytes(shape));
    pipe_open_writer(&self->writer, self->nodes[0], self->memory, shape, seats, 0);
    self->writer.cold_from = UINT32_MAX; /* this memory is no arena's */
    for (int i = 1; i < READERS; i++)
        pipe_open_reader(&self->readers[i], self->nodes[i], self->memory, shape, i, 0);
    return 0;
}

static int tear_down(void **state) {
    bench *self = *state;
    pipe_close_writer(&self->writer);
    for (int i = 0; i < READERS; i++) node_release(self->nodes[i]);
    free(self->memory);
    free(self);
    return 0;
}

static size_t size_of(uint64_t number) { return random_at(1, 0, number) % (RING_BYTES / 2 + 1); }

static bool post_numbered(bench *self, uint64_t number, size_t bytes) {
    char *room = pipe_reserve(&self->writer, bytes);
    if (!room) return false;
    for (size_t i = 0; i < bytes; i++) room[i] = (char)random_at(2, number, i);
    pipe_post(&self->writer, bytes, number, 3 * number);
    return true;
}

/* In two parts, as a reader with a smaller stride does. */
static void read_numbered(pipe_reader *reader, uint64_t number) {
    const fragment *slot = pipe_peek(reader);
    assert_non_null(slot);
    size_t bytes = slot->size.bytes;
    assert_int_equal(bytes, size_of(number));
    assert_true(slot->stamp == number && slot->total == 3 * number);
    for (size_t at = 0, part = bytes / 2;; at += part, part = bytes - at) {
        for (size_t i = 0; i < part; i++)
            assert_int_equal(pipe_data(reader, slot)[i], (char)random_at(2, number, at + i));
        pipe_consume(reader, slot, part);
        if (at + part == bytes) return;
    }
}

static void stream(bench *self) {
    uint64_t random = 7, posted = 0, taken[READERS] = {0};
    while (posted < 3000) {
        size_t actor = random_below(&random, READERS);
        if (actor > 0 && taken[actor] < posted) {
            read_numbered(&self->readers[actor], taken[actor]++);
        } else if (actor > 0) {
            assert_null(pipe_peek(&self->readers[actor]));
        } else if (post_numbered(self, posted, size_of(posted))) {
            posted++;
        } else {
            assert_true(taken[1] < posted || taken[2] < posted); /* an empty pipe has room */
        }
    }
}

static void every_reader_gets_every_fragment(void **state) { stream(*state); }

static void counters_wrap(void **state) {
    bench *self = *state;
    uint32_t start = UINT32_MAX - 100 * SLOTS + 1;
    pipe_writer *writer = &self->writer;
    writer->posted = writer->acknowledged = start;
    writer->head = writer->tail = (uint32_t)-20 * RING_BYTES;
    for (int i = 1; i < READERS; i++)
        self->readers[i].receipt->taken = self->readers[i].taken = start;
    stream(self);
    assert_true(writer->posted < start && writer->head < UINT32_MAX / 2);
}

static void the_slowest_reader_holds_the_writer(void **state) {
    bench *self = *state;
    for (uint64_t i = 0; i < SLOTS; i++) assert_true(post_numbered(self, i, 0));
    for (int i = 0; i < SLOTS; i++) pipe_skip(&self->readers[1]);
    assert_false(post_numbered(self, SLOTS, 0));
    assert_true(!pipe_lags(&self->writer, 1) && pipe_lags(&self->writer, 2));
    pipe_skip(&self->readers[2]);
    assert_true(post_numbered(self, SLOTS, 0));
    assert_false(post_numbered(self, SLOTS + 1, 0));
}

static void a_spill_is_lent_until_all_have_read_it(void **state) {
    bench *self = *state;
    char *room, *again;
    assert_int_equal(pipe_reserve_spill(&self->writer, (size_t)4 * RING_BYTES, &room), COVEY_OK);
    pipe_post_spill(&self->writer, (size_t)4 * RING_BYTES, 0, 0);
    for (int i = 1; i < READERS; i++) {
        assert_int_equal(pipe_reserve_spill(&self->writer, RING_BYTES, &again), COVEY_OK);
        assert_null(again);
        const fragment *slot = pipe_peek(&self->readers[i]);
        assert_true(fragment_is_lent(slot) && pipe_data(&self->readers[i], slot) == room);
        pipe_skip(&self->readers[i]);
    }
    assert_true(pipe_drained(&self->writer));
}

static bool has_been_signalled(const node *sleeper, uint32_t armed) {
    return sleeper->roster->seats[sleeper->seat].wake_up.word != armed;
}

static void each_end_wakes_the_other(void **state) {
    bench *self = *state;
    sleep_begin(self->nodes[2]);
    uint32_t reader = sleep_arm(self->nodes[2]), writer = sleep_arm(self->nodes[0]);
    assert_true(post_numbered(self, 0, 0));
    assert_true(has_been_signalled(self->nodes[2], reader));
    assert_false(has_been_signalled(self->nodes[0], writer));
    pipe_skip(&self->readers[1]);
    assert_true(has_been_signalled(self->nodes[0], writer));
    sleep_end(self->nodes[2]);
}

#define ON_A_BENCH(TEST) cmocka_unit_test_setup_teardown(TEST, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_A_BENCH(every_reader_gets_every_fragment), ON_A_BENCH(counters_wrap),
        ON_A_BENCH(the_slowest_reader_holds_the_writer),
        ON_A_BENCH(a_spill_is_lent_until_all_have_read_it), ON_A_BENCH(each_end_wakes_the_other)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
