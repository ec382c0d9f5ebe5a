/* A small call is over in the time of one cache-line transfer, so its path is laid out by hand.
 *
 * While a store to a peer's line is under way, later stores queue behind it, and a load that cannot
 * be forwarded from one of them waits for the whole queue. Copying a struct that was just written
 * field by field is such a load. So this path passes no struct through memory: it is inlined whole
 * (HOT_PATH, HOT_INLINE) up to the functions that small calls do not reach (SLOW_PATH). */
#ifndef COVEY_OS_HOT_H
#define COVEY_OS_HOT_H

#define HOT_PATH __attribute__((flatten))
#define HOT_INLINE __attribute__((always_inline)) static inline
#define SLOW_PATH __attribute__((noinline))

#endif
