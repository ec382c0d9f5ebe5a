/* One rank's events, and the writing of all ranks' as one file in the Trace Event format.
 * It knows nothing of groups, so the drop-in uses it too, over MPI. */
#ifndef COVEY_TIMING_TIMELINE_H
#define COVEY_TIMING_TIMELINE_H

#include <covey/status.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define TIMELINE_VARIABLE "COVEY_TRACE"

/* Each has room of its own, so a flood of calls does not crowd out the phases. */
typedef enum event_class { EVENT_PHASE, EVENT_CALL, EVENT_CLASSES } event_class;
enum { TIMELINE_MOST_EVENTS = 100000 };

typedef struct timeline_event {
    const char *name;    /* must last until the timeline is saved */
    uint64_t begin, end; /* in the timeline's ticks; an end of 0 is the end of the timeline */
    uint64_t bytes, waiting;
    int thread;
    int passed_on; /* to MPI, so bytes and waiting are unknown */
} timeline_event;

typedef struct timeline_moment {
    uint64_t ticks;
    double seconds;
} timeline_moment;

typedef struct timeline {
    uint64_t (*clock)(void);
    timeline_moment first;
    char *path; /* absolute; only on the rank that writes */
    _Atomic uint64_t offered[EVENT_CLASSES];
    timeline_event events[EVENT_CLASSES][TIMELINE_MOST_EVENTS];
} timeline;

/* How ranks reach rank 0. A receive gives the message's length in *bytes, which held its room. */
typedef struct timeline_link {
    int rank, size;
    void *context;
    covey_status (*send)(void *context, int peer, const void *data, size_t bytes);
    covey_status (*receive)(void *context, int peer, void *data, size_t *bytes);
} timeline_link;

/* The file that the environment asks for, or NULL. */
const char *timeline_wanted(void);

/* Rank 0 gives the path, and learns now if it cannot write there. The others give NULL. */
covey_status timeline_create(uint64_t (*clock)(void), const char *path, timeline **created);
void timeline_destroy(timeline *self);

/* Returns the stored event, or NULL if it was only counted. Threads may add at the same time. */
timeline_event *timeline_add(timeline *self, event_class class, timeline_event event);

/* Collective. Only rank 0 hears of a fault of the file, which leaves no other rank waiting. */
covey_status timeline_save(const timeline *self, const timeline_link *link);

/* The same for ranks whose timelines all lie in this process. */
covey_status timeline_save_all(timeline *const *ranks, int size);

#endif
