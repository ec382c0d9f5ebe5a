/* Where a rank whose wait has grown long shows whom it waits for. One rank writes; any may read. */
#ifndef COVEY_NODE_WAIT_BOARD_H
#define COVEY_NODE_WAIT_BOARD_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Each bit stands for one rank or, in a larger family, for an equal run of ranks. */
enum { RANK_SET_BITS = 1024 };
typedef struct rank_set {
    uint64_t words[RANK_SET_BITS / 64];
} rank_set;

/* Ranks are those of the family's first group. */
typedef struct wait_note {
    rank_set awaited;        /* nothing moves at this rank until one of these acts */
    int next, next_job_rank; /* the one of them that `activity` waits for */
    bool among_others;
    char activity[247]; /* such as "call 7, barrier on group world" */
} wait_note;

/* In place of a note's serial number. */
#define WAIT_NONE UINT64_C(0)
#define WAIT_GONE UINT64_MAX /* the rank has left all of the family's groups */

typedef struct wait_report {
    uint64_t serial; /* a note keeps its number only while nothing moves */
    uint64_t looks;  /* how often the rank has made sure of that */
    double since;    /* when the note went up */
    wait_note note;
} wait_report;

enum { WAIT_NOTE_WORDS = sizeof(wait_note) / sizeof(uint64_t) };

typedef struct wait_board {
    _Atomic uint64_t serial, looks;
    _Atomic double since;
    _Atomic double began; /* when the wait did, which may be before this note; 0 outside one */
    _Atomic uint64_t note[WAIT_NOTE_WORDS];
} wait_board;

static inline void wait_board_write(wait_board *self, const wait_report *report) {
    uint64_t words[WAIT_NOTE_WORDS];
    memcpy(words, &report->note, sizeof words);
    self->serial = WAIT_NONE;
    for (int i = 0; i < WAIT_NOTE_WORDS; i++)
        atomic_store_explicit(&self->note[i], words[i], memory_order_release);
    self->since = report->since;
    self->serial = report->serial;
}

/* A note that changes meanwhile reads as none. */
static inline void wait_board_read(const wait_board *self, wait_report *report) {
    uint64_t words[WAIT_NOTE_WORDS];
    report->serial = self->serial;
    report->looks = self->looks;
    report->since = self->since;
    for (int i = 0; i < WAIT_NOTE_WORDS; i++)
        words[i] = atomic_load_explicit(&self->note[i], memory_order_acquire);
    memcpy(&report->note, words, sizeof words);
    if (self->serial != report->serial) report->serial = WAIT_NONE;
}

#endif
