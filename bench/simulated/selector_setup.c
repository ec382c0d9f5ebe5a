#include "selector_setup.h"

#include <covey/status.h>
#include <dlfcn.h>
#include <mpi.h>

/* The linker's names for two C++ functions of SimGrid. */
#define RING "_ZN7simgrid4smpi15allgather__ringEPKviPNS0_8DatatypeEPviS4_PNS0_4CommE"
#define BRUCK "_ZN7simgrid4smpi16allgather__bruckEPKviPNS0_8DatatypeEPviS4_PNS0_4CommE"

bool selector_is_setting_up;

COVEY_API __typeof__(MPI_Allgather) ring_allgather __asm__(RING);

int ring_allgather(const void *in, int in_count, MPI_Datatype in_type, void *out, int out_count,
                   MPI_Datatype out_type, MPI_Comm comm) {
    __typeof__(MPI_Allgather) *chosen = dlsym(RTLD_NEXT, selector_is_setting_up ? BRUCK : RING);
    return chosen(in, in_count, in_type, out, out_count, out_type, comm);
}
