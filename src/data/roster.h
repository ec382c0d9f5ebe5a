/* Names, numbered in order of first sight. Start from {0}. */
#ifndef COVEY_DATA_ROSTER_H
#define COVEY_DATA_ROSTER_H

#include <covey/status.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct roster {
    size_t count;
    char *text;
    size_t *offsets; /* into `text` */
    size_t bytes, text_room, offset_room;
    struct roster_slot *slots;
    size_t slot_count; /* a power of two */
} roster;

/* Gives the name's number, adding it if it is new. */
covey_status roster_add(roster *names, const char *name, size_t length, uint32_t *number);
/* Starts to fetch the name's slot, for a look-up soon after. */
void roster_expect(const roster *names, const char *name, size_t length);

bool roster_find_bytes(const roster *names, const char *name, size_t length, uint32_t *number);
bool roster_find(const roster *names, const char *name, uint32_t *number);
void roster_free(roster *names);

static inline const char *roster_name(const roster *names, size_t number) {
    return names->text + names->offsets[number];
}

/* roster_add, of the name's plain_spelling. */
covey_status roster_add_plain(roster *names, const char *name, size_t length, uint32_t *number);

#endif
