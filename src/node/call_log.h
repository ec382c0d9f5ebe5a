/* A rank's recent collective calls, where its peers can look them up.
 *
 * `history` is a hash of a call and of all calls before it. It stamps every fragment, so two ranks
 * that ever differed notice the next time one reads the other. The log then tells where they
 * parted. Only its owner touches it while all goes well, so writing costs no transfer. */
#ifndef COVEY_NODE_CALL_LOG_H
#define COVEY_NODE_CALL_LOG_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { CALL_LOG_ENTRIES = 256, CALL_WORDS = 3 };

typedef struct call_record {
    uint64_t history;
    uint64_t words[CALL_WORDS];
} call_record;

typedef struct call_log {
    _Atomic uint64_t calls;    /* begun so far; call n, from 1, is entry n % CALL_LOG_ENTRIES */
    _Atomic uint64_t finished; /* this call and all before it are over at this rank */
    _Alignas(32) _Atomic uint64_t entries[CALL_LOG_ENTRIES][1 + CALL_WORDS];
} call_log;

static inline uint64_t call_mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

static inline uint64_t call_log_count(const call_log *log) {
    return atomic_load_explicit(&log->calls, memory_order_acquire);
}

static inline uint64_t call_log_finished(const call_log *log) {
    return atomic_load_explicit(&log->finished, memory_order_acquire);
}

static inline void call_log_finish(call_log *log, uint64_t number) {
    atomic_store_explicit(&log->finished, number, memory_order_release);
}

/* Returns the call's number. */
static inline uint64_t call_log_append(call_log *log, const call_record *record) {
    uint64_t number = atomic_load_explicit(&log->calls, memory_order_relaxed) + 1;
    _Atomic uint64_t *entry = log->entries[number % CALL_LOG_ENTRIES];
    atomic_store_explicit(&entry[0], record->history, memory_order_release);
    atomic_store_explicit(&entry[1], record->words[0], memory_order_release);
    atomic_store_explicit(&entry[2], record->words[1], memory_order_release);
    atomic_store_explicit(&entry[3], record->words[2], memory_order_release);
    atomic_store_explicit(&log->calls, number, memory_order_release);
    return number;
}

/* Reads a call that has begun. False if its entry has been, or is being, used again: whoever sees
 * a word of a newer call also sees the count that came before it. */
static inline bool call_log_read(const call_log *log, uint64_t number, call_record *record) {
    const _Atomic uint64_t *entry = log->entries[number % CALL_LOG_ENTRIES];
    record->history = atomic_load_explicit(&entry[0], memory_order_acquire);
    for (int i = 0; i < CALL_WORDS; i++)
        record->words[i] = atomic_load_explicit(&entry[1 + i], memory_order_acquire);
    return call_log_count(log) - number < CALL_LOG_ENTRIES - 1;
}

#endif
