#include "conformance/harness.h"

#include "core/tuning.h"
#include "node/pipe.h"
#include "node/staging.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { FENCE_BYTES = 128 };

covey_status expect_error(const char *file, int line, covey_status status, covey_status wanted,
                          const char *const *words) {
    if (status != wanted)
        return expectation_failed(file, line, "status %d, not %d: %s", status, wanted,
                                  covey_error());
    for (; *words; words++)
        if (!strstr(covey_error(), *words))
            return expectation_failed(file, line, "no '%s' in: %s", *words, covey_error());
    return COVEY_OK;
}

rank_name name_rank(int rank) {
    rank_name name;
    snprintf(name.text, sizeof name.text, "rank %d", rank);
    return name;
}

void sleep_seconds(double seconds) {
    time_t whole = (time_t)seconds;
    nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, NULL);
}

void random_delay(uint64_t *state, int ranks) {
    size_t draw = random_below(state, 100 * (size_t)ranks);
    if (draw < 10) sleep_seconds(draw == 0 ? 2 * YIELD_SECONDS : 2e-5 * (double)draw);
}

guarded guarded_create(covey_group *group, size_t bytes, uint64_t *state) {
    guarded made = {.bytes = bytes, .lender = random_below(state, 4) ? NULL : group};
    size_t shift = random_below(state, 2) ? random_below(state, 64) : 0;
    size_t whole = bytes + shift + 2 * (size_t)FENCE_BYTES;
    void *block = NULL;
    if (made.lender)
        covey_alloc(group, whole, &block);
    else
        block = malloc(whole);
    if (!block) abort();
    made.block = memset(block, GUARD_BYTE, whole);
    made.data = made.block + FENCE_BYTES + shift;
    return made;
}

bool is_untouched(const unsigned char *memory, size_t bytes) {
    return bytes == 0 || (*memory == GUARD_BYTE && memcmp(memory, memory + 1, bytes - 1) == 0);
}

bool guarded_destroy(guarded *self) {
    bool whole = is_untouched(self->block, (size_t)(self->data - self->block)) &&
                 is_untouched(self->data + self->bytes, FENCE_BYTES);
    if (self->lender)
        covey_free(self->lender, self->block);
    else
        free(self->block);
    return whole;
}

static int ascending(const void *a, const void *b) {
    size_t x = *(const size_t *)a, y = *(const size_t *)b;
    return (x > y) - (x < y);
}

size_t switch_sizes(size_t limit, size_t sizes[MOST_SWITCH_SIZES]) {
    size_t switches[] = {32,
                         PIPE_INLINE_BYTES,
                         CHOSEN_COPY_BYTES,
                         FLAT_BYTES,
                         SMALLEST_FRAGMENT,
                         2 * (size_t)SMALLEST_SLICE,
                         LARGEST_FRAGMENT,
                         WINDOW_BYTES,
                         4 * (size_t)LARGEST_FRAGMENT,
                         LEND_BYTES,
                         STREAM_BYTES};
    size_t listed = sizeof switches / sizeof *switches, count = 0;
    qsort(switches, listed, sizeof *switches, ascending);
    sizes[count++] = 0;
    sizes[count++] = 8;
    for (size_t i = 0; i < listed && switches[i] <= limit; i++) {
        if (i > 0 && switches[i] == switches[i - 1]) continue;
        sizes[count++] = switches[i] - 8;
        if (switches[i] < 1 << 20) sizes[count++] = switches[i];
        sizes[count++] = switches[i] + 24;
    }
    return count;
}
