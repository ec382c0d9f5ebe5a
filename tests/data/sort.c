/* With little room, the library's qsort gives the order of a stable sort. */
#include "data/sort.c" /* NOLINT(bugprone-suspicious-include) */

#include <stdio.h>

static size_t room;

covey_status memory_take(size_t bytes) { return bytes <= room ? COVEY_OK : COVEY_ERR_MEMORY; }

typedef struct item {
    unsigned key, place;
} item;

static int by_key(const void *a, const void *b) {
    unsigned left = ((const item *)a)->key, right = ((const item *)b)->key;
    return (left > right) - (left < right);
}

static bool sorts(size_t count, unsigned keys, unsigned *seed) {
    static item given[3000], sorted[3000];
    for (unsigned i = 0; i < count; i++)
        sorted[i] = given[i] = (item){(unsigned)rand_r(seed) % keys, i};
    counted_qsort(sorted, count, sizeof *sorted, by_key);
    const item *next = sorted;
    for (unsigned key = 0; key < keys; key++)
        for (const item *each = given; each < given + count; each++)
            if (each->key == key && (next++)->place != each->place) return false;
    return true;
}

int main(void) {
    unsigned seed = 1;
    for (size_t count = 0; count < 3000; count += 1 + count / 8)
        for (unsigned keys = 1; keys < 2000; keys *= 6) {
            room = count % 2 * sizeof(item); /* so that no part is left to the C library's order */
            if (sorts(count, keys, &seed)) continue;
            fprintf(stderr, "%zu items with %u keys are out of order\n", count, keys);
            return 1;
        }
    return 0;
}
