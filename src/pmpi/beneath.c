#include "pmpi/beneath.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPEN_MPI_ABI "Open MPI"
#define MPICH_ABI "the MPICH ABI (MPICH, Intel MPI)"
#ifdef OPEN_MPI
#define BUILT_FOR OPEN_MPI_ABI
#else
#define BUILT_FOR MPICH_ABI
#endif

mpi_library beneath_library;
atomic_bool beneath_is_bound;

static void *private_library; /* if MPI was opened with RTLD_LOCAL, as Python does */

/* The global scope comes first: a program may hold the one true copy of MPI's variables. */
void *beneath_symbol(const char *name) {
    void *found = dlsym(RTLD_DEFAULT, name);
    return found || !private_library ? found : dlsym(private_library, name);
}

static void *find_private_library(void) {
    for (const struct link_map *each = _r_debug.r_map; each; each = each->l_next) {
        void *library = dlopen(each->l_name, RTLD_LAZY | RTLD_NOLOAD);
        if (library && dlsym(library, "PMPI_Init")) return library;
        if (library) dlclose(library);
    }
    return NULL;
}

static const char *abi_in_use(void) {
    int (*get_version)(int *, int *) = beneath_symbol("PMPI_Abi_get_version");
    int major = -1, minor = -1;
    if (get_version && get_version(&major, &minor) == 0 && major > 0) return "MPI 5's standard ABI";
    if (beneath_symbol("ompi_mpi_comm_world")) return OPEN_MPI_ABI;
    if (beneath_symbol("MPIR_Dup_fn")) return MPICH_ABI;
    return beneath_symbol("PMPI_Init") ? "another MPI" : "no shared MPI library";
}

static void *require(const char *name) {
    void *found = beneath_symbol(name);
    if (found) return found;
    fprintf(stderr, "covey: libcovey-pmpi.so needs MPI 3.0 or later; this MPI has no %s\n", name);
    exit(EXIT_FAILURE);
}

static void bind_once(void) {
    if (!beneath_symbol("PMPI_Init")) private_library = find_private_library();
    /* Handles of another ABI would not even survive being passed on. */
    if (strcmp(abi_in_use(), BUILT_FOR) != 0) {
        fprintf(stderr,
                "covey: this libcovey-pmpi.so is built for %s, but the program uses %s. Build "
                "covey with -DMPI_C_COMPILER= set to the program's mpicc, or run without it.\n",
                BUILT_FOR, abi_in_use());
        exit(EXIT_FAILURE);
    }
    mpi_library *mpi = &beneath_library;
#define REQUIRE(name) mpi->name = require("PMPI_" #name);
#define TRY_LARGE(name) mpi->name##_c = beneath_symbol("PMPI_" #name "_c");
    BENEATH_FUNCTIONS(REQUIRE)
    LARGE_FUNCTIONS(TRY_LARGE)
    mpi->null_comm = MPI_COMM_NULL;
    mpi->world = MPI_COMM_WORLD;
    mpi->null_type = MPI_DATATYPE_NULL;
    mpi->null_info = MPI_INFO_NULL;
    mpi->byte = MPI_BYTE;
    atomic_store_explicit(&beneath_is_bound, true, memory_order_release);
}

void beneath_bind(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, bind_once);
}

void beneath_share(void) {
    Dl_info found;
    if (private_library && dladdr((void *)beneath()->Init, &found))
        dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
}
