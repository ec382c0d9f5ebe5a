/* A merge's values climb a binomial tree, a distance at a time, and rank 0 then spreads the result.
 */
#ifndef COVEY_COLL_ALGORITHMS_MERGE_H
#define COVEY_COLL_ALGORITHMS_MERGE_H

enum { MERGE_SPREAD = 0 }; /* in place of a distance */

typedef enum merge_role { MERGE_IDLES, MERGE_SENDS, MERGE_RECEIVES } merge_role;

/* At a distance, which is a power of two, its odd multiples send to the multiple below. */
static inline merge_role merge_role_of(int rank, int size, int distance) {
    if (distance == MERGE_SPREAD) return rank == 0 ? MERGE_SENDS : MERGE_RECEIVES;
    if (rank % distance) return MERGE_IDLES;
    return rank & distance ? MERGE_SENDS : rank + distance < size ? MERGE_RECEIVES : MERGE_IDLES;
}

#endif
