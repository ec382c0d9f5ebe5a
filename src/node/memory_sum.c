#include "node/memory_sum.h"

#include <covey/embed.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static roster *joined;
static size_t need;

/* The need in the roster is the parent's. */
static void start_child(void) {
    joined = NULL;
    pthread_mutex_init(&lock, NULL);
}

__attribute__((constructor)) static void prepare_for_forks(void) {
    pthread_atfork(NULL, NULL, start_child);
}

static void move_need(roster *to) {
    if (joined == to) return;
    if (joined) {
        joined->memory_need -= need;
        joined->memory_users--;
    }
    if ((joined = to)) {
        joined->memory_need += need;
        joined->memory_users++;
    }
}

void memory_sum_join(roster *shared) {
    pthread_mutex_lock(&lock);
    move_need(shared);
    pthread_mutex_unlock(&lock);
}

void memory_sum_leave(const roster *shared) {
    pthread_mutex_lock(&lock);
    if (joined == shared) move_need(NULL);
    pthread_mutex_unlock(&lock);
}

/* The others may go on without this process. */
__attribute__((destructor)) static void leave_at_exit(void) { memory_sum_join(NULL); }

covey_memory_sum covey_memory_sum_set(size_t bytes) {
    covey_memory_sum sum = {bytes, 1};
    pthread_mutex_lock(&lock);
    const size_t change = bytes - need; /* a fall wraps around */
    need = bytes;
    if (joined) {
        sum.bytes = atomic_fetch_add(&joined->memory_need, change) + change;
        sum.processes = atomic_load(&joined->memory_users);
    }
    pthread_mutex_unlock(&lock);
    return sum;
}
