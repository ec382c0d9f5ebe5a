/* A process's need is measured, not added up: what the kernel says that it holds, and the pages of
 * promises that it has not touched yet. So the program's own data, its libraries' and whatever was
 * freed all count as they are. A measurement also grants some credit, from which allocations are
 * paid until the next. The need and the credit are the process's claim in its host's sum. */
#include "data/budget.h"

#include "data/usage.h"

#include <covey/collectives.h>
#include <covey/data.h>
#include <covey/embed.h>
#include <covey/system.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    NEVER_REFUSED = 16 << 20,
    FIRST_CREDIT = 1 << 20,
    SMALL_CHANGE = 64 << 10, /* what a thread may take before it pays */
    MOST_CODE = 96 << 20,    /* further pages of files are data that the kernel can drop */
    /* For what grows unasked: stacks, page tables, and the rings that carry messages. */
    SPARE_PER_PROCESS = 512 << 10,
    SPARE_PER_THREAD = 128 << 10,
    SPARE_PART = 64,
    RING_PER_PEER = 512 << 10,
    RINGS_PER_RANK = 2 << 20
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static promise *promises;
static size_t rings; /* what this process's ranks may fill with messages */
static size_t promised, on_hold, credit = FIRST_CREDIT, claim;
static size_t processes = 1; /* in the sum, as of the last claim */

static void lock_budget(void) { pthread_mutex_lock(&lock); }
static void unlock_budget(void) { pthread_mutex_unlock(&lock); }

static void start_child(void) {
    processes = 1;
    unlock_budget();
}

__attribute__((constructor)) static void prepare_for_forks(void) {
    pthread_atfork(lock_budget, unlock_budget, start_child);
}

static size_t left_of(size_t limit, size_t used) { return limit > used ? limit - used : 0; }

static size_t untouched_in_promises(void) {
    size_t untouched = 0;
    int pages = usage_open_pages();
    for (promise *each = promises; each; each = each->next) {
        if (each->touched == each->bytes) continue;
        size_t leading;
        untouched += usage_unwritten(pages, each->start + each->touched,
                                     each->bytes - each->touched, &leading);
        each->touched += leading;
    }
    if (pages >= 0) close(pages);
    return untouched;
}

/* Small arrays make small messages. */
static size_t held_with_spare(process_usage used) {
    size_t unfilled = smaller(rings, 2 * promised);
    return used.own + used.shared + unfilled +
           smaller(used.files, smaller(MOST_CODE, covey_usable_memory() / 3)) / processes +
           SPARE_PER_PROCESS + SPARE_PER_THREAD * used.threads;
}

static size_t with_spare(size_t bytes) { return bytes + bytes / SPARE_PART; }

/* Far from the limit a rough bound will do, and saves reading /proc, which takes longer than a
 * small fit. Without /proc, the promises are all that is known. */
static size_t measure_need(size_t more) {
    more += on_hold;
    const size_t far = covey_usable_memory() / 8 / processes;
    size_t rough = with_spare(held_with_spare(usage_at_most()) + promised + more);
    if (rough >= far) rough = with_spare(held_with_spare(usage_read(false)) + promised + more);
    if (rough < far) return rough;
    size_t need = untouched_in_promises();
    need += held_with_spare(usage_read(true)); /* last, so as to miss no page touched meanwhile */
    return with_spare((need > promised ? need : promised) + more);
}

static size_t set_claim(size_t bytes) {
    const covey_memory_sum sum = covey_memory_sum_set(claim = bytes);
    processes = sum.processes;
    return sum.bytes;
}

/* Returns what the host needs, this process having no credit. */
static size_t settle(void) {
    credit = 0;
    return set_claim(measure_need(0));
}

static bool fits(double total) {
    return total <= NEVER_REFUSED || total <= (double)covey_usable_memory();
}

static covey_status refuse(const char *what, const char *hedge, double total) {
    const double usable = (double)covey_usable_memory();
    const bool large = usable >= 1 << 29;
    const double unit = large ? 1 << 30 : 1 << 20;
    const char *name = large ? "GiB" : "MiB";
    covey_set_error(COVEY_ERR_MEMORY,
                    "%s would take %s%.*f %s of memory, and this job may use %.*f %s", what, hedge,
                    large, total / unit, name, large, usable / unit, name);
    return COVEY_ERR_MEMORY;
}

