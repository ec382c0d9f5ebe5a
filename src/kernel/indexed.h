/* Lists of indices into an array, stored so that moving their elements is quick. */
#ifndef COVEY_KERNEL_INDEXED_H
#define COVEY_KERNEL_INDEXED_H

#include "kernel/fold.h"

/* Entries from `position` up to the next run's are `index`, `index` + 1, ... */
typedef struct index_run {
    size_t position, index;
} index_run;

/* Either `narrow` or `runs` is set. All zero is an empty list. */
typedef struct index_list {
    size_t count;
    uint32_t *narrow; /* and some zeros, for looking ahead */
    size_t spread;    /* of `narrow`: its largest index, or up to twice that */
    index_run *runs;  /* and one more, at `count` */
    size_t run_count;
} index_list;

/* NULL indices stand for `first`, `first` + 1, ... False when out of memory. */
bool index_list_init(index_list *self, const size_t *indices, size_t first, size_t count);
void index_list_destroy(index_list *self);

/* An array and the list that picks from it. */
typedef struct indexed {
    const index_list *list;
    char *array;
    size_t element_size;
} indexed;

/* These move entries [first, first + count) of the list, in that order. */
void indexed_gather(indexed from, void *to, size_t first, size_t count);
void indexed_scatter(indexed to, const void *from, size_t first, size_t count);

/* Sets each element to itself combined with its value. `scratch` is aligned to 64 bytes. */
size_t indexed_combine_scratch_bytes(const reducer *how);
void indexed_combine(indexed to, const void *from, size_t first, size_t count, const reducer *how,
                     char *scratch);

/* Reorders pairs so that moving sources[i] to targets[i] is kind to the caches. Pairs with the same
 * target keep their order. False when out of memory. */
bool index_pairs_arrange(size_t *sources, size_t *targets, size_t count);

#endif
