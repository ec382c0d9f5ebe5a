! Rank 0 makes each call through mpi_f08 and the other through the older module.
#define CHECK(condition) if (.not. (condition)) error stop __LINE__

subroutine with_f08(rank)
  use mpi_f08
  implicit none
  type(MPI_Comm) :: comm
  type(MPI_Datatype) :: types(2)
#include "fortran_calls.inc"
end subroutine

subroutine with_mpi(rank)
  use mpi
  implicit none
  integer :: comm, types(2)
#include "fortran_calls.inc"
end subroutine

program fortran
  use mpi_f08
  implicit none
  integer :: rank
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  if (rank == 0) then
    call with_f08(rank)
  else
    call with_mpi(rank)
  end if
  call MPI_Finalize()
end program