static covey_status pay(size_t bytes) {
    if (bytes <= credit) {
        credit -= bytes;
        return COVEY_OK;
    }
    credit = 0;
    size_t need = measure_need(bytes), total = set_claim(need);
    if (!fits((double)total) && malloc_trim(0)) total = set_claim(need = measure_need(bytes));
    if (!fits((double)total)) {
        set_claim(left_of(need, with_spare(bytes)));
        return refuse("the work", "more than ", (double)total);
    }
    credit = left_of(covey_usable_memory(), total) / 16 / processes;
    if (!fits((double)set_claim(need + credit))) { /* another process was quicker */
        credit = 0;
        set_claim(need);
    }
    return COVEY_OK;
}

covey_status memory_take(size_t bytes) {
    static _Thread_local size_t owed;
    if (bytes > SIZE_MAX / 4) return check_memory((double)bytes, "the work");
    if ((owed += bytes) < SMALL_CHANGE) return COVEY_OK;
    lock_budget();
    covey_status status = pay(owed);
    unlock_budget();
    owed = 0;
    return status;
}

covey_status memory_hold(size_t *held, size_t bytes) {
    if (bytes == *held) return COVEY_OK;
    lock_budget();
    covey_status status = bytes > *held ? pay(bytes - *held) : COVEY_OK;
    if (status == COVEY_OK) {
        on_hold += bytes - *held;
        *held = bytes;
    }
    unlock_budget();
    return status;
}

covey_status promise_extend(promise *self, size_t bytes) {
    if (bytes <= self->bytes) return COVEY_OK;
    lock_budget();
    covey_status status = pay(bytes - self->bytes);
    if (status == COVEY_OK && !self->link) {
        if ((self->next = promises)) promises->link = &self->next;
        promises = self;
        self->link = &promises;
    }
    if (status == COVEY_OK) {
        promised += bytes - self->bytes;
        self->bytes = bytes;
    }
    unlock_budget();
    return status;
}

void promise_shorten(promise *self, size_t bytes) {
    if (!bytes) return;
    lock_budget();
    self->start += bytes;
    self->bytes -= bytes;
    self->touched = left_of(self->touched, bytes);
    promised -= bytes;
    if (!self->bytes && (*self->link = self->next)) self->next->link = self->link;
    set_claim(left_of(claim, bytes));
    unlock_budget();
}

covey_status check_memory(double bytes, const char *what) {
    return fits(bytes) ? COVEY_OK : refuse(what, "", bytes);
}

static void *map_zeros(size_t bytes) {
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

void *budget_map(size_t bytes) {
    lock_budget();
    void *start = map_zeros(bytes);
    unlock_budget();
    return start;
}

covey_status memory_map_first(size_t bytes, void (*map)(void)) {
    lock_budget();
    void *trial = map_zeros(bytes);
    if (trial && !munmap(trial, bytes)) map();
    unlock_budget();
    return trial ? COVEY_OK : out_of_memory();
}

size_t memory_room(void) {
    lock_budget();
    size_t room = left_of(covey_usable_memory(), settle());
    room = smaller(room - room / SPARE_PART, usage_address_space_left());
    unlock_budget();
    return room;
}

void memory_expect_exchanges(const covey_group *group) {
    const size_t ranks = ranks_per_host(group), each = (ranks - 1) * RING_PER_PEER;
    lock_budget();
    rings = smaller(each, RINGS_PER_RANK) * (covey_is_threads(group) ? ranks : 1);
    unlock_budget();
}

covey_status memory_share(covey_group *group, size_t *bytes) {
    const bool asks = !covey_is_threads(group) || !covey_rank(group);
    COVEY_TRY(covey_barrier(group));
    uint64_t share = asks ? memory_room() / ranks_per_host(group) : UINT64_MAX;
    COVEY_TRY(covey_allreduce(group, &share, &share, 1, COVEY_U64, COVEY_MIN));
    *bytes = share;
    return COVEY_OK;
}

covey_status covey_pool_memory(covey_group *group) {
    const bool alone = covey_is_threads(group) || covey_size(group) == 1;
    if (alone && covey_rank(group)) return COVEY_OK;
    if (!alone) {
        COVEY_TRY(covey_memory_sum_join(group));
        COVEY_TRY(covey_barrier(group)); /* the code is shared among all that have come */
    }
    lock_budget();
    rings = 0;
    credit = smaller(credit, FIRST_CREDIT); /* the program may have grown since the last fit */
    set_claim(claim);                       /* and processes may have come or gone */
    if (!alone) settle();
    unlock_budget();
    return alone ? COVEY_OK : covey_barrier(group);
}
