/* One call that the drop-in serves, and one that it passes on. */
#include <mpi.h>

int main(int argc, char **argv) {
    double values[5] = {0};
    MPI_Init(&argc, &argv);
    MPI_Allreduce(MPI_IN_PLACE, values, 5, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_SELF);
    return MPI_Finalize();
}
