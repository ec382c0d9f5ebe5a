/* How hosts all come to have each other's data, in few rounds and with each link crossed once. In a
 * round every host has that of `gap` hosts, and gets as much again from each of some others. */
#ifndef COVEY_COLL_DISSEMINATION_H
#define COVEY_COLL_DISSEMINATION_H

#include <stdbool.h>

/* A message, with the data of `count` hosts from `first` on, which may wrap round. */
typedef struct parcel {
    int peer, first, count;
} parcel;

/* Of the round's messages, numbered from 1 to below the radix. Its count is 0 or less if there is
 * none. A power of two of hosts keeps to aligned runs, which do not wrap. */
static inline parcel dissemination_parcel(int hosts, int host, int gap, int which, bool sends) {
    int distance = which * gap, count = hosts - distance < gap ? hosts - distance : gap;
    if ((hosts & (hosts - 1)) == 0)
        return (parcel){host ^ distance, (sends ? host : host ^ distance) & -gap, count};
    int peer = (host + (sends ? hosts - distance % hosts : distance)) % hosts;
    return (parcel){peer, sends ? host : peer, count};
}

#endif
