/* Every threshold that chooses between ways of doing the same thing. None changes a result. */
#ifndef COVEY_CORE_TUNING_H
#define COVEY_CORE_TUNING_H

/* Waiting. */
enum {
    SPIN_STEPS = 512,         /* some tens of microseconds, if each rank has a core */
    CROWDED_SPIN_STEPS = 128, /* if not: about as long as a switch to another rank and back */
    QUICK_YIELDS = 8          /* yields before the first look at the clock */
};
#define YIELD_SECONDS 2e-3
#define COSTLY_YIELD_SECONDS 1e-3
#define FIRST_NAP_SECONDS 1e-3
#define TIMER_SLACK_SECONDS 50e-6 /* what Linux adds to a sleep by default */
#define INSPECTION_SECONDS 0.1

/* Moving data. */
enum {
    SMALLEST_FRAGMENT = 16 << 10, /* no smaller message is cut up */
    LARGEST_FRAGMENT = 128 << 10,
    /* From here, peers read a buffer in place. Below, it is still in the owner's cache, and taking
     * its lines away costs more than staging them. */
    LEND_BYTES = 32 << 20,
    STREAM_BYTES = 32 << 20 /* from here, a call's output bypasses the cache */
};

/* The mailbox. */
enum {
    STORED_MAIL_BYTES = 64 << 10, /* from here, receivers read mail in the sender's store, */
    STORE_AFTER_BYTES = 32 << 20, /* once it has sent this much of such mail */
    STORE_AFTER_MESSAGES = 16     /* and this many messages more */
};

/* Allreduce. */
enum {
    FLAT_RANKS = 8,             /* up to here every rank may fold all inputs itself, */
    FLAT_BYTES = 8 << 10,       /* if they are no larger than this */
    USER_FLAT_BYTES = 32 << 10, /* from here two ranks share the work of a user's operator */
    SMALLEST_SLICE = 16 << 10,
    WINDOW_BYTES = 256 << 10 /* between hosts: of each slice at a time */
};

#endif
