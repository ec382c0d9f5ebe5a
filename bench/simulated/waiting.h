/* A rank that would spin, yield or sleep blocks in the simulator until there is news for it. So it
 * pays no more for waiting than a blocked MPI call does. */
#ifndef COVEY_SIMULATED_WAITING_H
#define COVEY_SIMULATED_WAITING_H

#include <stdbool.h>

struct transport;

enum { LARGEST_TAG = 32767 }; /* that the transport may use */

/* Each rank calls this first. */
void waiting_begin(int ranks, struct transport *watched, bool has_neighbours);

/* Returns once a transfer has ended or a neighbour has told of news, since the last return. */
void await_news(void);

/* Takes no simulated time. */
void tell_of_news(int rank);

/* SimGrid numbers its actors from 1, in rank order. */
int own_rank(void);

#endif
