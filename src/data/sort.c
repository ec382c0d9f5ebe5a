/* glibc's qsort takes a copy of the array. As with malloc, the linker sends this library's calls
 * here. Where the budget has no room for the copy, parts are sorted and then merged in place, which
 * keeps the order of equal elements too. */
#include "data/memory.h"

#include <string.h>

typedef int compare_fn(const void *a, const void *b);
typedef int compare_with_fn(const void *a, const void *b, void *context);

void real_qsort(void *start, size_t count, size_t size,
                compare_fn *compare) __asm__("__real_qsort");
void real_qsort_r(void *start, size_t count, size_t size, compare_with_fn *compare,
                  void *context) __asm__("__real_qsort_r");
void counted_qsort(void *start, size_t count, size_t size,
                   compare_fn *compare) __asm__("__wrap_qsort");
void counted_qsort_r(void *start, size_t count, size_t size, compare_with_fn *compare,
                     void *context) __asm__("__wrap_qsort_r");

typedef struct order {
    size_t size;
    compare_fn *plain; /* or: */
    compare_with_fn *with_context;
    void *context;
} order;

static bool precedes(const order *by, const char *a, const char *b) {
    /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): qsort's callers give one of the two */
    return (by->plain ? by->plain(a, b) : by->with_context(a, b, by->context)) < 0;
}

static void swap_bytes(char *a, char *b, size_t bytes) {
    char spare[256];
    for (size_t at = 0, part; at < bytes; at += part) {
        part = smaller(bytes - at, sizeof spare);
        memcpy(spare, a + at, part);
        memcpy(a + at, b + at, part);
        memcpy(b + at, spare, part);
    }
}

/* Puts the `second` bytes before the `first`. */
static void rotate(char *start, size_t first, size_t second) {
    while (first && second) {
        if (first <= second) {
            swap_bytes(start, start + first, first);
            start += first;
            second -= first;
        } else {
            swap_bytes(start + first - second, start + first, second);
            first -= second;
        }
    }
}

/* How many of a sorted run go before `key`, which is from the `earlier` run or from the later. */
static size_t count_before(const order *by, const char *run, size_t count, const char *key,
                           bool earlier) {
    size_t low = 0;
    while (low < count) {
        const size_t middle = (low + count) / 2;
        const char *each = run + middle * by->size;
        if (earlier ? precedes(by, each, key) : !precedes(by, key, each))
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* NOLINTNEXTLINE(misc-no-recursion): its depth is logarithmic */
static void merge(const order *by, char *start, size_t first, size_t second) {
    const size_t size = by->size;
    char *later = start + first * size;
    if (!first || !second || !precedes(by, later, later - size)) return;
    size_t cut = first / 2, later_cut = second / 2;
    if (first >= second)
        later_cut = count_before(by, later, second, start + cut * size, true);
    else
        cut = count_before(by, start, first, later + later_cut * size, false);
    rotate(start + cut * size, (first - cut) * size, later_cut * size);
    merge(by, start, cut, later_cut);
    merge(by, start + (cut + later_cut) * size, first - cut, second - later_cut);
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise */
static void sort(const order *by, char *start, size_t count) {
    enum { MOST_COPIED = 32 /* larger elements are sorted by their addresses */ };
    if (count > 1 && memory_take(count * smaller(by->size, MOST_COPIED)) != COVEY_OK) {
        sort(by, start, count / 2);
        sort(by, start + count / 2 * by->size, count - count / 2);
        merge(by, start, count / 2, count - count / 2);
    } else if (by->plain) {
        real_qsort(start, count, by->size, by->plain);
    } else {
        real_qsort_r(start, count, by->size, by->with_context, by->context);
    }
}

void counted_qsort(void *start, size_t count, size_t size, compare_fn *compare) {
    sort(&(order){.size = size, .plain = compare}, start, count);
}

void counted_qsort_r(void *start, size_t count, size_t size, compare_with_fn *compare,
                     void *context) {
    sort(&(order){.size = size, .with_context = compare, .context = context}, start, count);
}
