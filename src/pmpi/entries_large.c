/* The collectives with MPI 4's large counts. */
#include "pmpi/beneath.h"

#if MPI_VERSION >= 4
#define COUNT MPI_Count
#define DISPLACEMENT MPI_Aint
#define LARGE true
#define NAMED(name) name##_c
#include "pmpi/counted_entries.h"
#endif
