/* Every threshold that chooses between ways of doing the same thing. None changes a result. */
#ifndef COVEY_CORE_TUNING_H
#define COVEY_CORE_TUNING_H

/* Waiting. */
enum {
    SPIN_STEPS = 512,         /* some tens of microseconds, if each rank has a core */
    ROOM_LOOKS = 8,           /* at the receipts of a full pipe, */
    ROOM_LOOK_STEPS = 64,     /* with so many pauses between them */
    CROWDED_SPIN_STEPS = 128, /* if not: about as long as a switch to another rank and back */
    LOCAL_STEPS_PER_POLL = 64,
    QUICK_YIELDS = 8 /* yields before the first look at the clock */
};
#define YIELD_SECONDS 2e-3
#define COSTLY_YIELD_SECONDS 1e-3
#define RUNG_SECONDS 50e-6 /* of yields after a socket has ended a nap */
#define FIRST_NAP_SECONDS 1e-3
#define TIMER_SLACK_SECONDS 50e-6 /* what Linux adds to a sleep by default */
#define INSPECTION_SECONDS 0.1
#define FIRST_SEARCH_SECONDS 0.15 /* for a deadlock */
#define LONGEST_SEARCH_PAUSE_SECONDS 8.0
enum {
    GLANCE_MOVES = 16,     /* a busy rank counts ticks after this many moves, */
    GLANCE_TICKS = 1 << 20 /* and reads the clock after this many ticks */
};

/* Moving data. */
enum {
    SMALLEST_FRAGMENT = 16 << 10, /* no smaller message is cut up */
    LARGEST_FRAGMENT = 128 << 10,
    /* From here, peers read a buffer in place. Below, it is still in the owner's cache, and taking
     * its lines away costs more than staging them. */
    LEND_BYTES = 32 << 20,
    STREAM_BYTES = 32 << 20 /* from here, a call's output bypasses the cache */
};

/* Between hosts. */
enum {
    PACKET_BODY_BYTES = 63 << 10, /* with its header, within what Open MPI's TCP sends at once */
    WIRE_BYTES = 2 * PACKET_BODY_BYTES + 1, /* from here, a flow goes by wire */
    EAGER_WIRE_BYTES = 512 << 10,           /* up to here, in pieces of a packet's size */
    SMALLEST_PIECE = 256 << 10,
    LARGEST_PIECE = 2 << 20, /* but for pieces that cross others, which need no room of a wire's */
    CROSSING_PIECE = 64 << 20,
    SMALLEST_WINDOW = 2 << 20, /* of a rank's wires together, in each direction */
    LARGEST_WINDOW = 16 << 20
};

/* The mailbox. */
enum {
    STORED_MAIL_BYTES = 64 << 10, /* from here, receivers read mail in the sender's store, */
    STORE_AFTER_BYTES = 32 << 20, /* once it has sent this much of such mail */
    STORE_AFTER_MESSAGES = 16     /* and this many messages more */
};

/* Collectives. */
enum {
    FAN_IN = 8,                      /* parts of a domain within a host */
    FLAT_RANKS = 8,                  /* up to here every rank may fold all inputs itself, */
    FLAT_BYTES = 8 << 10,            /* if they are no larger than this */
    USER_FLAT_BYTES = 32 << 10,      /* from here two ranks share the work of a user's operator */
    FEW_HOSTS = 8,                   /* up to here each may send to every other */
    PAIR_DOUBLING_BYTES = 512 << 10, /* up to here two hosts swap whole vectors */
    SMALL_BLOCK_BYTES = 2 << 10,     /* up to here blocks are gathered into fewer messages */
    MOST_HUB_HOSTS = 512,            /* above this the tiniest blocks go in the fewest messages */
    SMALLEST_SLICE = 16 << 10,
    WINDOW_BYTES = 4 << 20, /* of partial results at a time, where a plan has windows */
    WORK_WINDOWS = 4        /* the most working memory that a plan may have */
};

#endif
