/* Drives a host's seats directly: sleep, failure by epoch, and who is there. */
#include "core/group.h"
#include "node/places.h"
#include "node/seats.h"
#include "node/sleep.h"
#include <covey/covey.h>

#include <setjmp.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { SEATS = 3 };

static int set_up(void **state) {
    static node *nodes[SEATS];
    *state = (void *)nodes;
    return node_create_threads(SEATS, nodes) != COVEY_OK;
}

static int tear_down(void **state) {
    for (int i = 0; i < SEATS; i++) node_release(((node **)*state)[i]);
    return 0;
}

/* Two threads of one seat, with a peer's signal between their armings. */
static void a_second_sleeper_does_not_hide_a_signal(void **state) {
    node **nodes = *state;
    uint32_t first = sleep_arm(nodes[0]);
    sleep_wake(nodes[1], 0);
    uint32_t second = sleep_arm(nodes[0]);
    double began = covey_seconds();
    sleep_nap(nodes[0], first, 60);
    assert_true(covey_seconds() - began < 30);
    began = covey_seconds();
    sleep_nap(nodes[0], second, 0.02);
    assert_true(covey_seconds() - began >= 0.02);
}

static void each_epoch_keeps_its_first_failure(void **state) {
    node **nodes = *state;
    epoch old[SEATS], next[SEATS];
    for (int i = 0; i < SEATS; i++) old[i] = epoch_first(nodes[i]);
    assert_true(epoch_borrow_begin(old[0]));
    epoch_fail_with(old[1], COVEY_ERR_DATA, "first");
    assert_false(epoch_borrow_end(old[0]) || epoch_borrow_begin(old[0]));
    for (int i = 0; i < SEATS; i++) assert_int_equal(epoch_next(old[i], &next[i]), COVEY_OK);
    epoch_fail_with(old[2], COVEY_ERR_MEMORY, "too late");
    assert_false(epoch_failed(next[0]));

    epoch_fail_with(next[1], COVEY_ERR_ABORTED, "second");
    assert_string_equal(epoch_failure(old[0])->message, "first");
    assert_string_equal(epoch_failure(next[2])->message, "second");
    assert_true(epoch_failed_here(next[1]) && !epoch_failed_here(old[2]));

    int epochs = 1;
    for (epoch last = old[0]; epoch_next(last, &last) == COVEY_OK; epochs++)
        epoch_fail_with(last, COVEY_ERR_DATA, "again");
    assert_int_equal(epochs, MOST_EPOCHS);
    assert_string_equal(epoch_failure(next[0])->message, "second");
}

static void make_groups(node **nodes, int size, int epoch_number, covey_group **groups) {
    uint64_t place;
    assert_int_equal(place_reserve(nodes[0], mesh_bytes(size), &place), COVEY_OK);
    for (int rank = 0; rank < size; rank++) {
        epoch born = epoch_first(node_retain(nodes[rank]));
        if (epoch_number) assert_int_equal(epoch_next(born, &born), COVEY_OK);
        assert_int_equal(group_create_first(family_create(born, NULL),
                                            &(membership){.rank = rank, .size = size}, place,
                                            &groups[rank]),
                         COVEY_OK);
    }
}

static void a_later_epochs_group_works_beside_a_failed_one(void **state) {
    covey_group *old[SEATS], *smaller[2];
    make_groups(*state, SEATS, 0, old);
    assert_int_equal(covey_abort(old[2], "gone"), COVEY_ERR_ABORTED);
    make_groups(*state, 2, 1, smaller);
    int values[2] = {3, 4};
    covey_request *request;
    assert_int_equal(
        covey_iallreduce(smaller[0], values, values, 1, COVEY_I32, COVEY_SUM, &request), COVEY_OK);
    assert_int_equal(covey_allreduce(smaller[1], values + 1, values + 1, 1, COVEY_I32, COVEY_SUM),
                     COVEY_OK);
    assert_int_equal(covey_wait(&request), COVEY_OK);
    assert_true(values[0] == 7 && values[1] == 7);
    for (int i = 0; i < SEATS; i++) assert_int_equal(covey_group_free(old[i]), COVEY_ERR_ABORTED);
    for (int i = 0; i < 2; i++) assert_int_equal(covey_group_free(smaller[i]), COVEY_OK);
}

static void a_roll_call_tells_the_dead_from_the_departed(void **state) {
    (void)state;
    int file;
    node *own;
    assert_int_equal(arena_create(&file), COVEY_OK);
    assert_int_equal(node_attach(file, 0, 4, false, &own), COVEY_OK);
    for (int seat = 1; seat <= 2; seat++) {
        pid_t child = fork();
        if (child == 0) {
            if (node_attach(file, seat, 4, false, &own) == COVEY_OK && seat == 2) seat_vacate(own);
            _exit(0);
        }
        assert_int_equal(waitpid(child, NULL, 0), child);
    }
    assert_false(seat_is_lost(own, 1));
    seats_call_roll(own);
    const seat_state wanted[] = {SEAT_TAKEN, SEAT_DEAD, SEAT_VACATED, SEAT_EMPTY};
    for (int seat = 0; seat < 4; seat++) assert_int_equal(seat_state_of(own, seat), wanted[seat]);
    assert_int_equal(seats_vacate_together(epoch_first(own)), 1);
    node_release(own);
}

#define ON_THREADS(TEST) cmocka_unit_test_setup_teardown(TEST, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_THREADS(a_second_sleeper_does_not_hide_a_signal),
        ON_THREADS(each_epoch_keeps_its_first_failure),
        ON_THREADS(a_later_epochs_group_works_beside_a_failed_one),
        cmocka_unit_test(a_roll_call_tells_the_dead_from_the_departed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
