#include "conformance/harness.h"

#include <stdlib.h>
#include <string.h>

static unsigned char byte_of(uint64_t seed, size_t at) {
    return (unsigned char)(seed + at + at / 251);
}

static void fill(unsigned char *data, size_t bytes, uint64_t seed) {
    for (size_t i = 0; i < bytes; i++) data[i] = byte_of(seed, i);
}

static bool holds(const unsigned char *data, size_t bytes, uint64_t seed) {
    unsigned char difference = 0;
    for (size_t i = 0; i < bytes; i++) difference |= data[i] ^ byte_of(seed, i);
    return difference == 0;
}

/* Around a ring, so that one rank sends to itself. */
CASE(messages_of_all_sizes, 1) {
    size_t sizes[MOST_SWITCH_SIZES];
    size_t count = switch_sizes(ranks <= 3 ? 4 << 20 : ranks <= 8 ? 512 << 10 : 64 << 10, sizes);
    int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
    uint64_t state = (uint64_t)rank;
    for (size_t i = 0; i < count; i++) {
        guarded in = guarded_create(group, sizes[i], &state);
        guarded out = guarded_create(group, sizes[i] + 5, &state);
        fill(in.data, in.bytes, (uint64_t)rank + i);
        covey_request *request = NULL;
        covey_envelope got = {0};
        covey_status status;
        if (random_below(&state, 2)) {
            status = covey_isend(group, in.data, in.bytes, next, 7, &request);
            if (status == COVEY_OK)
                status = covey_receive(group, out.data, out.bytes, previous, 7, &got);
        } else {
            status = covey_ireceive(group, out.data, out.bytes, previous, 7, &got, &request);
            if (status == COVEY_OK) status = covey_send(group, in.data, in.bytes, next, 7);
        }
        status = finish(status, &request);
        bool right = holds(out.data, sizes[i], (uint64_t)previous + i) &&
                     is_untouched(out.data + sizes[i], 5);
        right &= guarded_destroy(&in);
        right &= guarded_destroy(&out);
        COVEY_TRY(status);
        EXPECT(right && got.source == previous && got.tag == 7 && got.bytes == sizes[i],
               "%zu bytes", sizes[i]);
    }
    return COVEY_OK;
}

/* Message n of a rank's storm is a function of the two, so a receiver can model every sender. */
enum { TAGS = 3, LARGEST_IN_STORM = 150000 };

typedef struct planned {
    int to, tag;
    size_t bytes;
    uint64_t seed;
} planned;

static planned plan_message(int from, int number, int ranks) {
    uint64_t state = random_at(3, (uint64_t)from, (uint64_t)number);
    size_t kind = random_below(&state, 20);
    planned made = {.to = (int)random_below(&state, (size_t)ranks)};
    made.tag = (int)random_below(&state, TAGS);
    made.bytes = random_below(&state, kind == 0 ? LARGEST_IN_STORM : kind < 4 ? 20000 : 200);
    made.seed = random_next(&state);
    return made;
}

typedef struct storm {
    int rank, ranks, length;
    bool *taken; /* by sender and number */
} storm;

/* The number of the message that a receive must get from that sender, or -1. */
static int earliest(const storm *self, int from, int tag) {
    for (int number = 0; number < self->length; number++) {
        if (self->taken[from * self->length + number]) continue;
        if (tag == COVEY_ANY_TAG || plan_message(from, number, self->ranks).tag == tag)
            return number;
    }
    return -1;
}

static covey_status receive_some(covey_group *group, storm *self, uint64_t *state,
                                 unsigned char *data) {
    int from = (int)random_below(state, (size_t)self->ranks), tag = (int)random_below(state, TAGS);
    while (earliest(self, from, COVEY_ANY_TAG) < 0) from = (from + 1) % self->ranks;
    if (earliest(self, from, tag) < 0 || random_below(state, 3) == 0) tag = COVEY_ANY_TAG;
    if (random_below(state, 3) == 0) from = COVEY_ANY_SOURCE;

    covey_envelope seen = {0}, got = {0};
    size_t probing = random_below(state, 4);
    if (probing == 0) COVEY_TRY(covey_probe(group, from, tag, &seen));
    for (bool found = probing != 1; !found;)
        COVEY_TRY(covey_iprobe(group, from, tag, &seen, &found));
    if (probing < 2) from = seen.source;
    covey_request *request;
    COVEY_TRY(finish(covey_ireceive(group, data, probing < 2 ? seen.bytes : LARGEST_IN_STORM, from,
                                    tag, &got, maybe_request(state, &request)),
                     &request));
    int number = earliest(self, got.source, tag);
    EXPECT(number >= 0 && (from == COVEY_ANY_SOURCE || from == got.source), "a message too many");
    planned wanted = plan_message(got.source, number, self->ranks);
    EXPECT(got.tag == wanted.tag && got.bytes == wanted.bytes &&
               holds(data, got.bytes, wanted.seed),
           "message %d from rank %d", number, got.source);
    EXPECT(probing >= 2 || (seen.tag == got.tag && seen.bytes == got.bytes),
           "the probe's envelope");
    self->taken[got.source * self->length + number] = true;
    return COVEY_OK;
}

