/* Which ranks of an MPI job can share memory. */
#ifndef COVEY_LAUNCH_HOST_LAYOUT_H
#define COVEY_LAUNCH_HOST_LAYOUT_H

#include <covey/status.h>
#include <stdint.h>

typedef struct whereabouts {
    uint64_t machine; /* equal for ranks that compete for the same cores */
    uint64_t host;    /* equal for ranks that can join each other */
} whereabouts;

/* COVEY_HOSTS divides a machine into pretend hosts, by the launcher's ranks: "3+1" gives the hosts'
 * sizes, "8x2" is eight hosts of two, and "0,1,0,1" gives each rank's host. */
covey_status host_layout_locate(int rank, int size, whereabouts *found);

/* A rank's host in such a layout, or -1 unless that holds exactly `size` ranks. */
int host_layout_host(const char *layout, int rank, int size);

#endif
