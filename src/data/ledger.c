/* A ledger is a System V segment that is marked for removal at once, so it ends with its last user.
 * Linux lets others attach it still, also from other user namespaces, where container runtimes put
 * MPI's ranks and where /proc/PID/fd is closed to them. */
#include "data/ledger.h"

#include <isa-l/crc64.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/shm.h>
#include <unistd.h>

typedef struct ledger {
    atomic_size_t bytes, processes;
} ledger;

static ledger *shared;
static int shared_id = -1;
static size_t claim, unseen; /* the latter: processes whose claims are in no ledger of ours */

void ledger_forget(void) {
    if (shared) shmdt(shared);
    shared = NULL;
    shared_id = -1;
    unseen = 0;
}

static void withdraw(void) {
    if (!shared) return;
    shared->bytes -= claim;
    shared->processes--;
}

/* The others may go on without this process. */
__attribute__((destructor)) static void withdraw_at_exit(void) { withdraw(); }

static bool attach(int id) {
    ledger *found = shmat(id, NULL, 0);
    if ((intptr_t)found == -1) return false;
    withdraw();
    ledger_forget();
    shared = found;
    shared_id = id;
    shared->bytes += claim;
    shared->processes++;
    return true;
}

/* This boot of this machine, and the namespace of its segments. 0 if that is unknown. */
static uint64_t find_place(void) {
    char names[128] = "";
    FILE *boot = fopen("/proc/sys/kernel/random/boot_id", "re");
    size_t length = boot ? fread(names, 1, sizeof names / 2, boot) : 0;
    if (boot) fclose(boot);
    if (!length || readlink("/proc/self/ns/ipc", names + length, sizeof names / 2) < 0) return 0;
    return crc64_ecma_refl(0, (const void *)names, sizeof names);
}

ledger_address ledger_publish(void) {
    static uint64_t place;
    if (!shared && (place = find_place())) {
        int id = shmget(IPC_PRIVATE, sizeof(ledger), 0600);
        attach(id);
        shmctl(id, IPC_RMID, NULL);
    }
    return (ledger_address){place, shared_id};
}

void ledger_open(ledger_address address, size_t processes) {
    if (address.id < 0 || (address.id != shared_id && !attach((int)address.id)))
        unseen = processes - 1;
}

size_t ledger_processes(void) { return (shared ? shared->processes : 1) + unseen; }

size_t ledger_claim(size_t bytes) {
    size_t change = bytes - claim; /* a fall wraps around */
    claim = bytes;
    return (shared ? atomic_fetch_add(&shared->bytes, change) + change : bytes) + unseen * bytes;
}
