/* Charges a message through a host's pipes what SimGrid charges for an MPI message within a host.
 */
#ifndef COVEY_SIMULATED_SHARED_MEMORY_H
#define COVEY_SIMULATED_SHARED_MEMORY_H

typedef struct message_costs {
    double overhead; /* in seconds, at each end */
    double bytes_per_second;
} message_costs;

void shared_memory_begin(int ranks, message_costs within_host);

#endif