CASE(messages_storm, 1) {
    enum { LONGEST = 500 };
    storm self = {rank, ranks, ranks > 8 ? 20 : LONGEST, NULL};
    self.taken = calloc((size_t)ranks * (size_t)self.length, sizeof(bool));
    int due = 0;
    for (int i = 0; i < ranks * self.length; i++) {
        self.taken[i] = plan_message(i / self.length, i % self.length, ranks).to != rank;
        due += !self.taken[i];
    }
    covey_request *sends[LONGEST] = {NULL};
    unsigned char *payloads[LONGEST] = {NULL}, *data = malloc(LARGEST_IN_STORM);
    uint64_t state = (uint64_t)rank;
    covey_status status = COVEY_OK;
    for (int i = 0; status == COVEY_OK && i < self.length; i++) {
        planned next = plan_message(rank, i, ranks);
        fill(payloads[i] = malloc(next.bytes + 1), next.bytes, next.seed);
        status = covey_isend(group, payloads[i], next.bytes, next.to, next.tag, &sends[i]);
        if (status == COVEY_OK && i == self.length / 2) status = covey_barrier(group);
    }
    for (; status == COVEY_OK && due > 0; due--) {
        if (due % 20 == 0) random_delay(&state, ranks);
        status = receive_some(group, &self, &state, data);
    }
    covey_status sent = status == COVEY_OK ? COVEY_OK : covey_abort(group, covey_error());
    if (covey_wait_all(sends, LONGEST) != COVEY_OK && sent == COVEY_OK) sent = COVEY_ERR_DATA;
    for (int i = 0; i < self.length; i++) free(payloads[i]);
    free(data);
    free(self.taken);
    COVEY_TRY(sent);
    bool found = false;
    COVEY_TRY(covey_barrier(group));
    COVEY_TRY(covey_iprobe(group, COVEY_ANY_SOURCE, COVEY_ANY_TAG, NULL, &found));
    EXPECT(!found, "a message came twice");
    return COVEY_OK;
}

/* Receives match in the order in which they were made, with or without wildcards. */
CASE(messages_requests_in_any_order, 1) {
    int previous = (rank + ranks - 1) % ranks, values[4] = {0};
    int sources[4] = {previous, COVEY_ANY_SOURCE, previous, previous};
    int tags[4] = {5, 1, COVEY_ANY_TAG, 9};
    covey_request *requests[4];
    for (int i = 0; i < 4; i++)
        COVEY_TRY(covey_ireceive(group, &values[i], sizeof(int), sources[i], tags[i], NULL,
                                 &requests[i]));
    size_t index;
    COVEY_TRY(covey_test_any(requests, 4, &index));
    EXPECT(index == COVEY_NO_REQUEST, "nothing has been sent");
    COVEY_TRY(covey_barrier(group));
    for (int i = 1; i <= 2; i++) COVEY_TRY(covey_send(group, &i, sizeof i, (rank + 1) % ranks, 1));
    for (size_t i = 1; i <= 2; i++) {
        COVEY_TRY(covey_wait_any(requests, 4, &index));
        EXPECT(index == i && !requests[i] && values[i] == (int)i, "request %zu", index);
    }
    bool cancelled = false;
    COVEY_TRY(covey_cancel(&requests[0], &cancelled));
    EXPECT(cancelled && !requests[0], "an unmatched receive is cancelled");
    COVEY_TRY(covey_barrier(group));

    COVEY_TRY(covey_send(group, &(int){90}, sizeof(int), (rank + 1) % ranks, 9));
    COVEY_TRY(covey_send(group, &(int){50}, sizeof(int), (rank + 1) % ranks, 5));
    int last = 0;
    COVEY_TRY(covey_receive(group, &last, sizeof last, previous, 5, NULL));
    COVEY_TRY(covey_cancel(&requests[3], &cancelled));
    EXPECT(!cancelled && !requests[3] && values[3] == 90 && last == 50 && values[0] == 0,
           "a matched receive is finished");
    return COVEY_OK;
}

CASE(messages_probed_from_anyone_are_received_next, 2) {
    enum { EACH = 3 };
    char data[COVEY_MAX_HOST_RANKS] = {0};
    for (int i = 0; i < EACH; i++) COVEY_TRY(covey_send(group, data, (size_t)rank, 0, i));
    COVEY_TRY(covey_barrier(group));
    for (int i = 0; rank == 0 && i < EACH * ranks; i++) {
        covey_envelope seen, got;
        COVEY_TRY(covey_probe(group, COVEY_ANY_SOURCE, COVEY_ANY_TAG, &seen));
        COVEY_TRY(covey_receive(group, data, seen.bytes, COVEY_ANY_SOURCE, COVEY_ANY_TAG, &got));
        EXPECT(got.source == seen.source && got.tag == seen.tag && got.bytes == seen.bytes,
               "probed rank %d's message, but received rank %d's", seen.source, got.source);
    }
    return COVEY_OK;
}

