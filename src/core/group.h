/* One rank's view of a group. */
#ifndef COVEY_CORE_GROUP_H
#define COVEY_CORE_GROUP_H

#include "core/family.h"
#include "core/flow.h"
#include "core/topology.h"
#include "node/mesh.h"

typedef struct collective collective;
typedef struct remote remote;

/* A group's collectives run one after another, in the order in which they were called. */
typedef struct schedule {
    engine engine;
    collective *first, *last;
    flow_set flows; /* of `first`; their job_rank is the group's history */
} schedule;

struct covey_group {
    int rank, size;
    family *family;
    covey_group *next_in_family;
    double deadline;
    topology topology;
    int *job_ranks; /* by rank: what messages call it, which is its rank in the job's first group */
    int *seats;     /* by local index */
    mesh mesh;
    call_log *log;        /* this rank's */
    pipe_writer *writers; /* by lane and rank; each opened on first use */
    pipe_reader *readers;
    schedule schedule;
    engine *attached;         /* closed when the group is freed, latest first */
    engine *messages;         /* tagged messages; made on first use */
    const char **fold_inputs; /* room for one per rank */
    char *scratch;
    size_t scratch_bytes;
    remote *remote; /* NULL on one host */
    bool left;
};

/* Arrays are by rank. NULL job_ranks and seats equal the ranks; NULL host keys mean one host. */
typedef struct membership {
    int rank, size;
    const int *job_ranks, *seats, *host_keys;
    bool fails_alone; /* the caller tells the peers if this rank cannot join */
    uint64_t id;      /* tells the packets of groups that span hosts apart */
} membership;

/* Joins the mesh at `place`. Not collective. On failure the family fails, since peers would wait.
 */
covey_status group_create(family *owner, const membership *members, uint64_t place,
                          covey_group **created);

/* The same, in a new family that takes over the caller's reference to `owner`, also on failure. */
covey_status group_create_root(node *owner, const membership *members, uint64_t place,
                               covey_group **group);

/* Tells the peers that this rank makes no more calls, and compares the calls made. Acts once. */
void group_leave(covey_group *group);

covey_status group_check_host_ranks(int ranks);

/* Runs a rank's function on a first group, tells the others if it fails, and frees its family.
 * Returns the job's first failure, as far as this host knows by then. */
covey_status group_run_rank(covey_group *group, covey_rank_fn *fn, void *arg);

/* Whether the calling thread is inside such a function. */
bool group_runs_rank(void);

/* The failure that covey_run reports, with the thread's message set; COVEY_OK if there is none. */
covey_status job_outcome(const node *owner);

static inline covey_status group_missing(void) {
    covey_set_error(COVEY_ERR_ARGUMENT, "the group is NULL");
    return COVEY_ERR_ARGUMENT;
}

/* Fails the family over this rank's own error in a collective call, and returns the failure. */
covey_status group_refuse(covey_group *group, covey_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

static inline int group_job_rank(const covey_group *group, int rank) {
    return group->job_ranks[rank];
}

static inline bool group_is_local(const covey_group *group, int peer) {
    return group->topology.host_of[peer] == group->topology.host_of[group->rank];
}

void group_attach(engine *added);
void group_detach(engine *removed);

const call_log *group_log(const covey_group *group, int peer);

SLOW_PATH void group_open_writer(covey_group *group, lane which, int peer, pipe_writer *writer);
SLOW_PATH void group_open_reader(covey_group *group, lane which, int peer, pipe_reader *reader);

/* In LANE_SPREAD, a rank writes to the others of its host by naming itself. */
HOT_INLINE pipe_writer *group_writer(covey_group *group, lane which, int peer) {
    pipe_writer *writer = &group->writers[(size_t)which * (size_t)group->size + (size_t)peer];
    if (!writer->slots) group_open_writer(group, which, peer, writer);
    return writer;
}

HOT_INLINE pipe_reader *group_reader(covey_group *group, lane which, int peer) {
    pipe_reader *reader = &group->readers[(size_t)which * (size_t)group->size + (size_t)peer];
    if (!reader->slots) group_open_reader(group, which, peer, reader);
    return reader;
}

/* Aligned to 64 bytes and valid until the next call. On failure the family fails and it is NULL. */
char *group_scratch(covey_group *group, size_t bytes);

#endif
