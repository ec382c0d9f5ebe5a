/* Counts the memory that one rank touches in a job of 1,024 hosts of 64 ranks: for its group, and
 * for each call that it begins. The other ranks never come, so nothing arrives. Fails if the group
 * and all the calls together take LIMIT. */
#include "coll/kept_plans.h"
#include "launch/run.h"
#include "net/network.h"
#include "node/places.h"
#include <covey/covey.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HOSTS = 1024, SEATS = 64, RANKS = HOSTS * SEATS, LARGE = 1 << 20, LIMIT = 32 << 20 };
enum { BARRIER, BROADCAST, REDUCE, ALLREDUCE, SCAN, GATHER, SCATTER, ALLGATHER, ALLTOALL, CALLS };
static const char *const NAMES[CALLS] = {"barrier", "broadcast", "reduce",    "allreduce", "scan",
                                         "gather",  "scatter",   "allgather", "alltoall"};

static float in[LARGE], out[LARGE];

static covey_status swallow(transport *self, transfer *begun, bool *ended) {
    (void)self;
    *ended = begun->kind != TRANSFER_RECEIVE;
    return COVEY_OK;
}

static covey_status hear_nothing(transport *self, transfer **ended) {
    (void)self;
    *ended = NULL;
    return COVEY_OK;
}

static void check(covey_status status) {
    if (status == COVEY_OK) return;
    fprintf(stderr, "%s\n", covey_error());
    _exit(1);
}

/* statm's count is only approximate. */
static long touched_bytes(void) {
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    char line[128];
    while (file && fgets(line, sizeof line, file))
        if (!strncmp(line, "Anonymous:", 10))
            return fclose(file), strtol(line + 10, NULL, 10) << 10;
    abort();
}

static covey_group *make_group(int rank) {
    static const transport_module module = {.post = swallow, .poll = hear_nothing};
    static int host_keys[RANKS], seats[RANKS];
    for (int each = 0; each < RANKS; each++) {
        host_keys[each] = each / SEATS * SEATS;
        seats[each] = each / SEATS == rank / SEATS ? each % SEATS : -1;
    }
    node *nodes[SEATS];
    uint64_t place;
    check(node_create_threads(SEATS, nodes));
    check(place_reserve(nodes[0], mesh_bytes(SEATS), &place));
    family *kin = run_create_family(nodes[rank % SEATS]);
    if (!kin) abort();
    check(network_create(kin, &module, (transport *)&module,
                         &(transport_facts){rank, RANKS, .largest_tag = 32767}, host_keys));
    covey_group *group;
    check(group_create(kin, &(membership){rank, RANKS, .seats = seats, .host_keys = host_keys},
                       place, &group));
    return group;
}

static covey_status begin(covey_group *group, int call, size_t count, covey_request **request) {
    switch (call) {
    case BARRIER: return covey_ibarrier(group, request);
    case BROADCAST: return covey_ibroadcast(group, in, count, COVEY_F32, 0, request);
    case REDUCE: return covey_ireduce(group, in, out, count, COVEY_F32, COVEY_SUM, 0, request);
    case ALLREDUCE: return covey_iallreduce(group, in, out, count, COVEY_F32, COVEY_SUM, request);
    case SCAN: return covey_iscan(group, in, out, count, COVEY_F32, COVEY_SUM, request);
    case GATHER: return covey_igather(group, in, out, count, COVEY_F32, 0, request);
    case SCATTER: return covey_iscatter(group, in, out, count, COVEY_F32, 0, request);
    case ALLGATHER: return covey_iallgather(group, in, out, count, COVEY_F32, request);
    default: return covey_ialltoall(group, in, out, count, COVEY_F32, request);
    }
}

/* In a child, since the call never ends. With no call, the group itself is counted. */
static long count_bytes(int rank, int call, size_t count) {
    static long *shared;
    if (!shared)
        shared =
            mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) abort();
    if (fork() == 0) {
        long before = touched_bytes();
        covey_group *group = make_group(rank);
        if (call < CALLS) {
            before = touched_bytes();
            covey_request *request;
            check(begin(group, call, count, &request));
        }
        *shared = touched_bytes() - before;
        _exit(0);
    }
    int status;
    if (wait(&status) < 0 || status) exit(1);
    return *shared;
}

/* Nothing runs the plan, so the buffer need not be that large. */
static void plan_allgather(kept_plans *plans, covey_group *group, size_t count) {
    collective call;
    check(collective_init(&call, group, OPERATION_ALLGATHER, COVEY_F32, 0, NULL));
    check(collective_set_buffers(&call, blocks_uniform(in, 1, count),
                                 blocks_uniform(out, RANKS, count), sizeof *in));
    call.call.count = count;
    if (!kept_plans_get(plans, &call, 0)) abort();
}

/* Small plans are kept, and must not take the memory of the large ones between them along. */
static long count_plan_bytes(void) {
    static kept_plans plans;
    covey_group *group = make_group(1);
    long before = touched_bytes();
    for (size_t count = 1; count <= 8; count++) {
        plan_allgather(&plans, group, LARGE);
        plan_allgather(&plans, group, count);
    }
    return touched_bytes() - before;
}

int main(void) {
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    memset(in, 1, sizeof in);
    memset(out, 1, sizeof out);
    const int ranks[] = {0, 1, RANKS / 2, RANKS - 1};
    bool fits = true;
    for (size_t i = 0; i < sizeof ranks / sizeof *ranks; i++) {
        long all = count_bytes(ranks[i], CALLS, 0);
        printf("rank %d, KiB: group %ld", ranks[i], all >> 10);
        for (int call = 0; call < CALLS; call++) {
            long small = count_bytes(ranks[i], call, 2);
            long large = call > BARRIER && call < GATHER ? count_bytes(ranks[i], call, LARGE) : 0;
            all += small + large;
            printf(", %s %ld", NAMES[call], (small + large) >> 10);
        }
        printf("; all %ld\n", all >> 10);
        fflush(stdout);
        fits &= all < LIMIT;
    }
    long plans = count_plan_bytes();
    printf("kept plans, KiB: %ld\n", plans >> 10);
    return !fits || plans >= LIMIT;
}