/* Each of these waits for ever unless a rank takes in messages that it has not asked for. */
CASE(messages_sent_before_anyone_receives, 1) {
    enum { SMALL = 400, LARGE = 100000 };
    int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
    unsigned char large[LARGE];
    fill(large, LARGE, 42);
    for (int i = 0; i < (ranks > 8 ? 40 : SMALL); i++)
        COVEY_TRY(covey_send(group, &i, sizeof i, next, 0));
    if (ranks <= 8) COVEY_TRY(covey_send(group, large, LARGE, next, 1));
    COVEY_TRY(covey_barrier(group));
    unsigned char got[LARGE];
    if (ranks <= 8) {
        COVEY_TRY(covey_receive(group, got, LARGE, previous, 1, NULL));
        EXPECT(memcmp(got, large, LARGE) == 0, "the large message");
    }
    for (int i = 0, value; i < (ranks > 8 ? 40 : SMALL); i++) {
        COVEY_TRY(covey_receive(group, &value, sizeof value, previous, 0, NULL));
        EXPECT(value == i, "message %d came as number %d", value, i);
    }
    return COVEY_OK;
}

/* Small messages, and more of them than a rank takes in for a sender that is merely stuck. */
CASE(messages_of_two_ranks_that_block_on_each_other, 2) {
    enum { MESSAGES = 560, BYTES = 64 << 10 };
    if (rank != 0 && rank != ranks - 1) return COVEY_OK;
    int other = ranks - 1 - rank, data[BYTES / sizeof(int)];
    memset(data, 0, sizeof data);
    COVEY_TRY(covey_set_deadline(group, 10));
    for (int i = 0; i < MESSAGES; i++) {
        data[0] = i;
        COVEY_TRY(covey_send(group, data, BYTES, other, 0));
    }
    for (int i = 0; i < MESSAGES; i++) {
        COVEY_TRY(covey_receive(group, data, BYTES, other, 0, NULL));
        EXPECT(data[0] == i, "message %d came as number %d", data[0], i);
    }
    return COVEY_OK;
}

CASE(messages_bad_arguments_spare_the_group, 1) {
    covey_request *barrier;
    EXPECT_ERROR(covey_send(group, "", 1, ranks, 0), COVEY_ERR_ARGUMENT, "not among");
    EXPECT_ERROR(covey_send(group, "", 1, 0, COVEY_ANY_TAG), COVEY_ERR_ARGUMENT, "tag");
    EXPECT_ERROR(covey_receive(group, NULL, 1, 0, 0, NULL), COVEY_ERR_ARGUMENT, "NULL");
    COVEY_TRY(covey_ibarrier(group, &barrier));
    EXPECT_ERROR(covey_cancel(&barrier, NULL), COVEY_ERR_ARGUMENT, "only a receive");
    return covey_wait(&barrier);
}

/* A standing receive from a rank that has left is no error until someone needs it. */
CASE(messages_outlast_their_sender, 2) {
    int last = ranks - 1, value = 0, unused;
    if (rank == last) return covey_send(group, &last, sizeof last, 0, 0);
    if (rank != 0) return COVEY_OK;
    covey_request *standing;
    COVEY_TRY(covey_ireceive(group, &unused, sizeof unused, last, 1, NULL, &standing));
    sleep_seconds(0.02);
    bool found, cancelled;
    for (int i = 0; i < 3; i++) COVEY_TRY(covey_iprobe(group, last, 2, NULL, &found));
    COVEY_TRY(covey_receive(group, &value, sizeof value, COVEY_ANY_SOURCE, 0, NULL));
    COVEY_TRY(covey_cancel(&standing, &cancelled));
    EXPECT(value == last && cancelled, "got %d", value);
    return COVEY_OK;
}

FAILING_CASE(messages_too_long_for_the_receive, 1) {
    char data[8] = {0};
    covey_status status = rank == ranks - 1 ? covey_send(group, data, 8, 0, 3) : COVEY_OK;
    if (status == COVEY_OK)
        status =
            rank == 0 ? covey_receive(group, data, 7, ranks - 1, 3, NULL) : covey_barrier(group);
    EXPECT_ERROR(status, COVEY_ERR_MISMATCH, name_rank(ranks - 1).text, "8 bytes", "room for 7");
    return COVEY_OK;
}

FAILING_CASE(messages_from_a_rank_that_left, 2) {
    if (rank == ranks - 1) return COVEY_OK;
    EXPECT_ERROR(covey_receive(group, NULL, 0, ranks - 1, 0, NULL), COVEY_ERR_RANK_LOST,
                 name_rank(ranks - 1).text, "left", "receive");
    return COVEY_OK;
}

FAILING_CASE(messages_from_anyone_when_all_have_left, 1) {
    if (rank != 0) return COVEY_OK;
    EXPECT_ERROR(covey_probe(group, COVEY_ANY_SOURCE, 0, NULL),
                 ranks > 1 ? COVEY_ERR_RANK_LOST : COVEY_ERR_ARGUMENT,
                 ranks > 1 ? "all other ranks left" : "only it could send");
    return COVEY_OK;
}
