/* Counts the messages with data that cross between hosts. With a rank on each host, all do. Control
 * messages are left out, since a rank that waits long sends questions. */
#include "conformance/harness.h"

#include <stdlib.h>

static int sent_since(const covey_group *group, covey_traffic before) {
    return (int)(covey_traffic_sent(group).messages - before.messages);
}

CASE(traffic_of_a_subset_reduce_scatter, 3) {
    int owners[] = {ranks - 1, 1};
    size_t counts[] = {10, 20};
    double in[30], out[20] = {0};
    for (int i = 0; i < 30; i++) in[i] = i;
    bool owns = rank == owners[0] || rank == owners[1];
    covey_traffic before = covey_traffic_sent(group);
    COVEY_TRY(covey_reduce_scatter_to(group, in, owns ? out : NULL, owners, counts, 2, COVEY_F64,
                                      COVEY_SUM));
    int sent = sent_since(group, before);
    EXPECT(!owns || out[1] == (rank == 1 ? 11 : 1) * ranks, "the sum is %g", out[1]);
    /* Straight to the owners, or up a tree; no rank sends more than one message for each. */
    int total = sent;
    COVEY_TRY(covey_allreduce(group, &sent, &total, 1, COVEY_I32, COVEY_SUM));
    EXPECT(getenv("COVEY_ALGORITHM") || sent <= 2, "rank %d sent %d", rank, sent);
    EXPECT(getenv("COVEY_ALGORITHM") || ranks < 16 || covey_host_count(group) < ranks ||
               total == ranks,
           "all sent %d", total);
    return COVEY_OK;
}

/* On a ring, with the two nearest ranks on each side; a small ring has fewer. */
CASE(traffic_of_an_exchange, 3) {
    size_t counts[COVEY_MAX_HOST_RANKS] = {0};
    for (int step = 1; step <= 2; step++)
        counts[(rank + step) % ranks] = counts[(rank + ranks - step) % ranks] = 1;
    int in[4] = {rank, rank, rank, rank}, out[4], neighbours = ranks > 4 ? 4 : ranks - 1;
    covey_index_lists lists = {4, counts, NULL};
    covey_exchange *plan;
    COVEY_TRY(covey_exchange_create(group, sizeof(int), &lists, &lists, &plan));
    covey_traffic before = covey_traffic_sent(group);
    covey_status status = covey_exchange_run(plan, in, out, NULL);
    int sent = sent_since(group, before);
    covey_exchange_free(plan);
    COVEY_TRY(status);
    for (int peer = 0, place = 0; peer < ranks; peer++)
        EXPECT(!counts[peer] || out[place++] == peer, "from rank %d", peer);
    EXPECT(covey_host_count(group) == ranks ? sent == neighbours : sent <= neighbours,
           "rank %d sent %d", rank, sent);
    return COVEY_OK;
}
