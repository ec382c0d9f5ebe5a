/* Every threshold that chooses between ways of doing the same thing. None changes a result. */
#ifndef COVEY_COMM_TUNING_H
#define COVEY_COMM_TUNING_H

/* Waiting. */
enum {
    SPIN_STEPS = 512, /* some tens of microseconds, if each rank has a core */
    QUICK_YIELDS = 8  /* if not: yields before the first look at the clock */
};
#define YIELD_SECONDS 2e-3
#define FIRST_NAP_SECONDS 1e-3
#define INSPECTION_SECONDS 0.1

/* Moving data. */
enum {
    SMALLEST_FRAGMENT = 8 << 10,
    LARGEST_FRAGMENT = 64 << 10,
    LOCAL_STEP_BYTES = 256 << 10, /* between looks at the other flows */
    LEND_BYTES = 4 << 20,         /* from here, peers read a buffer in place */
    PULL_BYTES = 16 << 20,        /* from here, the kernel copies between processes */
    STREAM_BYTES = 16 << 20       /* from here, a call's output bypasses the cache */
};

/* Allreduce. */
enum {
    FLAT_RANKS = 8,       /* up to here every rank may fold all inputs itself, */
    FLAT_BYTES = 8 << 10, /* if they are no larger than this */
    SMALLEST_SLICE = 8 << 10,
    WINDOW_BYTES = 256 << 10 /* between hosts: of each slice at a time */
};

#endif
