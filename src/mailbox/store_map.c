#include "mailbox/store_map.h"

#include <stdlib.h>
#include <string.h>

/* The process's maps in an arena. The lock is held across a fork. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static store_map *shared_maps;
static bool watches_forks;

/* Before the fork, since afterwards the parent may give an entry back at any moment. */
static void copy_held_mail(void) {
    pthread_mutex_lock(&lock);
    for (store_map *each = shared_maps; each; each = each->next) {
        void *copy = NULL;
        each->copy = arena_map(ARENA_PRIVATE, 0, STORE_BYTES, &copy) == COVEY_OK ? copy : NULL;
        for (int i = 0; each->copy && i < STORE_ENTRIES; i++) {
            size_t start = each->held[i].start, bytes = each->held[i].bytes;
            if (start + bytes <= STORE_BYTES) /* another thread may be changing the two */
                memcpy(each->copy + start, (const char *)each->head + start, bytes);
        }
    }
}

static void drop_copies(void) {
    for (store_map *each = shared_maps; each; each = each->next)
        if (each->copy) arena_unmap(each->copy, STORE_BYTES);
    pthread_mutex_unlock(&lock);
}

static void take_copies(void) {
    for (store_map *each = shared_maps; each; each = each->next)
        arena_replace(each->head, each->copy, STORE_BYTES);
    pthread_mutex_unlock(&lock);
}

static void watch_forks(void) {
    watches_forks = pthread_atfork(copy_held_mail, drop_copies, take_copies) == 0;
}

store_map *store_map_open(const node *owner, uint64_t place) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    bool in_arena = owner->file != ARENA_PRIVATE;
    void *memory = in_arena ? NULL : (void *)(uintptr_t)place;
    store_map *self = watches_forks ? malloc(sizeof *self) : NULL;
    if (!self || (!memory && arena_map(owner->file, place, STORE_BYTES, &memory) != COVEY_OK)) {
        free(self);
        return NULL;
    }
    *self = (store_map){.head = memory, .in_arena = in_arena, .references = 1};
    self->head->users++;
    if (in_arena) {
        pthread_mutex_lock(&lock);
        self->next = shared_maps;
        shared_maps = self;
        pthread_mutex_unlock(&lock);
    }
    return self;
}

void store_map_release(store_map *self) {
    if (!self || --self->references > 0) return;
    if (self->in_arena) {
        pthread_mutex_lock(&lock);
        store_map **link = &shared_maps;
        while (*link != self) link = &(*link)->next;
        *link = self->next;
        pthread_mutex_unlock(&lock);
    }
    bool last = --self->head->users == 0;
    if (last && self->in_arena) arena_discard_mapped(self->head, STORE_BYTES);
    if (last || self->in_arena) arena_unmap(self->head, STORE_BYTES);
    free(self);
}
