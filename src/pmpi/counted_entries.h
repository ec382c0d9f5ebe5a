/* The entry points that come with int counts and with large ones. The including file defines the
 * types COUNT and DISPLACEMENT, LARGE (see count_at), and NAMED, which adds the suffix. */
#include "pmpi/entry.h"

#define SERVE(name, attempt, ...) SERVE_OR_PASS(CALL_##name, attempt, NAMED(name), __VA_ARGS__)

#define UNIFORM(buffer, each, handle) (&(side){buffer, .count = each, .type = handle})
#define LISTED(buffer, list, places, handle)                                                       \
    (&(side){buffer, SIDE_LISTED, LARGE, .counts = list, .displacements = places, .type = handle})
#define TYPED(buffer, list, places, handles)                                                       \
    (&(side){buffer, SIDE_TYPED, LARGE, .counts = list, .displacements = places, .types = handles})

int NAMED(MPI_Bcast)(void *buffer, COUNT count, MPI_Datatype type, int root, MPI_Comm comm) {
    SERVE(Bcast, move_uniform(on, kind, buffer, count, type, buffer, count, type, root), buffer,
          count, type, root, comm);
}

#define ROOTED_MOVE(name)                                                                          \
    int NAMED(MPI_##name)(const void *sendbuf, COUNT sendcount, MPI_Datatype sendtype,             \
                          void *recvbuf, COUNT recvcount, MPI_Datatype recvtype, int root,         \
                          MPI_Comm comm) {                                                         \
        SERVE(name,                                                                                \
              move_uniform(on, kind, sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype,   \
                           root),                                                                  \
              sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm);             \
    }
ROOTED_MOVE(Gather)
ROOTED_MOVE(Scatter)

#define ROOTLESS_MOVE(name)                                                                        \
    int NAMED(MPI_##name)(const void *sendbuf, COUNT sendcount, MPI_Datatype sendtype,             \
                          void *recvbuf, COUNT recvcount, MPI_Datatype recvtype, MPI_Comm comm) {  \
        SERVE(                                                                                     \
            name,                                                                                  \
            move_uniform(on, kind, sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, 0), \
            sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);                     \
    }
ROOTLESS_MOVE(Allgather)
ROOTLESS_MOVE(Alltoall)

int NAMED(MPI_Gatherv)(const void *sendbuf, COUNT sendcount, MPI_Datatype sendtype, void *recvbuf,
                       const COUNT recvcounts[], const DISPLACEMENT displs[], MPI_Datatype recvtype,
                       int root, MPI_Comm comm) {
    SERVE(Gatherv,
          move_sides(on, kind, UNIFORM(sendbuf, sendcount, sendtype),
                     LISTED(recvbuf, recvcounts, displs, recvtype), root),
          sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, root, comm);
}

int NAMED(MPI_Scatterv)(const void *sendbuf, const COUNT sendcounts[], const DISPLACEMENT displs[],
                        MPI_Datatype sendtype, void *recvbuf, COUNT recvcount,
                        MPI_Datatype recvtype, int root, MPI_Comm comm) {
    SERVE(Scatterv,
          move_sides(on, kind, LISTED(sendbuf, sendcounts, displs, sendtype),
                     UNIFORM(recvbuf, recvcount, recvtype), root),
          sendbuf, sendcounts, displs, sendtype, recvbuf, recvcount, recvtype, root, comm);
}

int NAMED(MPI_Allgatherv)(const void *sendbuf, COUNT sendcount, MPI_Datatype sendtype,
                          void *recvbuf, const COUNT recvcounts[], const DISPLACEMENT displs[],
                          MPI_Datatype recvtype, MPI_Comm comm) {
    SERVE(Allgatherv,
          move_sides(on, kind, UNIFORM(sendbuf, sendcount, sendtype),
                     LISTED(recvbuf, recvcounts, displs, recvtype), 0),
          sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, comm);
}

int NAMED(MPI_Alltoallv)(const void *sendbuf, const COUNT sendcounts[],
                         const DISPLACEMENT sdispls[], MPI_Datatype sendtype, void *recvbuf,
                         const COUNT recvcounts[], const DISPLACEMENT rdispls[],
                         MPI_Datatype recvtype, MPI_Comm comm) {
    SERVE(Alltoallv,
          move_sides(on, kind, LISTED(sendbuf, sendcounts, sdispls, sendtype),
                     LISTED(recvbuf, recvcounts, rdispls, recvtype), 0),
          sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, recvtype, comm);
}

int NAMED(MPI_Alltoallw)(const void *sendbuf, const COUNT sendcounts[],
                         const DISPLACEMENT sdispls[], const MPI_Datatype sendtypes[],
                         void *recvbuf, const COUNT recvcounts[], const DISPLACEMENT rdispls[],
                         const MPI_Datatype recvtypes[], MPI_Comm comm) {
    SERVE(Alltoallw,
          move_sides(on, kind, TYPED(sendbuf, sendcounts, sdispls, sendtypes),
                     TYPED(recvbuf, recvcounts, rdispls, recvtypes), 0),
          sendbuf, sendcounts, sdispls, sendtypes, recvbuf, recvcounts, rdispls, recvtypes, comm);
}

int NAMED(MPI_Reduce)(const void *sendbuf, void *recvbuf, COUNT count, MPI_Datatype type, MPI_Op op,
                      int root, MPI_Comm comm) {
    SERVE(Reduce, reduce(on, kind, sendbuf, recvbuf, count, type, op, root), sendbuf, recvbuf,
          count, type, op, root, comm);
}

#define ROOTLESS_REDUCTION(name)                                                                   \
    int NAMED(MPI_##name)(const void *sendbuf, void *recvbuf, COUNT count, MPI_Datatype type,      \
                          MPI_Op op, MPI_Comm comm) {                                              \
        SERVE(name, reduce(on, kind, sendbuf, recvbuf, count, type, op, 0), sendbuf, recvbuf,      \
              count, type, op, comm);                                                              \
    }
ROOTLESS_REDUCTION(Allreduce)
ROOTLESS_REDUCTION(Scan)
ROOTLESS_REDUCTION(Exscan)

int NAMED(MPI_Reduce_scatter)(const void *sendbuf, void *recvbuf, const COUNT recvcounts[],
                              MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    SERVE(Reduce_scatter, reduce_blocks(on, kind, sendbuf, recvbuf, 0, recvcounts, LARGE, type, op),
          sendbuf, recvbuf, recvcounts, type, op, comm);
}

int NAMED(MPI_Reduce_scatter_block)(const void *sendbuf, void *recvbuf, COUNT recvcount,
                                    MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    SERVE(Reduce_scatter_block,
          reduce_blocks(on, kind, sendbuf, recvbuf, recvcount, NULL, LARGE, type, op), sendbuf,
          recvbuf, recvcount, type, op, comm);
}
