#include "data/roster.h"

#include "data/memory.h"
#include "data/names.h"
#include "data/spelling.h"

#include <string.h>

enum { SHORT_NAME = 24, FIRST_SLOTS = 256, CACHED_SLOTS = 16384 };

/* A slot holds its name's start, so that most look-ups touch one cache line. */
typedef struct roster_slot {
    uint32_t hash, number_plus_one;
    uint64_t start[SHORT_NAME / 8];
} roster_slot;

/* Up to eight bytes, with no branch on each and no read past them. Two texts of one length give
 * the same word only if they are the same. */
static uint64_t word_of(const char *text, size_t length) {
    uint32_t first, last;
    if (!length) return 0;
    if (length < sizeof first)
        return (uint8_t)text[0] | (uint8_t)text[length / 2] << 8 | (uint8_t)text[length - 1] << 16;
    memcpy(&first, text, sizeof first);
    memcpy(&last, text + smaller(length, 8) - sizeof last, sizeof last);
    return (uint64_t)last << 32 | first;
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

static inline roster_slot slot_for(const char *name, size_t length) {
    roster_slot slot = {0};
    uint64_t hash = 0;
    for (size_t at = 0; at < length; at += 8) {
        uint64_t word = word_of(name + at, length - at);
        if (at < SHORT_NAME) slot.start[at / 8] = word;
        hash = mix(hash, word);
    }
    /* Short names with the same words differ in length, and so in their hashes. A long name gets a
     * last word that no text gives. */
    slot.hash = (uint32_t)(mix(hash, 0) + length);
    if (length > SHORT_NAME) slot.start[2] = 1ULL << 63;
    return slot;
}

/* The name's slot, or the empty one where it belongs. */
static inline roster_slot *probe(const roster *names, const roster_slot *wanted, const char *name,
                                 size_t length) {
    for (size_t at = wanted->hash;; at++) {
        roster_slot *slot = &names->slots[at & (names->slot_count - 1)];
        if (!slot->number_plus_one) return slot;
        if (slot->hash != wanted->hash || slot->start[0] != wanted->start[0] ||
            slot->start[1] != wanted->start[1] || slot->start[2] != wanted->start[2])
            continue;
        if (length <= SHORT_NAME) return slot;
        const char *whole = roster_name(names, slot->number_plus_one - 1);
        if (!strncmp(whole, name, length) && !whole[length]) return slot;
    }
}

static covey_status grow_slots(roster *names) {
    size_t count = names->slot_count ? 2 * names->slot_count : FIRST_SLOTS;
    roster_slot *slots;
    COVEY_TRY(array_alloc(&slots, count, sizeof *slots));
    for (size_t i = 0; i < names->slot_count; i++) {
        if (!names->slots[i].number_plus_one) continue;
        size_t at = names->slots[i].hash;
        while (slots[at & (count - 1)].number_plus_one) at++;
        slots[at & (count - 1)] = names->slots[i];
    }
    array_free(names->slots);
    names->slots = slots;
    names->slot_count = count;
    return COVEY_OK;
}

covey_status roster_add(roster *names, const char *name, size_t length, uint32_t *number) {
    if (2 * names->count >= names->slot_count) COVEY_TRY(grow_slots(names));
    roster_slot wanted = slot_for(name, length), *slot = probe(names, &wanted, name, length);
    if (!slot->number_plus_one) {
        COVEY_TRY(grow_array(&names->text, &names->text_room, names->bytes + length + 1, 1));
        COVEY_TRY(grow_array(&names->offsets, &names->offset_room, names->count + 1,
                             sizeof *names->offsets));
        memcpy(names->text + names->bytes, name, length);
        names->text[names->bytes + length] = 0;
        names->offsets[names->count++] = names->bytes;
        names->bytes += length + 1;
        *slot = wanted;
        slot->number_plus_one = (uint32_t)names->count;
    }
    *number = slot->number_plus_one - 1;
    return COVEY_OK;
}

void roster_expect(const roster *names, const char *name, size_t length) {
    if (names->slot_count > CACHED_SLOTS)
        __builtin_prefetch(&names->slots[slot_for(name, length).hash & (names->slot_count - 1)]);
}

bool roster_find_bytes(const roster *names, const char *name, size_t length, uint32_t *number) {
    if (!names->count) return false;
    roster_slot wanted = slot_for(name, length);
    uint32_t found = probe(names, &wanted, name, length)->number_plus_one;
    *number = found - 1;
    return found;
}

bool roster_find(const roster *names, const char *name, uint32_t *number) {
    return roster_find_bytes(names, name, strlen(name), number);
}

void roster_free(roster *names) {
    free(names->text);
    free(names->offsets);
    array_free(names->slots);
    *names = (roster){0};
}

covey_status roster_add_plain(roster *names, const char *name, size_t length, uint32_t *number) {
    char *plain = plain_spelling(name, length);
    covey_status status = plain ? roster_add(names, plain, strlen(plain), number) : out_of_memory();
    free(plain);
    return status;
}
