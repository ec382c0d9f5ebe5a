/* An exchange's steps. The task's blocks count the entries for each rank, as if they were packed.
 * A step's part is its place among the blocks that are not empty, on its own side. */
#ifndef COVEY_COLL_ALGORITHMS_EXCHANGE_H
#define COVEY_COLL_ALGORITHMS_EXCHANGE_H

/* The part of a move that, before anything is stored in place, sets aside what has yet to be sent.
 */
enum { EXCHANGE_SET_ASIDE = -1 };

#endif
