/* One rank's view of a group. */
#ifndef COVEY_CORE_GROUP_H
#define COVEY_CORE_GROUP_H

#include "core/other_hosts.h"
#include "core/topology.h"

enum { GROUP_NAME_BYTES = 48 };
#define FIRST_GROUP_NAME "world"

struct covey_group {
    int rank, size;
    family *family;
    call_log *log;        /* this rank's */
    engine *collectives;  /* made on first use */
    engine *messages;     /* tagged messages or a mailbox; likewise */
    pipe_writer *writers; /* by lane and rank; each opened on first use */
    pipe_reader *readers;
    const char **fold_inputs; /* room for one per rank */
    char *scratch;
    size_t scratch_bytes;
    double deadline;
    topology topology;
    int *job_ranks; /* by rank: what messages call it, which is its rank in the job's first group */
    int *first_ranks; /* by rank: its rank in the family's first group */
    int *seats;       /* by place on this host */
    mesh mesh;
    struct remote *remote; /* NULL on one host */
    engine *attached;      /* closed when the group is freed, latest first */
    covey_group *next_in_family;
    uint64_t id; /* the same on all members, and on no other group that one of them is in */
    char name[GROUP_NAME_BYTES];
    unsigned splits;
    bool left;
    bool is_part; /* it belongs to a family_part, not to the program */
};

/* Arrays are by rank. NULL ranks and seats equal the ranks; NULL host keys mean one host. */
typedef struct membership {
    int rank, size;
    const int *job_ranks, *first_ranks, *seats, *host_keys;
    bool fails_alone; /* the caller tells the peers if this rank cannot join */
    uint64_t id;
    const char *name; /* NULL for a first group */
} membership;

/* Joins the mesh at `place`. Not collective. On failure the family fails, since peers would wait.
 */
covey_status group_create(family *owner, const membership *members, uint64_t place,
                          covey_group **created);

/* The same in what family_create has returned, which it takes over, also on failure. */
covey_status group_create_first(family *kin, const membership *members, uint64_t place,
                                covey_group **group);

/* Tells the peers that this rank makes no more calls, and compares the calls made. Acts once. */
void group_leave(covey_group *group);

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

static inline const level *group_hosts(const covey_group *group) {
    return topology_hosts(&group->topology);
}

static inline bool group_is_local(const covey_group *group, int peer) {
    return group_hosts(group)->domain_of[peer] == group_hosts(group)->domain_of[group->rank];
}

/* The ranks of this host, of which there are mesh.size. */
static inline const int *group_neighbours(const covey_group *group) {
    return level_ranks(group_hosts(group), group_hosts(group)->domain_of[group->rank]);
}

/* For a rank of this host. */
static inline mesh_member *group_neighbour(const covey_group *group, int peer) {
    return &group->mesh.header->members[group_hosts(group)->index_of[peer]];
}

void group_attach(engine *added);
void group_detach(engine *removed);

/* Aligned to 64 bytes and valid until the next call. On failure the family fails and it is NULL. */
char *group_scratch(covey_group *group, size_t bytes);

#endif
