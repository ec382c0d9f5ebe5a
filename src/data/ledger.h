/* The sum of what a job's processes on one host have claimed of its memory. A process is alone in
 * its ledger until it opens another's. The caller keeps its threads apart. */
#ifndef COVEY_DATA_LEDGER_H
#define COVEY_DATA_LEDGER_H

#include <stddef.h>
#include <stdint.h>

typedef struct ledger_address {
    uint64_t place; /* the same for processes that can open each other's ledgers */
    int64_t id;     /* negative if this one cannot be opened */
} ledger_address;

ledger_address ledger_publish(void);

/* Moves this process's claim there. If it cannot, each of `processes` is taken to claim as much. */
void ledger_open(ledger_address address, size_t processes);

size_t ledger_processes(void);

/* Sets this process's claim, and returns the host's sum. Of two processes that raise theirs at
 * once, at least one sees both. */
size_t ledger_claim(size_t bytes);

/* For the child of a fork, whose claim in the ledger is its parent's. */
void ledger_forget(void);

#endif
