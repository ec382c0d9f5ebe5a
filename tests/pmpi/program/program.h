/* An MPI program that knows nothing of covey. Each scenario checks its own results, against answers
 * that it works out with MPI's local calls alone. */
#ifndef COVEY_TESTS_PMPI_PROGRAM_H
#define COVEY_TESTS_PMPI_PROGRAM_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

extern int rank, ranks;   /* in MPI_COMM_WORLD */
extern char context[128]; /* shown with a failure */

_Noreturn void fail(const char *file, int line, const char *condition);
#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* The same on every rank for the same arguments. */
static inline unsigned noise(unsigned a, unsigned b, unsigned c) {
    uint64_t x = (a * 0x9e3779b97f4a7c15 + b) * 0xbf58476d1ce4e5b9 + c;
    x = (x ^ x >> 31) * 0x94d049bb133111eb;
    return (unsigned)((x ^ x >> 29) >> 16);
}

void *zeroed(size_t bytes);

/* Ways to lay out a unit of four ints, all with one type signature. */
enum { UNIT_INTS = 4, LAYOUTS = 12, WIDEST_UNIT = 64 };
typedef struct layout {
    MPI_Datatype type;
    int per_unit; /* elements */
    MPI_Aint extent;
} layout;

const layout *layout_at(unsigned index);

/* Checks that a sum over `comm`, whose ranks pass `own`, is `expected`. */
void check_sum(MPI_Comm comm, int own, int expected);

void moves(void), reductions(void), brief_communicators(void), many_communicators(void),
    other_communicators(void), no_room(void), callbacks(void), threads(void), progress(void),
    hosts(void), bad_arguments(void), mismatch(void), fatal_mismatch(void), two_roots(void),
    progress_without_waiting(void), memory(void), forked_memory(void), huge(void), counted(void),
    crowd_of_communicators(void), late_message(void), small_and_large(void);

#endif
