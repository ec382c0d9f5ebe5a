/* The shared memory of one group on one host: a pipe for each ordered pair of members in each lane,
 * a pipe from each member to all the others, and each member's call log. */
#ifndef COVEY_NODE_MESH_H
#define COVEY_NODE_MESH_H

#include "node/call_log.h"
#include "node/pipe.h"
#include "node/wait_board.h"

/* Lanes keep kinds of traffic from blocking each other. */
typedef enum lane {
    LANE_COLLECTIVE,
    LANE_MESSAGE,
    LANE_BULK,
    MESH_LANES,
    LANE_SPREAD = MESH_LANES, /* data for everyone: within a host, the pipe to all */
    LANES
} lane;

typedef struct mesh_member {
    APART _Atomic bool left;
    _Atomic bool knocked;   /* a sender of tagged messages is stuck on this member */
    APART _Atomic int core; /* where it last waited, if ranks outnumber cores */
    APART wait_board wait;  /* used in a family's first group */
    APART call_log log;
} mesh_member;

typedef struct mesh_header {
    APART _Atomic int closed;
    mesh_member members[];
} mesh_header;

typedef struct mesh {
    node *node;
    mesh_header *header;
    uint64_t place;
    int index, size;  /* among the members on this host */
    const int *seats; /* of each member; must outlive the mesh */
} mesh;

size_t mesh_bytes(int size);

covey_status mesh_open(mesh *self, node *owner, uint64_t place, const int *seats, int size,
                       int index);

/* Tells the members that this one makes no more calls. What it has posted can still be read. */
void mesh_leave(mesh *self);
void mesh_close(mesh *self);

/* In LANE_SPREAD, `to` is ignored. */
void mesh_open_writer(const mesh *self, lane which, int to, pipe_writer *writer);
void mesh_open_reader(const mesh *self, lane which, int from, pipe_reader *reader);

#endif
