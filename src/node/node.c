#include "node/node.h"

#include "node/memory_sum.h"
#include "node/places.h"
#include "node/seats.h"
#include "os/cgroup.h"
#include "os/process.h"
#include <covey/system.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What a peer finds at `beacon`. */
static const uint64_t beacon_value = 0x636f766579212121;

static void take_seat(node *self, roster *shared, int file, int index, int seats) {
    *self = (node){.roster = shared, .file = file, .seat = index, .seats = seats, .references = 1};
    self->process = getpid();
    self->spare_failure = index;
    pthread_mutex_init(&self->failing, NULL);
    atomic_store(&shared->seats[index].beacon, (uintptr_t)&beacon_value);
    atomic_store(&shared->seats[index].state, SEAT_TAKEN);
}

covey_status node_create_threads(int seats, node **nodes) {
    int made = 0;
    while (made < seats && (nodes[made] = malloc(sizeof(node)))) made++;
    void *shared = NULL;
    covey_status status = made < seats ? error_no_memory()
                                       : arena_map(ARENA_PRIVATE, 0, roster_bytes(seats), &shared);
    if (status != COVEY_OK) {
        while (made > 0) free(nodes[--made]);
        return status;
    }
    pthread_mutex_init(&((roster *)shared)->private_lock, NULL);
    bool crowded = seats > 1 && seats > covey_usable_cores();
    for (int i = 0; i < seats; i++) {
        take_seat(nodes[i], shared, ARENA_PRIVATE, i, seats);
        nodes[i]->crowded = crowded;
        heap_init(&nodes[i]->heap, ARENA_PRIVATE, i, seats, 0, 0);
    }
    return COVEY_OK;
}

static covey_status attach(node *self, int file, int index, int seats, bool traced) {
    uint64_t size = 0;
    void *shared = NULL;
    COVEY_TRY(arena_size(file, &size));
    if (size / 2 < roster_bytes(seats))
        return covey_set_error(COVEY_ERR_SYSTEM, "the file size limit (ulimit -f) is too low");
    COVEY_TRY(process_claim(file, index));
    COVEY_TRY(arena_map(file, 0, roster_bytes(seats), &shared));

    core_set allowed = cores_allowed();
    for (int i = 0; i < CORE_WORDS; i++)
        if (allowed.words[i]) atomic_fetch_or(&((roster *)shared)->cores[i], allowed.words[i]);
    if (index == 0) atomic_store(&((roster *)shared)->traced, traced);
    take_seat(self, shared, file, index, seats);
    self->crowded = true; /* until all have brought their cores */
    self->place_limit = arena_round(size / 2);
    heap_init(&self->heap, file, index, seats, self->place_limit, size);
    return COVEY_OK;
}

covey_status node_attach(int file, int index, int seats, bool traced, node **attached) {
    node *self = malloc(sizeof *self);
    covey_status status = self ? attach(self, file, index, seats, traced) : error_no_memory();
    if (status == COVEY_OK) {
        *attached = self;
    } else {
        free(self);
        close(file);
    }
    return status;
}

bool node_is_inherited(const node *self) { return self->process != getpid(); }

static bool can_pull_from(const node *self, int index) {
    pid_t pid;
    uint64_t found = 0;
    return process_holds(self->file, index, &pid) && pid &&
           process_read(pid, &found, atomic_load(&self->roster->seats[index].beacon),
                        sizeof found) &&
           found == beacon_value;
}

void node_settle(node *self) {
    core_set all;
    for (int i = 0; i < CORE_WORDS; i++) all.words[i] = atomic_load(&self->roster->cores[i]);
    self->crowded = self->seats > cores_count(&all) || self->seats > cgroup_limit(CGROUP_CPU);

    const char *wish = getenv("COVEY_KERNEL_COPIES");
    bool can_pull = !wish || strcmp(wish, "0") != 0;
    for (int i = 0; i < self->seats && can_pull; i++)
        can_pull = i == self->seat || can_pull_from(self, i);
    atomic_store(&self->roster->seats[self->seat].can_pull, can_pull);
}

node *node_retain(node *self) {
    atomic_fetch_add(&self->references, 1);
    return self;
}

void node_release(node *self) {
    if (atomic_fetch_sub(&self->references, 1) > 1) return;
    memory_sum_leave(self->roster);
    heap_destroy(&self->heap);
    bool last = seat_vacate(self);
    if (last) places_close_rest(self->roster);
    if (self->file != ARENA_PRIVATE || last) arena_unmap(self->roster, roster_bytes(self->seats));
    if (self->file != ARENA_PRIVATE) close(self->file);
    free(self);
}
