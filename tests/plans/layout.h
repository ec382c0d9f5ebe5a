#ifndef COVEY_TESTS_PLANS_LAYOUT_H
#define COVEY_TESTS_PLANS_LAYOUT_H

#include "launch/host_layout.h"
#include "plans/job.h"
#include "processes/relaunch.h"
#include <stdlib.h>

#define CHECKED_CALLS ((CALLS(ALLMERGE) - CALLS(BARRIER)) | CALLS(ALLMERGE) | CALLS(EXCHANGE))

/* From the text that COVEY_HOSTS takes. */
static inline covey_status layout_topology(const char *layout, topology *made) {
    int size = layout_ranks(layout);
    if (size < 1) return FAULT("'%s' is no layout", layout);
    int *keys = zeroed((size_t)size, sizeof *keys);
    for (int rank = 0; rank < size; rank++) keys[rank] = host_layout_host(layout, rank, size);
    covey_status status =
        keys[0] < 0 ? FAULT("'%s' is no layout", layout) : topology_init(made, keys, size, FAN_IN);
    free(keys);
    return status;
}

#endif
