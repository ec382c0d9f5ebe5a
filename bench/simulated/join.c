#include "join.h"

#include "message/matcher.h"
#include "net/network.h"
#include "node/places.h"
#include "transport/mpi/transfers.h"
#include "waiting.h"
#include <xbt/sysdep.h>

/* By rank. The first rank to come makes them for all. */
static node **nodes;
static uint64_t *places;
static int *seats, *host_keys;

static covey_status make_hosts(int ranks, int host_ranks) {
    nodes = xbt_new(node *, ranks);
    places = xbt_new(uint64_t, ranks);
    seats = xbt_new(int, ranks);
    host_keys = xbt_new(int, ranks);
    for (int rank = 0; rank < ranks; rank++) {
        seats[rank] = rank % host_ranks;
        int first = host_keys[rank] = rank - seats[rank];
        if (rank == first) {
            COVEY_TRY(node_create_threads(host_ranks, nodes + first));
            COVEY_TRY(place_reserve(nodes[first], mesh_bytes(host_ranks), places + first));
        }
        places[rank] = places[first];
        nodes[rank]->crowded = false;
    }
    return COVEY_OK;
}

covey_status join_simulated(int ranks, int host_ranks, covey_group **group) {
    /* The group is never freed. */
    static const transport_module module = {
        .post = transfers_post, .poll = transfers_poll, .refuse = transfers_refuse};
    if (!nodes) COVEY_TRY(make_hosts(ranks, host_ranks));
    int rank = own_rank();
    transport *opened;
    COVEY_TRY(transfers_create(MPI_COMM_WORLD, ranks, &opened));
    waiting_begin(ranks, opened, host_ranks > 1);
    family *kin = family_create(epoch_first(nodes[rank]), matcher_relieve);
    if (!kin) return error_no_memory();
    transport_facts facts = {.rank = rank, .size = ranks, .largest_tag = LARGEST_TAG};
    COVEY_TRY(network_create(kin, &module, opened, &facts, host_keys));
    membership members = {rank, ranks, .seats = seats, .host_keys = host_keys};
    return group_create_first(kin, &members, places[rank], group);
}
