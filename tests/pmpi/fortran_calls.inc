  integer :: rank, error, own(2), got(2), ones(2), backwards(2)
  logical :: flags(1)
  ones = 1
  backwards = [1, 0]
  own = [10 * rank + 1, 10 * rank + 2]
  types = MPI_INTEGER
  call MPI_Comm_dup(MPI_COMM_WORLD, comm, error)
  call MPI_Barrier(comm, error)
  got = own
  call MPI_Bcast(got, 2, MPI_INTEGER, 1, comm, error)
  CHECK(all(got == [11, 12]))
  call MPI_Gather(own, 1, MPI_INTEGER, got, 1, MPI_INTEGER, 0, comm, error)
  CHECK(rank /= 0 .or. all(got == [1, 11]))
  call MPI_Gatherv(own, 1, MPI_INTEGER, got, ones, backwards, MPI_INTEGER, 1, comm, error)
  CHECK(rank /= 1 .or. all(got == [11, 1]))
  call MPI_Scatter(own, 1, MPI_INTEGER, got, 1, MPI_INTEGER, 0, comm, error)
  CHECK(got(1) == 1 + rank)
  call MPI_Scatterv(own, ones, backwards, MPI_INTEGER, got, 1, MPI_INTEGER, 1, comm, error)
  CHECK(got(1) == 12 - rank)
  call MPI_Allgather(own, 1, MPI_INTEGER, got, 1, MPI_INTEGER, comm, error)
  CHECK(all(got == [1, 11]))
  call MPI_Allgatherv(own, 1, MPI_INTEGER, got, ones, backwards, MPI_INTEGER, comm, error)
  CHECK(all(got == [11, 1]))
  call MPI_Alltoall(own, 1, MPI_INTEGER, got, 1, MPI_INTEGER, comm, error)
  CHECK(all(got == [1, 11] + rank))
  call MPI_Alltoallv(own, ones, backwards, MPI_INTEGER, got, ones, backwards, MPI_INTEGER, &
                     comm, error)
  CHECK(all(got == [12, 2] - rank))
  call MPI_Alltoallw(own, ones, 4 * backwards, types, got, ones, 4 - 4 * backwards, types, &
                     comm, error)
  CHECK(all(got == [2, 12] - rank))
  call MPI_Reduce(own, got, 2, MPI_INTEGER, MPI_MAX, 0, comm, error)
  CHECK(rank /= 0 .or. all(got == [11, 12]))
  got = own
  call MPI_Allreduce(MPI_IN_PLACE, got, 2, MPI_INTEGER, MPI_SUM, comm, error)
  CHECK(all(got == [12, 14]))
  call MPI_Reduce_scatter(own, got, ones, MPI_INTEGER, MPI_PROD, comm, error)
  CHECK(got(1) == 11 + 13 * rank)
  call MPI_Reduce_scatter_block(own, got, 1, MPI_INTEGER, MPI_SUM, comm, error)
  CHECK(got(1) == 12 + 2 * rank)
  call MPI_Exscan(own, got, 1, MPI_INTEGER, MPI_SUM, comm, error)
  CHECK(rank == 0 .or. got(1) == 1)
  flags = rank == 1
  call MPI_Scan(MPI_IN_PLACE, flags, 1, MPI_LOGICAL, MPI_LAND, comm, error)
  CHECK(.not. flags(1))
  call MPI_Comm_free(comm, error)
  CHECK(error == MPI_SUCCESS .and. comm == MPI_COMM_NULL)
